#!/usr/bin/env python3
"""Serves FOLDER/www on loopback until its standard output is closed.

It prints its HTTP port, its HTTPS port and a port that refuses connections. It leaves its certificate in
FOLDER/cert.pem, and a line for each request in FOLDER/requests. The first part of a path can ask for trouble:

    /status/N      that status             /flaky/PATH   503 twice, and then PATH
    /short         half a body             /stall        no answer
    /moved/N?URL   a redirect to URL       /echo/TEXT    TEXT
    /private/PATH  PATH, for ann:s3cret
"""

import base64
import collections
import http.server
import select
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import urllib.parse
from pathlib import Path

FOLDER = Path(sys.argv[1])
SEEN: collections.Counter[str] = collections.Counter()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def answer(self, status: int, body: bytes = b"", length: int = 0, location: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)

    def serve(self) -> None:
        with (FOLDER / "requests").open("a") as log:
            log.write(f"{self.command} {self.path}\n")
        SEEN[self.path] += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urllib.parse.urlsplit(self.path)
        path = urllib.parse.unquote(url.path).lstrip("/")
        kind, _, rest = path.partition("/")
        password = "Basic " + base64.b64encode(b"ann:s3cret").decode()
        if kind == "status":
            self.answer(int(rest))
        elif kind == "moved":
            self.answer(int(rest), location=url.query)
        elif kind == "echo":
            self.answer(200, rest.encode())
        elif kind == "short":
            self.answer(200, b"half", length=8)
            self.close_connection = True
        elif kind == "stall":
            self.rfile.read(1)
        elif kind == "flaky" and SEEN[self.path] <= 2:
            self.answer(503)
        elif kind == "private" and self.headers.get("Authorization") != password:
            self.answer(401)
        else:
            self.serve_file(FOLDER / "www" / (rest if kind in ("flaky", "private") else path), body)

    def serve_file(self, file: Path, body: bytes) -> None:
        if self.command == "PUT":
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(body)
            self.answer(201, b"stored")
        elif file.is_file():
            self.answer(200, length=file.stat().st_size)
            with file.open("rb") as stream:
                shutil.copyfileobj(stream, self.wfile)
        else:
            self.answer(404, b"no such page")

    do_GET = do_PUT = serve


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, request: object, client_address: object) -> None:
        """Clients hang up on purpose."""


def main() -> None:
    certificate, key = FOLDER / "cert.pem", FOLDER / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    subprocess.run(
        [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    (FOLDER / "requests").touch()

    plain, secure = Server(("127.0.0.1", 0), Handler), Server(("127.0.0.1", 0), Handler)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    refusing = socket.socket()
    refusing.bind(("127.0.0.1", 0))
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print(plain.server_port, secure.server_port, refusing.getsockname()[1], flush=True)

    closing = select.poll()
    closing.register(sys.stdout, select.POLLERR)
    closing.poll()


main()
