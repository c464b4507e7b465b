"""A stack that meets a seeded series of changes and accidents, and what must hold after each."""

import base64
import contextlib
import json
import random
import re
import time

from gpu_platform.cluster import client, kinds
from gpu_platform.data import trees
from gpu_platform.settings import parsing
from tests.support import leaks

CERTS, GPU, NIM = "cert-manager/cert-manager", "gpu-operator/gpu-operator", "nim-operator/nim-operator"
BAO, CASSANDRA, NATS = "vault-system/openbao-server", "cassandra-system/cassandra", "nats-system/nats"
# By release, its config key and where a note goes in its values.
RELEASES = {
    CERTS: ("certManager", "webhook.note"),
    GPU: ("gpuOperator", "operator.note"),
    NIM: ("nimOperator", "operator.note"),
    BAO: ("nvcf.releases.openbao-server", "openbao.note"),
    CASSANDRA: ("nvcf.releases.cassandra", "cassandra.note"),
}
THEIRS = {
    kinds.CONFIG_MAP: {},
    kinds.SECRET: {},
    kinds.VOLUME_CLAIM: {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}},
}
# How often each is drawn.
ACTIONS = {
    **{"change": 3, "fail": 3, "kill": 3, "target": 2, "rollback": 3, "recover": 1, "purge": 1},
    **{"helm_by_hand": 2, "delete_by_hand": 2, "lose_state": 1, "import_old_state": 2},
}


