"""A loopback server at which an application receives a browser after OAuth consent."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_status()
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        # Chromium would otherwise ask for an icon, perhaps after this server has stopped, and log the failure.
        self.wfile.write(b'<link rel="icon" href="data:,">')

    def send_status(self):
        self.send_response(200)

    def log_message(self, *_):
        pass


@contextmanager
def listening_callback(handler=BlankPage):
    """Yields its redirect URI."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/callback"
        finally:
            server.shutdown()
