"""A file server on loopback that can misbehave as real hosts do."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path).lstrip("/")
        self.server.requests.append(path)
        file = self.server.folder / path
        if script := self.server.scripts[path]:
            script.pop(0)(self)
        elif file.is_file():
            self.reply(200, file.read_bytes())
        else:
            self.reply(404)

    def reply(self, status, body=b"", headers=None, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running(handler):
    """A server on a free loopback port, whose address is `server.url`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serving(folder):
    """`server.scripts[path]` lists handlers for the next requests of that path."""
    with running(Handler) as server:
        server.folder, server.requests, server.scripts = folder, [], defaultdict(list)
        yield server