class Model:
    def __init__(self, site, seed):
        self.site, self.random = site, random.Random(seed)
        self.log, self.secrets, self.states = [], [], []
        # The UIDs of other people's objects; and our volumes, keys and passwords, by name.
        self.theirs, self.treasures = {}, {}
        # The config of the last whole update, if something has happened since that a rollback should undo first.
        self.last_good, self.is_disturbed = None, False
        site.only_nvcf_dependencies(site.sandbox.bundles / "nvcf-1.1.1/deploy/stacks/self-managed")
        login = {"host": "nvcr.io", "username": "u", "password": {"secretRef": "key"}}
        site.configure({"pullSecrets": [{"name": "pull", "login": login}], "certManager.version": "v1.20.2"})
        site.configure({"gpuOperator": {"version": "v26.3.3", "driver": {"version": "580.126.20"}}})
        site.configure({"certManager.values.webhook.key": {"secretRef": "key"}})
        # By default it is the pull secret's login, and OpenBao keeps the one that it was installed with.
        site.set_secret("sidecar", "fixed-sidecar-key")
        site.configure({"nvcf.sidecarLogin": login | {"password": {"secretRef": "sidecar"}}})
        site.run("kubectl", "create", "namespace", "gpu-operator")
        self.rotate()

    def step(self):
        (action,) = self.random.choices(list(ACTIONS), list(ACTIONS.values()))
        self.log.append(action)
        self.add_theirs()
        getattr(self, action)()
        self.check()

    # What people do.

    def change(self):
        self.edit()
        self.converge()

    def fail(self):
        release = self.edit(self.pick())
        key, flags = RELEASES[release][0], self.random.choice([[], ["--continue-on-error"]])
        if release in (BAO, CASSANDRA):
            self.site.inject(failing_jobs=[f"{release}-{self.random.choice(['migrations', ''])}"])
        else:
            self.site.configure({f"{key}.timeout": 2})
            self.site.inject(slow_pods={f"{release.partition('/')[0]}/": 600})
        status, output = self.up(*flags)
        self.site.inject()
        self.site.configure({f"{key}.timeout": None})
        self.ended(status, output)

    def kill(self):
        self.edit()
        before, delay = self.site.ledger(), self.random.uniform(0, 4)
        with self.site.start_up() as run:
            has_begun = lambda: self.site.ledger() != before or run.poll() is not None  # noqa: E731
            client.wait(has_begun, seconds=120, failure=lambda: "the update never began")
            time.sleep(delay)
            if run.poll() is None:
                self.site.kill(run)
                self.log.append(f"  killed after {delay:.1f} seconds")
                self.is_disturbed = self.is_disturbed or self.site.ledger() != before
            else:
                self.ended(run.returncode, run.stdout.read())

    def target(self):
        self.edit()
        status, output = self.up(f"--target=**::{self.pick()}")
        self.ended(status or None, output)

    def rollback(self):
        expected = self.last_good if self.is_disturbed else None
        status, output = self.run("gpuctl", "rollback", "--yes", "--no-backup")
        if status == 0 and expected:
            assert self.declared() == self.declared(expected), output
        if "nothing to roll back" not in output:
            self.ended(status, output)

    def recover(self):
        self.mend()

    def purge(self):
        if self.random.random() < 0.7:
            self.site.configure({"nvcf.protect": False})
            self.converge()
        is_protected = self.last_good and trees.get(self.last_good, "nvcf.protect") is not False
        status, output = self.run("gpuctl", "destroy", "--purge", "--crds", "--yes", "--no-backup")
        if status == 0:
            assert not (is_protected and self.treasures), output
            assert not self.site.records()
            assert self.valuables() == {}, output
            self.treasures, self.is_disturbed = {}, True
        elif "are protected" not in output:
            self.ended(status, output)
        self.site.configure({"nvcf.protect": None})

    def helm_by_hand(self):
        deployed = [record for record in self.site.records().values() if record.status == "deployed"]
        if not (records := [record for record in deployed if record.id in (CERTS, GPU, NIM)]):
            return
        record = self.random.choice(records)
        chart = self.site.sandbox.charts / f"{record.chart}-{record.version}.tgz"
        commands = [["upgrade", record.name, chart, "--reuse-values", "--set=hotfix=1"], ["uninstall", record.name]]
        commands += [["rollback", record.name, record.revision]]
        status, _ = self.run("helm", *self.random.choice(commands), "-n", record.namespace)
        self.is_disturbed = self.is_disturbed or status == 0
        if status == 0 and self.last_good and record.id in self.declared(self.last_good):
            assert record.id in self.run("gpuctl", "drift")[1]

    def delete_by_hand(self):
        # With no state either, nothing would hold the passwords; that is what backups are for.
        deployed = [record for record in self.site.records().values() if record.status == "deployed"]
        if deployed and self.last_good:
            record = self.random.choice(deployed)
            self.run("kubectl", "delete", "secrets", "-n", record.namespace, "-l", f"owner=helm,name={record.name}")
            self.is_disturbed = True
            if record.id == CASSANDRA:
                self.converge()

    def lose_state(self):
        self.unlock()
        self.site.replace_state()
        self.last_good, self.states = None, []

    def import_old_state(self):
        if self.states:
            self.unlock()
            self.site.replace_state(self.random.choice(self.states))

    def edit(self, release=None):
        choice = "note" if release else self.random.choice(["note", "note", "version", "toggle", "secret"])
        if choice == "note":
            key, path = RELEASES[release := release or self.pick()]
            edits = {f"{key}.values.{path}": f"note-{len(self.log)}"}
        elif choice == "version":
            is_older = self.config["gpuOperator"]["version"] == "v26.3.3"
            edits = {"gpuOperator.version": "v26.7.0" if is_older else "v26.3.3"}
        elif choice == "toggle":
            edits = {"nimOperator": None if "nimOperator" in self.config else {"version": "3.0.2"}}
        else:
            edits = {}
            self.rotate()
        self.log.append(f"  {edits or 'a new secret'}")
        self.site.configure(edits)
        return release

    def rotate(self):
        self.secrets.append(f"marker-{self.random.getrandbits(64):x}")
        self.site.set_secret("key", self.secrets[-1])

    def add_theirs(self):
        kind, namespace = self.random.choice(list(THEIRS)), self.random.choice(list(RELEASES)).partition("/")[0]
        if trees.get(self.site.cluster.get(kinds.NAMESPACE, namespace), "status.phase") == "Active":
            body = {"metadata": {"name": (name := f"theirs-{len(self.log)}")}, **THEIRS[kind]}
            # A volume beside Cassandra's rightly stops an install with new passwords.
            if (kind, namespace) != (kinds.VOLUME_CLAIM, "cassandra-system"):
                made = self.site.cluster.call("POST", kind.path(namespace), body)
                self.theirs[kind, name, namespace] = made["metadata"]["uid"]

    def pick(self):
        return self.random.choice([release for release in RELEASES if release in self.declared()])

    # Following the advice that is printed.

    def ended(self, status, output):
        """After an update, which was whole and succeeded if the status is 0."""
        if status == 0:
            self.succeeded()
        elif "Refused" in output or "gpuctl recover" in output or "currently locked" in output:
            self.follow(output)
            self.converge()
        else:
            self.is_disturbed = True

    def converge(self):
        for _ in range(3):
            status, output = self.up()
            if status == 0:
                self.succeeded()
                return
            self.follow(output)
        raise AssertionError(f"the printed steps do not converge:\n{output}")

    def follow(self, output):
        assert "gpuctl recover" in output or "currently locked" in output, output
        self.mend()

    def mend(self):
        def recovered():
            status, output = self.run("gpuctl", "recover", "--yes")
            assert ("Done" in output) == (status == 0 and "nothing to recover" not in output), output
            return "is still running" not in output and (status, output)

        status, output = client.wait(recovered, seconds=60, failure=lambda: "a hook's Job does not end")
        if "waive the next preview's half-installed" in output:
            tokens = re.findall(r"`allow`: (half-installed\S+)", self.run("gpuctl", "diff")[1])
            self.site.configure({"allow": tokens})
        else:
            assert status == 0, output

    def unlock(self):
        self.run("pulumi", "cancel", "--yes")

    # What must hold.

    def succeeded(self):
        """Exit 0 means that the cluster matches the config."""
        config, records = self.config, self.site.records()
        assert {name: record.status for name, record in records.items()} == dict.fromkeys(self.declared(), "deployed")
        for release in records.keys() & RELEASES.keys():
            key, path = RELEASES[release]
            assert trees.get(records[release].values, path) == trees.get(config, f"{key}.values.{path}"), release
            assert trees.get(config, f"{key}.version") in (None, records[release].version)
            assert "hotfix" not in records[release].values
        assert records[CERTS].values["webhook"]["key"] == self.secrets[-1]
        pulls = list(self.site.cluster.items(kinds.SECRET, fieldSelector="metadata.name=pull"))
        assert {pull["metadata"]["namespace"] for pull in pulls} == {record.namespace for record in records.values()}
        for pull in pulls:
            login = json.loads(base64.b64decode(pull["data"][".dockerconfigjson"]))["auths"]["nvcr.io"]
            assert base64.b64decode(login["auth"]).decode() == f"u:{self.secrets[-1]}"
        self.site.configure({"allow": None})
        self.last_good, self.is_disturbed = config, False
        self.states.append(self.site.state())

    def check(self):
        for (kind, name, namespace), uid in self.theirs.items():
            metadata = trees.get(self.site.cluster.get(kind, name, namespace), "metadata", {})
            assert (metadata.get("uid"), metadata.get("deletionTimestamp")) == (uid, None), (
                f"{namespace}/{name} is gone"
            )
        found = self.valuables()
        # A release without its record has no passwords to compare.
        assert {
            name: found.get(name, was if name == "passwords" else None) for name, was in self.treasures.items()
        } == (self.treasures)
        self.treasures |= found
        assert not leaks.stored(self.site, [*self.secrets, *self.treasures.get("passwords", ())])

    def valuables(self):
        found = {}
        for claim in self.site.cluster.items(kinds.VOLUME_CLAIM):
            if not claim["metadata"]["name"].startswith("theirs-"):
                found[claim["metadata"]["name"]] = claim["metadata"]["uid"]
        for name, namespace in (("openbao-server-unseal", "vault-system"), ("nats-key", "nats-system")):
            if data := trees.get(self.site.cluster.get(kinds.SECRET, name, namespace), "data"):
                found[name] = data
        with contextlib.suppress(KeyError):
            if not (record := self.site.records()[CASSANDRA])._is_stub:
                values = record.values["cassandra"]
                found["passwords"] = (values["serviceRolePassword"], values["dbUser"]["password"])
        return found

    @property
    def config(self):
        return parsing.read_raw(self.site.file)

    def declared(self, config=None):
        """By release, its settings."""
        config = config or self.config
        settings = {release: trees.get(config, key, {}) for release, (key, _) in RELEASES.items()} | {NATS: {}}
        return {release: each for release, each in settings.items() if release != NIM or "nimOperator" in config}

    def up(self, *flags):
        return self.run("pulumi", "up", "--yes", "--skip-preview", "--non-interactive", *flags)

    def run(self, *command):
        with self.site.start(*map(str, command)) as run:
            output = run.communicate(timeout=300)[0]
        self.site.transcript += output
        self.log.append(f"  {' '.join(map(str, command))}: {run.returncode}")
        assert "Traceback" not in output, output
        return run.returncode, output
