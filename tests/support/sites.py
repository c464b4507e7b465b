"""A copy of the project with a sandbox, used as a user would use it."""

import contextlib
import json
import os
import pathlib
import shutil
import subprocess
import sys

import psutil

from gpu_platform._ledger import storage
from gpu_platform.cluster import client, helm_records, kinds
from gpu_platform.files import cache
from gpu_platform.settings import parsing
from gpuctl import config_file
from gpuctl.sandbox import faults, layout
from tests.support import configs

CHECKOUT = pathlib.Path(__file__).parents[2]
OPERATORS = ("certManager", "gpuOperator", "nimOperator")
# How OpenBao's pods must be replaced.
ONE_AT_A_TIME = [
    *(f"openbao-server-{n} {event}" for n in (1, 2) for event in ("replaced as standby", "unsealed")),
    *(f"openbao-server-0 {event}" for event in ("stepped down", "replaced as standby", "unsealed")),
]


def own_cache(folder):
    """Make the folder a cache that shares only the downloaded programs."""
    for name in ("tools", "plugins"):
        (cache.root() / name).mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(cache.root() / name)
    return folder


def is_operand(pod):
    return "pod-template-generation" in pod["metadata"].get("labels", {}) and pod["metadata"]["name"].startswith(
        "nvidia-"
    )


class Site:
    def __init__(self, root, sandbox=None, code=CHECKOUT):
        self.root = root
        self.sandbox = sandbox or layout.Sandbox(root / ".sandbox")
        self.file = root / "Pulumi.dev.yaml"
        self.env = {}
        # All that commands printed, for tests that look for secrets.
        self.transcript = ""
        root.mkdir()
        for name in ("Pulumi.yaml", "Pulumi.dev.yaml", "__main__.py", ".gitignore"):
            shutil.copy(code / name, root)
        for name in ("components", "stacks"):
            shutil.copytree(code / name, root / name)
        (root / ".venv").symlink_to(sys.prefix)
        self.run("git", "init", "--quiet")
        (root / ".git/info/exclude").write_text(".venv\n")
        self.commit()

    @property
    def environment(self):
        return {**os.environ, **self.sandbox.environment(), **self.env}

    def run(self, *command, status=0, stdin="", stdout_only=False):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=400,
        )
        output = done.stdout + done.stderr
        self.transcript += output
        assert (done.returncode != 0) if status is None else (done.returncode == status), output
        assert "Traceback" not in output, output
        return done.stdout if stdout_only else output

    def gpuctl(self, *arguments, **options):
        return self.run("gpuctl", *arguments, **options)

    def report(self, *arguments, **options):
        return json.loads(self.gpuctl(*arguments, "--json", stdout_only=True, **options))

    def pulumi(self, *arguments, fails=False, **options):
        return self.run("pulumi", "--non-interactive", *arguments, status=None if fails else 0, **options)

    def up(self, *arguments, **options):
        return self.pulumi("up", "--yes", "--skip-preview", *arguments, **options)

    def start_up(self, *arguments):
        return self.start("pulumi", "up", "--yes", "--skip-preview", "--non-interactive", *arguments)

    @contextlib.contextmanager
    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, cwd=self.root, env=self.environment, **pipes) as run:
            try:
                yield run
            finally:
                run.kill()

    def kill_when(self, moment, *command):
        """Run a command, by default `pulumi up`, and SIGKILL it with all that it started. Then recover."""
        with self.start(*command) if command else self.start_up() as run:
            client.wait(lambda: moment() or run.poll() is not None, seconds=120, failure=lambda: "it never got there")
            assert run.poll() is None, run.stdout.read()
            self.kill(run)
        self.gpuctl("recover", "--yes")

    @staticmethod
    def kill(run):
        """SIGKILL a process that `start` began, with all that it started."""
        family = [parent := psutil.Process(run.pid), *parent.children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        run.wait(timeout=10)

    def pods(self, namespace=None, **selectors):
        """The UID of each pod that is meant to keep running. The GPU Operator starts and stops its own as it likes."""
        return {
            f"{pod['metadata']['namespace']}/{pod['metadata']['name']}": pod["metadata"]["uid"]
            for pod in self.cluster.items(kinds.POD, namespace, **selectors)
            if pod["spec"]["restartPolicy"] == "Always" and not pod["metadata"].get("deletionTimestamp")
            if not is_operand(pod)
        }

    def volumes(self):
        return {claim["metadata"]["uid"] for claim in self.cluster.items(kinds.VOLUME_CLAIM)}

    def openbao_events(self):
        log = self.sandbox.folder / "openbao.log"
        return log.read_text().splitlines() if log.exists() else []

    def errors(self):
        """The ids of the guards that would refuse the next update."""
        return {found["id"] for found in self.report("diff", status=1)["findings"] if found["severity"] == "error"}

    def ledger(self, stack="dev"):
        return storage.read(self.cluster, f"organization/gpu-platform/{stack}")

    def state(self):
        return json.loads(self.pulumi("stack", "export", stdout_only=True))

    def replace_state(self, state=None):
        """Import an earlier export. With none, the stack is removed and made anew, as after the loss of a backend."""
        if state:
            self.pulumi("stack", "import", stdin=json.dumps(state))
        else:
            self.pulumi("stack", "rm", "dev", "--force", "--yes", "--preserve-config")
            self.pulumi("stack", "init", "dev")

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json", stdout_only=True))

    def commit(self):
        self.run("git", "add", "--all")
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        self.run("git", *identity, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=config")

    def keep_only(self, *components):
        """Drop the dev stack's other components."""
        kept = {"cluster", "charts", "secrets", *components}
        self._write({key: value for key, value in parsing.read_raw(self.file).items() if key in kept})

    def configure(self, settings):
        self._write(configs.edited(parsing.read_raw(self.file), settings))

    def use_real_bundle(self):
        self.configure({"nvcf.version": "0.8.0", "nvca.version": "0.8.0", "nvcf.environment": None})
        self.configure({f"{key}.environment.global.image.repository": "nvidia/nvcf" for key in ("nvcf", "nvca")})
        # The chart's source reads its image from another key than the stack writes.
        self.configure({"nvcf.releases.nats-auth-callout-service.values.image.repository": "nvcr.io/nvidia/callout"})

    def only_nvcf_dependencies(self, source):
        """NVCF's first stage: three stateful releases and a stateless one."""
        stack = shutil.copytree(source, self.root / "bundle/self-managed")
        for file in (stack / "helmfile.d").iterdir():
            if not file.name.startswith("01"):
                file.unlink()
        self.keep_only()
        gateway = {"name": "gateway", "namespace": "default"}
        gateways = {"nvcf.environment.ingress.gatewayApi.gateways": {"shared": gateway, "grpc": gateway}}
        self.configure({"nvcf.bundle": "bundle", "nvcf.environment.global.image.repository": "nvidia/nvcf", **gateways})

    def set_secret(self, name, value):
        self.pulumi("config", "set", "--secret", "--path", f"secrets.{name}", stdin=value)

    def _write(self, config):
        self.file.write_bytes(config_file.rewritten(self.file, config))

    @property
    def cluster(self):
        return self.sandbox.connect()

    def records(self):
        return {name: history.latest for name, history in helm_records.read(self.cluster).items()}

    def revisions(self):
        return {name: record.revision for name, record in self.records().items()}

    def upgraded_since(self, revisions):
        return {name for name, revision in self.revisions().items() if revisions.get(name) != revision}

    def inject(self, **rules):
        faults.put(self.cluster, faults.Faults(**rules))
