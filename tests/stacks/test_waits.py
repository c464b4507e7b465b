"""Waits explain themselves while the real engine is still at work."""

import queue
import re
import threading
import time

import pytest

from gpu_platform.cluster import kinds
from tests.support import leaks

pytestmark = pytest.mark.tools
PASSWORD = "marker-0f-a-passw0rd"
HOOK = """
{{- if .Values.migrate }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations: {helm.sh/hook: pre-install}
spec:
  # More tries than the sandbox gets through before the test ends the fault.
  backoffLimit: 10000
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "migrate:1"}]
{{- end }}
"""
CLAIM = """
{{- if .Values.claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ .Release.Name }}}
spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
"""


class Watched:
    """The output of a command that is still running."""

    def __init__(self, run):
        self.run, self.text, self._lines = run, "", queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.run.stdout:
            self._lines.put(line)
        self._lines.put("")

    def expect(self, *patterns):
        deadline = time.monotonic() + 120
        while missing := [pattern for pattern in patterns if not re.search(pattern, self.text)]:
            try:
                line = self._lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                line = ""
            assert line, f"{missing} never came:\n{self.text}"
            self.text += line
        assert self.run.poll() is None, self.text

    def finish(self, status=0):
        while line := self._lines.get(timeout=180):
            self.text += line
        assert self.run.wait(timeout=30) == status, self.text
        return self.text


def add_charts(site, **values_by_name):
    site.run("helm", "create", "agent")
    (site.root / "agent/templates/hook.yaml").write_text(HOOK)
    (site.root / "agent/templates/claim.yaml").write_text(CLAIM)
    site.run("helm", "package", "agent", "--destination", "charts")
    for name, values in values_by_name.items():
        chart = {"chart": "agent", "folder": "charts", "version": "0.1.0", "namespace": "tools"}
        site.configure({f"addons.{name}": chart | {"values": {"fullnameOverride": name, **values}}})


def test_each_release_says_what_holds_it_up_while_the_update_runs(site):
    site.keep_only()
    site.set_secret("password", PASSWORD)
    add_charts(
        site,
        slow={"image": {"repository": "large"}, "podAnnotations": {"login": {"secretRef": "password"}}},
        typo={"image": {"repository": "ngnix"}},
        picky={"nodeSelector": {"disk": "ssd"}},
        nameless={"serviceAccount": {"create": False, "name": "absent"}},
        stored={"claim": True},
        hooked={"migrate": True},
    )
    site.configure({"allow": ["storage-class:fast@0.1.0", "node-selector:disk=ssd@0.1.0"]})
    # Pulumi masks a secret of the config by itself, but not in this form.
    trouble = {"log_lines": {"tools/slow": f"login {PASSWORD.upper()} \x1b[2Jrefused"}, "crashing": ["large"]}
    site.inject(**trouble, slow_pods={"tools/slow": 600, "tools/hooked": 600}, unpullable=["ngnix"])

    with site.start_up("--parallel=16") as run:
        output = Watched(run)
        output.expect(
            r'Release tools/slow creating .*\(pulling\) for pod slow-\S+ of Deployment .* Pulling image "large:',
            r"Release tools/typo creating .*\(pull failed\) .*: ngnix:\S+ cannot be pulled .*not found",
            r"Release tools/picky creating .*\(unschedulable\) .*didn't match Pod's node affinity/selector",
            r'Release tools/nameless creating .*\(no pods\) .*serviceaccount "absent" not found',
            r'Release tools/stored creating .*\(volume pending\) .*Last event: storageclass.* "fast" not found',
            r"Release tools/hooked creating .*\(pulling\) for pod \S+ of hook Job tools/hooked-migrate",
        )
        site.run("kubectl", "create", "serviceaccount", "absent", "-n", "tools")
        site.run("kubectl", "label", "nodes", "--all", "disk=ssd")
        storage_class = {"metadata": {"name": "fast"}, "provisioner": "sandbox.invalid/volumes"}
        site.cluster.call("POST", kinds.STORAGE_CLASS.path(), storage_class)
        site.inject(**trouble, failing_jobs=["tools/hooked"])
        output.expect(
            r"\(crashing\) for pod slow-.*\(exit code 1\). Last log line: login \[secret\] refused",
            r"\(failed\) for pod hooked-migrate-.* Last log line: .* failed, as a fault rule says",
        )
        site.inject()
        live, _, diagnostics = output.finish().partition("Diagnostics:")

    # A reason that stays the same is told once. Only problems are repeated at the end.
    assert len(re.findall(r"tools/typo creating .*\(pull failed\)", live)) == 1
    assert "(crashing)" in diagnostics
    assert "(pulling)" not in diagnostics
    assert PASSWORD not in output.text.lower()
    assert not leaks.find(site, [PASSWORD])
    assert "Waiting (" not in site.up("--expect-no-changes")


@pytest.mark.real
def test_a_failed_upgrade_and_helms_rollback_on_the_real_chart(new_site, real_charts):
    site = new_site("site", "--charts", real_charts)
    site.keep_only("certManager")
    site.configure({"certManager.version": "v1.19.6"})
    site.up()
    site.configure({"certManager.version": "v1.20.2", "certManager.timeout": 15})
    site.inject(unpullable=["cert-manager-webhook"])

    with site.start_up() as run:
        output = Watched(run)
        output.expect(r"\(pull failed\) for pod cert-manager-webhook-.*:v1.20.2 cannot be pulled")
        # With the old pod still running, the rollback would have nothing to wait for.
        site.run("kubectl", "delete", "pods", "--selector=app=webhook", "--namespace=cert-manager", "--wait=false")
        output.expect(r"\(pull failed\) .*\(Helm is rolling back\): \S+:v1.19.6 cannot be pulled")
        site.inject()
        diagnostics = output.finish(status=255).partition("Diagnostics:")[2]

    assert ":v1.20.2 cannot be pulled" in diagnostics
    assert site.records()["cert-manager/cert-manager"].version == "v1.19.6"
