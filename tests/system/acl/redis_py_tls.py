"""Uses a server through redis-py over TLS. The arguments are its port and the folder of certificates."""

import socket
import ssl
import sys

import redis

port, folder = int(sys.argv[1]), sys.argv[2]
authority, certificate, key = folder + "ca.crt", folder + "client.crt", folder + "client.key"


def connect(certificate_file: str | None, key_file: str | None) -> redis.Redis:
    return redis.Redis(
        "localhost",
        port,
        username="app",
        password="secret",
        ssl=True,
        ssl_ca_certs=authority,
        ssl_check_hostname=True,
        ssl_certfile=certificate_file,
        ssl_keyfile=key_file,
    )


client = connect(certificate, key)
large = bytes(range(256)) * 40_000
assert client.set("large", large) and client.get("large") == large
pipeline = client.pipeline(transaction=False)
for number in range(2000):
    pipeline.execute_command("CINCRBY", "t", "r", "f:n", 1)
assert pipeline.execute() == list(range(1, 2001))
listener = client.pubsub()
listener.subscribe("news")
assert listener.get_message(timeout=60)["type"] == "subscribe"
client.publish("news", "hello")
assert listener.get_message(timeout=60)["data"] == b"hello"

try:
    connect(None, None).ping()
    sys.exit("a client with no certificate was served")
except redis.ConnectionError:
    pass

# Each version resumes a session, and ends with TLS's own goodbye rather than a bare close.
for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(certificate, key)
    context.minimum_version = context.maximum_version = version
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    session = None
    for resumes in (False, True):
        plain = socket.create_connection(("127.0.0.1", port))
        with context.wrap_socket(
            plain, server_hostname="localhost", session=session, suppress_ragged_eofs=False
        ) as tls:
            tls.sendall(b"PING\r\nQUIT\r\n")
            assert tls.makefile("rb").read() == b"+PONG\r\n+OK\r\n"
            assert tls.session_reused == resumes
            session = tls.session

print("passed")
