"""The relay keeps a client that reads small, and drops one that does not."""

import os
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

RELAY = Path(os.environ["top_builddir"]) / "examples" / "relay"
TIMEOUT_SECONDS = 100


class Relay(unittest.TestCase):
    def setUp(self):
        self.relay = subprocess.Popen(
            [RELAY],
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.alarm(TIMEOUT_SECONDS),
        )
        self.addCleanup(self.relay.communicate)
        self.addCleanup(self.relay.terminate)
        self.port = int(self.said()[-1])

    def said(self):
        return self.relay.stdout.readline().split()

    def join(self):
        client = socket.create_connection(("127.0.0.1", self.port), TIMEOUT_SECONDS)
        self.addCleanup(client.close)
        self.assertEqual(self.said(), ["joined"])
        return client

    def test_only_the_client_that_never_reads_is_dropped(self):
        sender, reader = self.join(), self.join()
        self.join()
        with reader.makefile("rb") as received:
            # About 30 MB: far more than the limit and the kernel's buffers.
            for number in range(10000):
                message = bytes([number % 256]) * (1 + number * 37 % 6000)
                sender.sendall(message)
                self.assertEqual(received.read(len(message)), message)
        self.assertEqual(self.said()[0], "dropped,")
        for client in reader, sender:
            client.close()
            verdict, _, held_bytes, _ = self.said()
            self.assertEqual(verdict, "left,")
            self.assertLess(int(held_bytes), 128 * 1024)

    def test_an_interrupt_closes_every_client(self):
        client = self.join()
        self.relay.send_signal(signal.SIGINT)
        self.assertEqual(client.recv(1), b"")
        self.assertEqual(self.said()[0], "left,")
        self.assertEqual(self.relay.wait(), 0)


if __name__ == "__main__":
    if not RELAY.exists():
        print("SKIP: the relay is not built, since configure did not find libuv")
        sys.exit(77)
    unittest.main()
