"""A copy of the project with a sandbox, used as a user would use it."""

import json
import os
import pathlib
import shutil
import subprocess
import sys

from gpu_platform.cluster import helm_records
from gpu_platform.settings import parsing
from gpuctl import config_file
from gpuctl.sandbox import faults, layout
from tests.support import configs

CHECKOUT = pathlib.Path(__file__).parents[2]
OPERATORS = ("certManager", "gpuOperator", "nimOperator")


class Site:
    def __init__(self, root, sandbox=None):
        self.root = root
        self.sandbox = sandbox or layout.Sandbox(root / ".sandbox")
        self.file = root / "Pulumi.dev.yaml"
        self.env = {}
        # All that commands printed, for tests that look for secrets.
        self.transcript = ""
        root.mkdir()
        for name in ("Pulumi.yaml", "Pulumi.dev.yaml", "__main__.py", ".gitignore"):
            shutil.copy(CHECKOUT / name, root)
        for name in ("components", "stacks"):
            shutil.copytree(CHECKOUT / name, root / name)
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
