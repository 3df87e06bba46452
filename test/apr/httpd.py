"""Unmodified Apache httpd on the drop-in, under each MPM.
REQUESTS sets the length of the run over which its memory must stay flat."""

import gzip
import http.client
import os
import random
import re
import signal
import socket
import ssl
import struct
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import apache
import preload

DROP_IN = preload.built_drop_in("apache2", "ab", "h2load", "openssl")
if not apache.MODULES.is_dir():
    preload.skip(f"httpd's modules are not in {apache.MODULES}")

MIB = 1 << 20
LARGE = random.Random(1).randbytes(3 * MIB)
UPLOAD = LARGE[:100000]
CLIENTS = 6
REQUESTS_PER_CONNECTION = 5
WARM_UP_REQUESTS = 50000
FLAT_REQUESTS = int(os.environ.get("REQUESTS", 100000))
FLAT_STEPS = 10

MODULES = "alias cgi deflate filter include mime proxy proxy_http rewrite socache_shmcb ssl".split()
SETTINGS = """
Listen 127.0.0.1:{second_port}
GracefulShutdownTimeout 60
CustomLog /dev/null "%h %t %r %>s %b %{{User-Agent}}i"
TypesConfig /dev/null
AddType text/html .html .shtml
AddOutputFilter INCLUDES .shtml
AddOutputFilterByType DEFLATE text/html
ScriptAlias /cgi/ {folder}/site/
<Directory {folder}/site>
    Options +Includes
</Directory>
RewriteEngine on
RewriteRule ^/old/(.*)$ /$1.html [PT]
RewriteOptions InheritDown
SSLSessionCache shmcb:sessions
<VirtualHost 127.0.0.1:{second_port}>
    RewriteEngine on
    SSLEngine on
    SSLCertificateFile certificate.pem
    SSLCertificateKeyFile key.pem
</VirtualHost>
"""
# Idle connections each keep a worker, except under event.
THREADED = "Protocols h2 h2c http/1.1\nStartServers 2\nMinSpareThreads 50\nMaxSpareThreads 200\n"
# When clients abandon CGI requests, prefork's default mutexes get destroyed while still in use, on
# stock APR too.
PREFORK = "StartServers 24\nMinSpareServers 16\nMaxSpareServers 64\nMutex file:{folder}\n"
# With threads to spare, it never closes a connection that the proxy is about to use again.
BACKEND = "StartServers 1\nThreadsPerChild 64\nMaxRequestWorkers 128\nMinSpareThreads 1\n"
CGI = """#!/bin/sh
printf 'Content-Type: text/plain\\n\\n%s:' "$QUERY_STRING"
exec cat
"""

# The path, the body to post, and the answer.
EXCHANGES = [
    ("/page.html", None, apache.PAGE),
    ("/large.bin", None, LARGE),
    ("/old/page", None, apache.PAGE),
    ("/include.shtml", None, b"[" + apache.PAGE + b"|inner:]"),
    ("/cgi/echo?query", UPLOAD, b"query:" + UPLOAD),
    ("/proxy/page.html", None, apache.PAGE),
    ("/proxy/cgi/echo?far", UPLOAD, b"far:" + UPLOAD),
]

# A child that crashed or had to be killed, or a message from tarn or libc.
TROUBLE = re.compile(r"exit signal|still did not exit|:(emerg|alert|crit)\]|^(?!\[).", re.MULTILINE)

TRUSTING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TRUSTING.check_hostname = False
TRUSTING.verify_mode = ssl.CERT_NONE


def furnish(server):
    (server.site / "large.bin").write_bytes(LARGE)
    (server.site / "include.shtml").write_text(
        '[<!--#include virtual="/page.html" -->|<!--#include virtual="/cgi/echo?inner" -->]'
    )
    (server.site / "echo").write_text(CGI)
    (server.site / "echo").chmod(0o755)
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        " -keyout key.pem -out certificate.pem -addext basicConstraints=CA:false".split(),
        cwd=server.folder,
        check=True,
        capture_output=True,
    )
    return server


@contextmanager
def full_server(mpm, launcher=(), **settings):
    """Its proxy leads to a second httpd: a stopping server that called itself would wait."""
    backend = apache.Apache("event", MODULES, SETTINGS + BACKEND, preload.environment(DROP_IN))
    modules, tuning = (MODULES, PREFORK) if mpm == "prefork" else (MODULES + ["http2"], THREADED)
    with furnish(backend):
        text = SETTINGS + tuning + f"ProxyPass /proxy/ {backend.url}/\n"
        server = apache.Apache(mpm, modules, text, preload.environment(DROP_IN, **settings))
        server.launcher = launcher
        with furnish(server):
            yield server


def connect(server, is_secure):
    timeout = preload.PATIENCE_SECONDS
    if is_secure:
        return closing(
            http.client.HTTPSConnection(
                "127.0.0.1", server.second_port, timeout=timeout, context=TRUSTING
            )
        )
    return closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=timeout))


def exchange(connection, path, body, expected):
    is_reused = connection.sock is not None
    try:
        connection.request("POST" if body else "GET", path, body, {"Accept-Encoding": "gzip"})
        response = connection.getresponse()
    except (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError):
        if not is_reused:
            raise
        # HTTP lets a server close an idle connection, as httpd does at a restart.
        connection.close()
        return exchange(connection, path, body, expected)
    answer = response.read()
    if response.getheader("Content-Encoding") == "gzip":
        answer = gzip.decompress(answer)
    assert (response.status, answer) == (200, expected), f"{path}: {response.status} {answer[:200]}"


