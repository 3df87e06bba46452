"""The loads on Apache httpd. docs/performance.md describes them."""

import http.client
import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import apache
import preload
from apache import Apache

KIB = 1024
US_PER_SECOND = 1e6
IDLE_CONNECTIONS = 3000
WARM_UP_REQUESTS = 20_000
STATIC_TURN_REQUESTS = 5000
LONG_RUN_REQUESTS = 200_000
BODY_BYTES = 20_000_000
BODY_CHILDREN = 10
BODIES_PER_CHILD = 4
IDLE_SECONDS = 2
MANY_CHILDREN = 100
REQUESTS_PER_CHILD = 300
HTTP2_TURN_REQUESTS = 8000
HTTP2_OPTIONS = ("-c16", "-m32")
CGI_TURN_REQUESTS = 200

# The buffer holds a whole body in the server's memory before any of it is sent back.
ECHO_SETTINGS = f"""
<Location /echo>
    SetHandler reflector
    SetOutputFilter BUFFER
    BufferSize {2 * BODY_BYTES}
</Location>
"""


def event(threads: int) -> str:
    """One child. It closes idle connections when all its threads are busy, so it has more."""
    return (
        f"StartServers 1\nServerLimit 1\nThreadsPerChild {threads}\nMaxRequestWorkers {threads}\n"
        "MinSpareThreads 1\nAsyncRequestWorkerFactor 1000\n"
    )


def prefork(children: int) -> str:
    """Exactly that many children."""
    names = "StartServers", "ServerLimit", "MaxRequestWorkers", "MaxSpareServers"
    return "MinSpareServers 1\n" + "".join(f"{name} {children}\n" for name in names)


def anonymous_kib(server: Apache) -> float:
    return server.resident_bytes() / KIB


def private_kib(server: Apache) -> float:
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in server.children())
    return sum(map(int, re.findall(r"^Private_\w+:\s*(\d+) kB", rollups, re.MULTILINE)))


def cpu_us(server: Apache) -> float:
    """User and system time of the children, and of the programs that they have run."""
    times = slice(11, 15)  # utime, stime, cutime and cstime, counted from after the name
    stats = (Path(f"/proc/{pid}/stat").read_text() for pid in server.children())
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[times])
    return ticks * US_PER_SECOND / os.sysconf("SC_CLK_TCK")


def cpu_us_per_request(server: Apache, path: str, requests: int, *options: str) -> float:
    before = cpu_us(server)
    apache.load(server.url + path, requests, *options)
    return (cpu_us(server) - before) / requests


def await_children(count: int, server: Apache) -> None:
    preload.wait_until(lambda: len(server.children()) == count, f"{count} children")


def warm_up(server: Apache) -> None:
    server.load_page(WARM_UP_REQUESTS)


def idle_connections(server: Apache) -> list[float]:
    def open_connections(count: int) -> list[http.client.HTTPConnection]:
        opened = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(count)]
        for connection in opened:
            fetch(connections.enter_context(closing(connection)))
        return opened

    def fetch(connection: http.client.HTTPConnection) -> None:
        connection.request("GET", "/page.html")
        if connection.getresponse().read() != apache.PAGE:
            raise ChildProcessError("httpd gave a wrong answer")

    with ExitStack() as connections:
        open_connections(100)  # so that the threads have touched their stacks
        before = server.resident_bytes()
        idle = open_connections(IDLE_CONNECTIONS)
        after = server.resident_bytes()
        for connection in idle:
            fetch(connection)  # fails if httpd has closed it
    return [(after - before) / IDLE_CONNECTIONS]


def static_turn(server: Apache) -> list[float]:
    before = cpu_us(server)
    rate = server.load_page(STATIC_TURN_REQUESTS)
    return [anonymous_kib(server), (cpu_us(server) - before) / STATIC_TURN_REQUESTS, rate]


def long_run(server: Apache) -> list[float]:
    server.load_page(LONG_RUN_REQUESTS - WARM_UP_REQUESTS)
    return [anonymous_kib(server)]


def large_bodies(server: Apache) -> list[float]:
    body = server.folder / "body"
    body.write_bytes(bytes(BODY_BYTES))
    options = "--h1", f"-c{BODY_CHILDREN}", f"--data={body}"
    apache.load(server.url + "/echo", BODY_CHILDREN * BODIES_PER_CHILD, *options)
    time.sleep(IDLE_SECONDS)
    return [anonymous_kib(server)]


def many_children(server: Apache) -> list[float]:
    requests = MANY_CHILDREN * REQUESTS_PER_CHILD
    apache.load(server.url + "/page.html", requests, "--h1", f"-c{MANY_CHILDREN}")
    return [private_kib(server)]


def http2_turn(server: Apache) -> list[float]:
    cpu = cpu_us_per_request(server, "/page.html", HTTP2_TURN_REQUESTS, *HTTP2_OPTIONS)
    return [anonymous_kib(server), cpu]


def prepare_cgi(server: Apache) -> None:
    """What a fork costs depends on what the child has cached, so it serves files first."""
    script = server.site / "hello"
    script.write_text("#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\nhello\\n'\n")
    script.chmod(0o755)
    warm_up(server)


def cgi_turn(server: Apache) -> list[float]:
    return [cpu_us_per_request(server, "/cgi/hello", CGI_TURN_REQUESTS, "--h1", "-c4")]


@dataclass(frozen=True)
class Load:
    title: str
    labels: tuple[str, ...]  # one for each figure of a turn
    turn: Callable[[Apache], list[float]]
    turns: int = 1
    prepare: Callable[[Apache], object] = partial(await_children, 1)
    mpm: str = "event"
    modules: tuple[str, ...] = ()
    settings: str = event(64)


MEMORY = "anonymous KiB"
CPU = "CPU µs per request"
LOADS = {
    "idle": Load("Idle connections", ("anonymous bytes for each",), idle_connections),
    **{
        f"static-{threads}": Load(
            f"Static site, {threads} threads",
            (MEMORY, CPU, "requests a second"),
            static_turn,
            turns=15,
            prepare=warm_up,
            settings=event(threads),
        )
        for threads in (48, 64)
    },
    "flat": Load(
        f"Static site after {LONG_RUN_REQUESTS:,} requests", (MEMORY,), long_run, prepare=warm_up
    ),
    "bodies": Load(
        "Idle prefork children after 20 MB bodies",
        (MEMORY,),
        large_bodies,
        prepare=partial(await_children, BODY_CHILDREN),
        mpm="prefork",
        modules=("buffer", "reflector"),
        settings=prefork(BODY_CHILDREN) + ECHO_SETTINGS,
    ),
    "hundred": Load(
        "A hundred prefork children",
        ("private KiB",),
        many_children,
        prepare=partial(await_children, MANY_CHILDREN),
        mpm="prefork",
        settings=prefork(MANY_CHILDREN),
    ),
    "http2": Load(
        "Small HTTP/2 requests",
        (MEMORY, CPU),
        http2_turn,
        turns=7,
        prepare=http2_turn,
        modules=("http2",),
        settings=event(64) + "Protocols h2c http/1.1\n",
    ),
    "cgi": Load(
        "CGI from a threaded child",
        (CPU,),
        cgi_turn,
        turns=7,
        prepare=prepare_cgi,
        modules=("alias", "cgi"),
        settings=event(64) + "ScriptAlias /cgi/ {folder}/site/\n",
    ),
}
