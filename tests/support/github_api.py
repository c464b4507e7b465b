"""A loopback stand-in for GitHub's API, for the real `gh`: one merged pull request, and its comments."""

import contextlib
import http.server
import json
import threading
import urllib.parse

REPOSITORY, NUMBER, COMMIT = "acme/platform", 7, "c0ffee"
LONGEST_COMMENT = 65_536


class _Server(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.comments = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.variables = {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SHA": COMMIT,
            "GITHUB_RUN_ID": "1",
            # Without these, gh would call its makers.
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
        }


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        address = urllib.parse.urlsplit(self.path)
        if address.path == f"/repos/{REPOSITORY}/commits/{COMMIT}/pulls":
            self._answer([{"number": 3, "merged_at": None}, {"number": NUMBER, "merged_at": "2026-01-01T00:00:00Z"}])
            return
        assert address.path == f"/repos/{REPOSITORY}/issues/{NUMBER}/comments"
        # One comment a page, so that a script which reads only the first page fails.
        page = int(dict(urllib.parse.parse_qsl(address.query)).get("page", 1))
        newest_first = self.server.comments[::-1]
        link = f'<{self.server.url}{address.path}?page={page + 1}>; rel="next"' if newest_first[page:] else None
        self._answer(newest_first[page - 1 : page], link)

    def do_POST(self):
        assert self.path == f"/repos/{REPOSITORY}/issues/{NUMBER}/comments"
        comment = {"id": len(self.server.comments) + 1, "user": {"login": "github-actions[bot]"}}
        self.server.comments.append(comment)
        self._write(comment)

    def do_PATCH(self):
        (comment,) = (each for each in self.server.comments if self.path.endswith(f"/issues/comments/{each['id']}"))
        self._write(comment)

    def _write(self, comment):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        assert len(body) <= LONGEST_COMMENT
        comment["body"] = body
        self._answer(comment)

    def _answer(self, body, link=None):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        if link:
            self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with _Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
