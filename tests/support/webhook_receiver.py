"""A server on loopback that takes notices."""

import base64
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.programs import wait_until

PATH = "/hooks/the-secret-part-of-the-url"
SECRET = "whsec_" + base64.b64encode(b"a key of thirty-two bytes, known").decode()


@dataclass(frozen=True)
class Post:
    headers: dict[str, str]
    body: bytes
    status: int

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """`with Receiver() as receiver`; `.settings` is one entry of `webhooks`. It answers with `.status`."""

    def __init__(self):
        self.status = 204
        self.posts = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["content-length"])), receiver.status
                receiver.posts.append(Post({k.lower(): v for k, v in self.headers.items()}, body, status))
                self.send_response(status)
                self.send_header("location", PATH)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.settings = {"url": f"http://127.0.0.1:{self._server.server_port}{PATH}", "secret": SECRET}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def taken(self, kind=None):
        """The bodies of the posts that it accepted."""
        bodies = [post.json for post in self.posts if post.status < 300]
        return [body for body in bodies if kind in (None, body.get("type"))]

    def wait_for(self, kind):
        """The latest body of that type."""
        return wait_until(lambda: self.taken(kind), f"a notice of {kind}")[-1]
