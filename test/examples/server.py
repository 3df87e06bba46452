"""Drives the example server over loopback. Every test ends by checking that the server still
answers, has no extra descriptor or pool, and stops cleanly."""

import json
import os
import random
import re
import resource
import signal
import socket
import struct
import subprocess
import threading
import time
import unittest
from collections import Counter, namedtuple
from pathlib import Path

SERVER = os.environ.get("SERVER") or os.environ["top_builddir"] + "/examples/server/server"
PATIENCE_SECONDS = 30
HELLO = b"Hello from tarn.\n"
KIB = 1024
MIB = KIB * KIB

Response = namedtuple("Response", "status fields body")


def get(path="/", fields="", method="GET"):
    return f"{method} {path} HTTP/1.1\r\nHost: test\r\n{fields}\r\n".encode()


def post(body, fields=""):
    return get("/echo", f"Content-Length: {len(body)}\r\n{fields}", "POST") + body


class Client:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def response(self, has_body=True):
        status = int(self.input.readline().split()[1])
        lines = iter(lambda: self.input.readline().decode().strip(), "")
        fields = dict(line.split(": ", 1) for line in lines)
        body = self.input.read(int(fields["Content-Length"])) if has_body else b""
        return Response(status, fields, body)

    def ask(self, request):
        self.send(request)
        return self.response()

    def is_at_end(self):
        return self.input.read(1) == b""

    def close(self):
        self.input.close()
        self.socket.close()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()


