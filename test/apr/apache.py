"""Debian's Apache httpd on loopback, with a configuration and a folder of its own."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

import preload

MODULES = Path("/usr/lib/apache2/modules")
PAGE = b"<p>Hello from httpd.</p>\n" * 40
NOBODY = 65534
BUSY_CONNECTIONS = 16

COMMON = """
ServerRoot {folder}
ServerName localhost
DefaultRuntimeDir {folder}
PidFile httpd.pid
ErrorLog error.log
Listen 127.0.0.1:{port}
ListenBacklog 4096
User #{nobody}
Group #{nobody}
DocumentRoot {folder}/site
KeepAliveTimeout 120
MaxKeepAliveRequests 0
"""


class Apache:
    """In a `with` statement it runs, and is killed at the end unless it was stopped.

    `settings` may use {folder}, {port} and {second_port}. Files go in `site`."""

    def __init__(
        self, mpm: str, modules: Sequence[str], settings: str, environment: dict[str, str]
    ) -> None:
        self.scratch = preload.open_folder()
        os.umask(0o022)
        self.folder = Path(self.scratch.name)
        self.site = self.folder / "site"
        self.site.mkdir()
        (self.site / "page.html").write_bytes(PAGE)
        self.port, self.second_port = preload.free_ports(2)
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment
        self.launcher: Sequence[str] = ()
        self.is_stopping = False
        loads = "".join(
            f"LoadModule {name}_module {MODULES}/mod_{name}.so\n"
            for name in [f"mpm_{mpm}", "authz_core", *modules]
        )
        text = (loads + COMMON + settings).format(
            folder=self.folder, port=self.port, second_port=self.second_port, nobody=NOBODY
        )
        (self.folder / "httpd.conf").write_text(text)

    def __enter__(self) -> "Apache":
        program = preload.find_program("apache2") or "apache2"
        with open(self.folder / "error.log", "ab") as log:
            # httpd signals its whole process group.
            self.process = subprocess.Popen(
                [*self.launcher, program, "-f", self.folder / "httpd.conf", "-DFOREGROUND"],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            preload.wait_for_port(self.process, self.port)
            self.wait_for_generation(1)
        except BaseException as error:
            log_text = self.log()
            self.__exit__()
            raise ChildProcessError(f"httpd did not start:\n{log_text}") from error
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.scratch.cleanup()

    def log(self) -> str:
        return (self.folder / "error.log").read_text(errors="replace")

    def generation(self) -> int:
        return self.log().count("resuming normal operations")

    def wait_for_generation(self, number: int) -> None:
        preload.wait_until(lambda: self.generation() >= number, "httpd to be ready")

    def restart_gracefully(self) -> None:
        next_generation = self.generation() + 1
        self.process.send_signal(signal.SIGUSR1)
        self.wait_for_generation(next_generation)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.is_stopping = True
        self.process.send_signal(how)
        return self.process.wait(preload.PATIENCE_SECONDS)

    def load_page(self, requests: int) -> float:
        return load(self.url + "/page.html", requests, "--h1", f"-c{BUSY_CONNECTIONS}")

    def children(self) -> list[int]:
        listed = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        return [int(pid) for pid in listed.split()]

    def resident_bytes(self) -> int:
        """The anonymous memory of the children, which serve the requests."""
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in self.children())
        return 1024 * sum(map(int, re.findall(r"^RssAnon:\s*(\d+) kB", statuses, re.MULTILINE)))


def one_event_process(environment: dict[str, str]) -> Apache:
    """One child, with room for thousands of connections. It closes idle ones whenever all its
    threads are busy, so it has several for each of BUSY_CONNECTIONS."""
    settings = """
StartServers 1
ServerLimit 1
ThreadsPerChild 64
MaxRequestWorkers 64
MinSpareThreads 1
AsyncRequestWorkerFactor 1000
"""
    return Apache("event", [], settings, environment)


def load(url: str, requests: int, *options: str) -> float:
    """Makes the requests with h2load, and returns their number a second. All must succeed."""
    report = subprocess.check_output(["h2load", f"-n{requests}", *options, url], text=True)
    rate = re.search(r"([\d.]+) req/s", report)
    if not rate or f" {requests} succeeded" not in report or f" {requests} 2xx" not in report:
        raise ChildProcessError(f"some requests failed:\n{report}")
    return float(rate[1])
