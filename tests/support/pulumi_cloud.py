"""A loopback stand-in for Pulumi Cloud, for the real CLI: organizations, stacks, updates, history and ESC."""

import base64
import gzip
import http.server
import json
import re
import time
import urllib.parse

from gpu_platform.data import documents, trees

USER = "someone"
_STACK = r"/api/stacks/(?P<name>[^/]+/[^/]+/[^/]+)"
_UPDATE = rf"{_STACK}/(?P<kind>update|preview|refresh|destroy)"
_ESC = r"/api/(?:preview|esc)/environments/(?P<organization>[^/]+)/yaml"
_EMPTY = {"version": 3, "deployment": {"manifest": {"time": "0001-01-01T00:00:00Z", "magic": "", "version": ""}}}


class Cloud(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # By full name, each with its `state` and its `history`.
        self.stacks = {}
        # By ORGANIZATION/NAME, each environment's `values`.
        self.environments = {}
        # Stacks that this login may not read, which the service says do not exist.
        self.hidden = set()
        # By access token, its user. Any other token is that of USER.
        self.logins = {}
        self.begun, self.opened = [], []
        self.variables = {"PULUMI_BACKEND_URL": f"http://127.0.0.1:{self.server_port}", "PULUMI_ACCESS_TOKEN": "pul-0"}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        address = urllib.parse.urlsplit(self.path)
        self.query = dict(urllib.parse.parse_qsl(address.query))
        status, answer = 404, {"code": 404, "message": "not found"}
        for route, serve in _ROUTES.items():
            if (match := re.fullmatch(route, f"{self.command} {address.path}")) and self._may_see(match.groupdict()):
                status, answer = 200, serve(self, **match.groupdict())
                break
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer or {}).encode())

    do_HEAD = do_PATCH = do_POST = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass

    def _may_see(self, parts):
        return "name" not in parts or parts["name"] in self.server.stacks.keys() - self.server.hidden

    def create(self, project):
        self.server.stacks[f"{project}/{json.loads(self.body)['stackName']}"] = {"state": _EMPTY, "history": []}

    def describe(self, name):
        return dict(zip(("orgName", "projectName", "stackName"), name.split("/"), strict=True))

    def listing(self):
        return {"stacks": [self.describe(name) for name in self.server.stacks]}

    def store(self, name, **_):
        self.server.stacks[name]["state"] = {"version": 3, "deployment": json.loads(self.body)["deployment"]}
        return {"updateId": "0"}

    def begin(self, name, kind):
        sent = json.loads(self.body)
        self.server.begun.append({"kind": kind, "config": sent["config"], "startTime": int(time.time()), **sent["metadata"]})  # fmt: skip
        login = self.server.logins.get(self.headers["Authorization"].removeprefix("token "), USER)
        self.server.begun[-1]["requestedBy"] = {"name": login.title(), "githubLogin": login}
        return {"updateID": str(len(self.server.begun) - 1)}

    def end(self, name, kind, number):
        entry, history = self.server.begun[int(number)], self.server.stacks[name]["history"]
        if entry["kind"] != "preview":
            result = json.loads(self.body)["status"]
            history.insert(0, entry | {"version": len(history) + 1, "result": result, "endTime": int(time.time())})

    def history(self, name):
        size, page = int(self.query.get("pageSize", 10)), int(self.query.get("page", 1))
        entries = self.server.stacks[name]["history"][(page - 1) * size : page * size]
        plain = [{key: value for key, value in entry.items() if key != "requestedBy"} for entry in entries]
        if self.query.get("output-type") != "service":
            return {"updates": plain}
        # As the REST API's reference has it. The CLI never asks for this form.
        pairs = zip(plain, entries, strict=True)
        return {"updates": [{"info": info, "version": info["version"], "requestedBy": entry["requestedBy"]} for info, entry in pairs]}  # fmt: skip

    def convert(self, name, verb):
        """The cipher is no cipher. Both sides are base64 already."""
        sent = json.loads(self.body)
        if "ciphertexts" in sent:
            return {"plaintexts": {text: _reversed(text) for text in sent["ciphertexts"] or []}}
        return {"plaintext" if verb == "decrypt" else "ciphertext": _reversed(*sent.values())}

    def open(self, organization):
        """Like ESC, for `imports`, `fn::secret`, and a reference that is a whole value."""
        definition = documents.load(self.body)
        names = [f"{organization}/{name}" for name in definition.get("imports", [])]
        if missing := [name for name in names if name not in self.server.environments]:
            return {"diagnostics": [{"summary": f"environment {missing[0]} not found"}]}
        values = trees.merge(*(self.server.environments[name] for name in names), definition.get("values", {}))
        self.server.opened.append(_evaluated(values, values)["value"])
        return {"id": str(len(self.server.opened) - 1), "properties": self.server.opened[-1]}


def _reversed(text):
    return base64.b64encode(base64.b64decode(text)[::-1]).decode()


def _evaluated(node, values):
    if isinstance(node, str) and (reference := re.fullmatch(r"\$\{(.+)\}", node)):
        return _evaluated(trees.get(values, reference[1]), values)
    if isinstance(node, dict) and list(node) == ["fn::secret"]:
        return {"value": node["fn::secret"], "secret": True}
    if isinstance(node, dict):
        return {"value": {key: _evaluated(value, values) for key, value in node.items()}}
    return {"value": [_evaluated(item, values) for item in node] if isinstance(node, list) else node}


_ROUTES = {
    "GET /api/user": lambda _: {"githubLogin": USER, "organizations": []},
    "GET /api/user/stacks": _Handler.listing,
    "GET /api/capabilities": lambda _: {"capabilities": []},
    "(?:GET|HEAD) /api/stacks/[^/]+/[^/]+": lambda _: {},
    "POST /api/stacks/(?P<project>[^/]+/[^/]+)": _Handler.create,
    f"GET {_STACK}": _Handler.describe,
    f"GET {_STACK}/export": lambda self, name: self.server.stacks[name]["state"],
    f"POST {_STACK}/import": _Handler.store,
    f"GET {_STACK}/updates": _Handler.history,
    f"POST {_STACK}/(?:bulk-|batch-)?(?P<verb>encrypt|decrypt)": _Handler.convert,
    f"POST {_STACK}/decrypt/log-.*": lambda _, name: {},
    f"POST {_UPDATE}": _Handler.begin,
    f"PATCH {_UPDATE}/\\d+/checkpoint": _Handler.store,
    f"POST {_UPDATE}/(?P<number>\\d+)/complete": _Handler.end,
    f"(?:GET|POST) {_UPDATE}/\\d+.*": lambda _, name, kind: {"version": 1, "token": "lease", "status": "succeeded"},
    f"POST {_ESC}/(?:open|check)": _Handler.open,
    f"GET {_ESC}/open/(?P<number>\\d+)": lambda self, organization, number: {"properties": self.server.opened[int(number)]},
}  # fmt: skip
