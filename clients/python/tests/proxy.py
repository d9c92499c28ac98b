"""Stands between the package and the real server, to record commands, to play a cluster's node, and to fail."""

import contextlib
import socket
import socketserver
import threading

import redis
from support import HOST, PORT

HANG_UP = object()  # as a reply, closes the connection
SILENCE = object()


def encode(reply):
    if isinstance(reply, Exception):
        return b"-%b\r\n" % str(reply).encode()
    if isinstance(reply, list):
        return b"*%d\r\n" % len(reply) + b"".join(map(encode, reply))
    if isinstance(reply, int):
        return b":%d\r\n" % reply
    return b"$-1\r\n" if reply is None else b"$%d\r\n%b\r\n" % (len(reply), reply)


class Proxy(socketserver.ThreadingTCPServer):
    """`answer(words, forward)` gives the reply to each command, and `forward()` is the real server's."""

    daemon_threads = True

    def __init__(self, answer=lambda words, forward: forward()):
        super().__init__((HOST, 0), Session)
        self.answer = answer
        self.port = self.server_address[1]
        self.commands = []
        self.sockets = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()
        self.hang_up()

    def hang_up(self):
        for link in self.sockets:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def rows(self, command):
        """The row of each such command that has come."""
        return [words[2] for words in self.commands if words[0] == command]


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.sockets.append(self.request)
        upstream = redis.Connection(host=HOST, port=PORT)
        with contextlib.suppress(OSError):
            while header := self.rfile.readline():
                words = [self.rfile.read(int(self.rfile.readline()[1:]) + 2)[:-2] for _ in range(int(header[1:]))]
                self.server.commands.append(words)
                reply = self.server.answer(words, lambda: forward(upstream, words))
                if reply is HANG_UP:
                    # Closing with requests unread would reset the link, and lose the replies already sent.
                    self.request.shutdown(socket.SHUT_WR)
                    self.rfile.read()
                elif reply is not SILENCE:
                    self.wfile.write(encode(reply))
        upstream.disconnect()


def forward(upstream, words):
    upstream.send_command(*words)
    try:
        return upstream.read_response()
    except redis.ResponseError as refusal:
        return Exception(f"ERR {refusal}")
