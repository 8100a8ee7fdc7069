"""Serves the dashboard in Flink's jar on loopback, and passes its other requests on with the token.

Arguments: the jar, the port to serve, and the REST port. The token is in $TOKEN.
"""

import http.client
import http.server
import mimetypes
import os
import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as jar:
    FILES = {name[len("web"):]: jar.read(name) for name in jar.namelist() if name.startswith("web/")}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = "/index.html" if self.path == "/" else self.path
        if path in FILES:
            self.answer(200, mimetypes.guess_type(path)[0] or "application/octet-stream", FILES[path])
            return
        skink = http.client.HTTPConnection("127.0.0.1", int(sys.argv[3]))
        skink.request("GET", self.path, headers={"Authorization": f"Bearer {os.environ['TOKEN']}"})
        reply = skink.getresponse()
        self.answer(reply.status, reply.getheader("Content-Type"), reply.read())
        skink.close()

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


with Server(("127.0.0.1", int(sys.argv[2])), Handler) as server:
    print("serving", flush=True)
    server.serve_forever()