class ServerTest(unittest.TestCase):
    options = []

    def setUp(self):
        command = [SERVER, "--port", "0", "--threads", "3", *self.options]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        greeting = self.server.stdout.readline()
        self.port = int(re.fullmatch(r"listening on http://127\.0\.0\.1:(\d+)\n", greeting)[1])
        self.idle_descriptors = self.descriptors()
        self.clients = []

    def tearDown(self):
        for client in self.clients:
            client.close()
        if self.server.returncode is None:
            self.wait_for_connections(0)
            only_the_question = {"server": 1, "connection": 1, "request": 1}
            self.eventually(lambda: self.pools() == only_the_question)
            self.server.terminate()
        self.assertEqual(self.server.wait(PATIENCE_SECONDS), 0)

    def connect(self):
        self.clients.append(Client(self.port))
        return self.clients[-1]

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.server.pid}/fd"))

    def pools(self):
        client = self.connect()
        dump = json.loads(client.ask(get("/pools.json")).body)
        client.close()
        return Counter(pool["tag"] for pool in dump["pools"])

    def eventually(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never held")
            time.sleep(0.01)

    def wait_for_connections(self, count):
        self.eventually(lambda: self.descriptors() == self.idle_descriptors + count)


class Routes(ServerTest):
    def test_one_connection_serves_every_route(self):
        client = self.connect()
        self.assertEqual(client.ask(get("/?query")).body, HELLO)
        self.assertEqual(client.ask(get("http://test")).body, HELLO)
        self.assertEqual(client.ask(post(b"a\0b")).body, b"a\0b")
        self.assertEqual(client.ask(post(b"")).body, b"")
        self.assertEqual(client.ask(get("/absent")).status, 404)
        refusal = client.ask(get(method="DELETE"))
        self.assertEqual((refusal.status, refusal.fields["Allow"]), (405, "GET, HEAD"))
        self.assertIn(b"connection", client.ask(get("/pools")).body)
        self.assertIn(b"server;connection;request ", client.ask(get("/pools.folded")).body)
        metrics = client.ask(get("/metrics"))
        self.assertIn("version=0.0.4", metrics.fields["Content-Type"])
        self.assertIn(b'\ntarn_pools{path="server;connection;request"} 1\n', metrics.body)

    def test_idle_connections_hold_no_request(self):
        for _ in range(20):
            self.connect().ask(get())
        self.eventually(lambda: self.pools() == {"server": 1, "connection": 21, "request": 1})


class Protocol(ServerTest):
    options = ["--limit", "32M"]

    def test_head_has_a_length_and_no_body(self):
        client = self.connect()
        client.send(get(method="HEAD"))
        self.assertEqual(client.response(has_body=False).fields["Content-Length"], str(len(HELLO)))
        self.assertEqual(client.ask(get()).body, HELLO)

    def test_connection_closes_when_asked(self):
        for request in [get(fields="connection: TE, Close\r\n"), b"GET / HTTP/1.0\r\n\r\n"]:
            client = self.connect()
            self.assertEqual(client.ask(request + get()).body, HELLO)
            self.assertTrue(client.is_at_end())

    def test_lenient_forms_keep_the_connection(self):
        client = self.connect()
        for request in [
            b"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n",
            b"GET / HTTP/1.1\nhost:x\n\n",
            b"\r\n\r\n" + get(),
            get(fields="Empty:\r\nCookie: " + "x" * 15000 + "\r\n"),
            get(),
        ]:
            self.assertEqual(client.ask(request).body, HELLO)

    def test_request_arrives_byte_by_byte(self):
        client = self.connect()
        for byte in post(b"slowly"):
            client.send(bytes([byte]))
            time.sleep(0.001)
        self.assertEqual(client.response().body, b"slowly")

    def test_pipelined_requests_are_answered_in_order_after_a_half_close(self):
        chance = random.Random(1)
        bodies = [chance.randbytes(chance.choice([0, 9, 1000, 40000])) for _ in range(500)]
        client = self.connect()

        def send_all():
            client.send(b"".join(map(post, bodies)))
            client.socket.shutdown(socket.SHUT_WR)

        sender = threading.Thread(target=send_all)
        sender.start()
        for body in bodies:
            self.assertEqual(client.response().body, body)
        sender.join()
        self.assertTrue(client.is_at_end())

    def test_expect_continue(self):
        client = self.connect()
        client.send(post(b"body", "Expect: 100-continue\r\n")[: -len(b"body")])
        self.assertEqual(client.response(has_body=False).status, 100)
        self.assertEqual(client.ask(b"body").body, b"body")

    def test_slow_readers_get_all_and_hold_nobody_up(self):
        body = random.Random(2).randbytes(16 * MIB)
        readers = [self.connect() for _ in range(4)]
        for reader in readers:
            reader.send(post(body))
        self.assertEqual(self.connect().ask(get()).body, HELLO)
        for reader in readers:
            self.assertTrue(reader.response().body == body)

    def test_clients_vanish_at_every_stage(self):
        for sent in [b"", get()[:9], post(b"body")[:-1], get() * 50, post(bytes(16 * MIB))]:
            for leave in [Client.close, Client.reset]:
                client = self.connect()
                client.send(sent)
                leave(client)
        self.wait_for_connections(0)

    def test_a_signal_stops_a_busy_server(self):
        idle, halfway = self.connect(), self.connect()
        idle.ask(get())
        halfway.ask(get() + get()[:9])
        self.server.send_signal(signal.SIGINT)
        self.assertEqual(self.server.wait(PATIENCE_SECONDS), 0)
        self.assertTrue(idle.is_at_end() and halfway.is_at_end())


class BadRequests(ServerTest):
    options = ["--limit", "256 KiB", "--max-free", "0"]

    def test_each_costs_only_its_own_connection(self):
        bystander = self.connect()
        for status, request in [
            (400, b"nonsense\r\n\r\n"),
            (400, b"GET /\r\n\r\n"),
            (400, b"GET  / HTTP/1.1\r\nHost: x\r\n\r\n"),
            (400, b"GET / HTTP/1.1\r\n\r\n"),
            (400, get(fields="Host: twice\r\n")),
            (400, get("/\0")),
            (400, get(fields="A: lone\rB: return\r\n")),
            (400, get(fields="no colon\r\n")),
            (400, get(fields="Space : before\r\n")),
            (400, get(fields="A: folded\r\n line: x\r\n")),
            (400, get(fields="Content-Length: -1\r\n")),
            (400, get(fields="Content-Length:\r\n")),
            (400, get(fields="Content-Length: 1x\r\n")),
            (400, post(b"a", "Content-Length: 2\r\n")),
            (411, get("/echo", "Transfer-Encoding: chunked\r\n", "POST") + b"0\r\n\r\n"),
            (413, post(bytes(256 * KIB))),
            (413, post(bytes(8 * MIB))),
            (413, get(fields=f"Content-Length: {2**63}\r\n")),
            (413, get(fields=f"Content-Length: {2**64 + 1}\r\n")),
            (431, get("/" + "x" * MIB)),
            (431, b"\r\n" * (16 * KIB)),
            (505, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
        ]:
            with self.subTest(request[:70]):
                client = self.connect()
                self.assertEqual(client.ask(request).status, status)
                self.assertTrue(client.is_at_end())
                self.assertEqual(bystander.ask(get()).body, HELLO)

    def test_the_limit_is_per_connection_and_requests_give_back(self):
        clients = [self.connect() for _ in range(8)]
        request = post(bytes(150 * KIB))
        for _ in range(5):
            for client in clients:
                client.send(request[:-1])
            for client in clients:
                self.assertEqual(len(client.ask(request[-1:]).body), 150 * KIB)

    def test_damaged_requests_get_a_response_or_a_close(self):
        chance = random.Random(3)
        for _ in range(500):
            request = bytearray(post(b"body", "Connection: keep-alive\r\n") + get())
            for _ in range(chance.randint(1, 4)):
                request[chance.randrange(len(request))] = chance.choice(b"\0\r\n :9\xff")
            client = self.connect()
            client.send(request)
            client.socket.shutdown(socket.SHUT_WR)
            self.assertIn(client.input.read()[:9], [b"", b"HTTP/1.1 "])
            client.close()


class Timeouts(ServerTest):
    options = ["--timeout", "1"]

    def test_silent_and_dripping_clients_are_dropped(self):
        silent, dripping, working = self.connect(), self.connect(), self.connect()
        with self.assertRaises(ConnectionError):
            for _ in range(PATIENCE_SECONDS * 10):
                dripping.send(b"G")
                self.assertEqual(working.ask(get()).body, HELLO)
                time.sleep(0.1)
        self.assertTrue(silent.is_at_end())
        self.assertEqual(working.ask(get()).body, HELLO)


class FewDescriptors(ServerTest):
    def processor_seconds(self):
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def test_clients_wait_their_turn_and_the_server_does_not_spin(self):
        room = 4
        limit = self.idle_descriptors + room
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, (limit, limit))
        clients = [self.connect() for _ in range(3 * room)]
        self.wait_for_connections(room)
        before = self.processor_seconds()
        time.sleep(1)
        self.assertLess(self.processor_seconds() - before, 0.2)
        for client in clients:
            self.assertEqual(client.ask(get()).body, HELLO)
            client.close()


class CommandLine(unittest.TestCase):
    def run_server(self, *options):
        command = [SERVER, "--port", "0", *options]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def test_sizes_as_people_type_them(self):
        for size in ["65536", "65536B", "64k", "64 KB", "0.0625M", "64 MiB", "1gb", "Unlimited"]:
            with self.subTest(size):
                result = self.run_server("--max-free", size, f"--limit={size}", "--help")
                self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_mistakes_are_named(self):
        for option, value in [
            *(("--max-free", size) for size in ["", "-1", "M", "64X", "1,5M", "nan", "1e30", "1Mx"]),
            ("--limit", "63.9k"),
            ("--port", "65536"),
            ("--port", "http"),
            ("--threads", "0"),
            ("--timeout", "-1"),
        ]:
            with self.subTest(option=option, value=value):
                result = self.run_server(option, value)
                self.assertEqual(result.returncode, 2)
                self.assertIn(f"{option}: '{value}'", result.stderr)

    def test_a_busy_port_is_named(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            result = self.run_server("--port", str(port))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"port {port}: Address (already )?in use")


if __name__ == "__main__":
    unittest.main()