def exchange_all(server, is_secure):
    with connect(server, is_secure) as connection:
        for each in EXCHANGES:
            exchange(connection, *each)


def vanish(server, is_secure):
    """Resets connections in the header, in the body, and in the answer."""
    post = b" HTTP/1.1\r\nHost: a\r\nContent-Length: 99999\r\n\r\n" + UPLOAD[:20000]
    for request, answer_bytes in [
        (b"GET /page.html HTTP/1.1\r\nHo", 0),
        (b"POST /cgi/echo" + post, 0),
        (b"POST /proxy/cgi/echo" + post, 0),
        (b"GET /large.bin HTTP/1.1\r\nHost: a\r\n\r\n", 1),
        (b"GET /proxy/large.bin HTTP/1.1\r\nHost: a\r\n\r\n", 1),
    ]:
        with connect(server, is_secure) as connection:
            connection.connect()
            connection.sock.sendall(request)
            time.sleep(0.005)
            connection.sock.recv(answer_bytes)
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@contextmanager
def clients(server, actions):
    """Repeats each action on a thread of its own. Only a stopping server may fail them."""
    is_over = Event()

    def repeat(number):
        rounds = 0
        while not is_over.is_set() or rounds == 0:
            try:
                actions[number](server, is_secure=(number + rounds) % 2 == 1)
            except (OSError, http.client.HTTPException, AssertionError):
                if server.is_stopping:
                    return
                raise
            rounds += 1

    with ThreadPoolExecutor(len(actions)) as threads:
        results = threads.map(repeat, range(len(actions)))
        try:
            yield
        finally:
            is_over.set()
        list(results)


class Httpd(unittest.TestCase):
    def stop(self, server, how=signal.SIGTERM):
        status = server.stop(how)
        log = server.log()
        trouble = TROUBLE.search(log)
        self.assertFalse(trouble, trouble and log[max(0, trouble.start() - 200) :][:3000])
        self.assertEqual(status, 0)

    def load_with_ab(self, url, requests):
        """A connection for each request, from a client that is on the drop-in too."""
        command = ["ab", "-q", f"-n{requests}", "-c8", url]
        report = subprocess.check_output(command, env=preload.environment(DROP_IN), text=True)
        self.assertRegex(report, rf"Complete requests: +{requests}\nFailed requests: +0\nTotal")

    def serve_everything(self, server, has_http2, requests):
        secure_url = f"https://127.0.0.1:{server.second_port}"
        for is_secure in False, True:
            exchange_all(server, is_secure)
            vanish(server, is_secure)
        apache.load(server.url + "/page.html", requests, "--h1", "-c8")
        self.load_with_ab(server.url + "/page.html", requests // 5)
        apache.load(server.url + "/proxy/page.html", requests // 10, "--h1", "-c4")
        if has_http2:
            apache.load(server.url + "/old/page", requests // 2, "-c4", "-m16")
            apache.load(secure_url + "/proxy/page.html", requests // 10, "-c2", "-m4")
            apache.load(secure_url + "/include.shtml", requests // 50, "-c2", "-m8")
            apache.load(secure_url + "/large.bin", 8, "-c2", "-m4")


class UnderEachMpm:
    """Mixed into a test case that names `mpm`."""

    def test_features_restarts_and_a_graceful_stop(self):
        with full_server(self.mpm) as server:
            self.assertTrue(preload.has_drop_in(server.process.pid))
            self.serve_everything(server, self.mpm != "prefork", 5000)
            with clients(server, [exchange_all] * CLIENTS + [vanish]):
                for _ in range(3):
                    time.sleep(0.5)
                    server.restart_gracefully()
                time.sleep(0.5)
                self.stop(server, signal.SIGWINCH)

    def test_shutdown_under_load(self):
        with full_server(self.mpm) as server, clients(server, [exchange_all] * CLIENTS + [vanish]):
            time.sleep(1)
            self.stop(server)


class UnderEvent(UnderEachMpm, Httpd):
    mpm = "event"


class UnderWorker(UnderEachMpm, Httpd):
    mpm = "worker"


class UnderPrefork(UnderEachMpm, Httpd):
    mpm = "prefork"


class Memory(Httpd):
    def serve(self, server, requests):
        for _ in range(FLAT_STEPS):
            new_connections = requests // FLAT_STEPS // REQUESTS_PER_CONNECTION
            self.load_with_ab(server.url + "/page.html", new_connections)
            server.load_page(requests // FLAT_STEPS - new_connections)
        return server.resident_bytes()

    def test_it_is_flat(self):
        with apache.one_event_process(preload.environment(DROP_IN)) as server:
            before = self.serve(server, WARM_UP_REQUESTS)
            after = self.serve(server, FLAT_REQUESTS)
            print(f"resident: {before} bytes, and {after} after {FLAT_REQUESTS} more requests")
            # The threads' caches are still filling. The smallest block, lost once a connection,
            # would be more than this.
            self.assertLess(after, before + 3 * MIB)
            self.stop(server)


if __name__ == "__main__":
    unittest.main()
