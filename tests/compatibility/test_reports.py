"""Each command's JSON has the fields that a release's has, when both look at the same cluster."""

import json

import pytest

from gpu_platform.cluster import kinds
from tests.compatibility import promises

pytestmark = [pytest.mark.tools, pytest.mark.slow]
# They need no cluster, or NVCF, and are compared beside this file.
ELSEWHERE = {"releases", "check", "rebuild"}


def with_json(command, path=()):
    if any("--json" in parameter["names"] for parameter in command["parameters"]):
        yield " ".join(path)
    for name, inner in command["commands"].items():
        yield from with_json(inner, (*path, name))


def test_every_report(old_site):
    site, breaks = old_site, {}

    def compare(command, *arguments, filled=None, status=0):
        before, after = site.both_reports(*command.split(), *arguments, status=status)
        assert not filled or before[filled], f"an empty {filled} shows no field"
        breaks[command] = promises.json_breaks(before, after)

    site.keep_only("certManager")
    (chart,) = site.sandbox.charts.glob("cert-manager-v1.20.2*")
    site.run(
        "helm", "install", "cert-manager", chart, "-n", "cert-manager", "--create-namespace", "--set=crds.enabled=true"
    )
    with site.as_released():
        site.up(fails=True)  # the first release cannot adopt into a stack that has never had an update
    site.keep_only()
    compare("adopt", "--dry-run", filled="changes")

    with site.as_released():
        site.gpuctl("adopt", "--yes")
        site.gpuctl("sandbox", "add-nodes", "nvidia", "--count", 1)
        site.configure(
            {"gpuOperator": {"version": "v26.3.3", "driver": {"version": "580.126.20"}, "rollout": {"canary": 1}}}
        )
        site.up()
        site.configure({"certManager.version": "v1.20.3"})
        site.up()
        backup = site.report("backup")["file"]
        site.pulumi("stack", "init", "prod", "--no-select")
    (site.root / "Pulumi.prod.yaml").write_text(site.file.read_text().replace("v1.20.3", "v1.20.2"))
    # The release's simulator does not play NVIDIA's validator, without which no node is done today.
    for node in ("gpu-node-1", "nvidia-1"):
        placed = json.dumps({"spec": {"nodeName": node}})
        options = ["--image=validator", "--labels=app=nvidia-operator-validator", f"--overrides={placed}"]
        site.run("kubectl", "run", f"validator-{node}", "-n", "gpu-operator", *options)
    compare("verify", "--wait", 30, filled="checks")
    compare("promote", "--from", "dev", "--to", "prod", "--write-only", "--dry-run", filled="changes")
    compare("sandbox status")
    compare("status")
    compare("history", filled="updates")
    compare("outdated", filled="components")
    compare("images", filled="artifacts")
    compare("nodes", filled="nodes")
    compare("backup")
    compare("recover", "--dry-run")
    compare("destroy", "--dry-run", filled="releases")
    compare("rollback", "--dry-run", filled="changes")
    compare("upgrade", "certManager", "--to", "v1.21.1", "--dry-run", filled="steps")

    site.run("kubectl", "scale", "deployment/gpu-operator", "-n", "gpu-operator", "--replicas=3")
    compare("drift", filled="drift", status=1)
    site.cluster.delete(kinds.CLUSTER_POLICY, "cluster-policy")
    compare("restore", backup, "--dry-run", filled="steps")
    site.configure({"gpuOperator.version": "v26.7.0"})
    compare("diff", filled="releases")
    compare("update", "--release", "gpu-operator", "--dry-run", filled="releases")

    assert {command: lost for command, lost in breaks.items() if lost} == {}
    assert breaks.keys() | ELSEWHERE == set(with_json(promises.described(site.released)["gpuctl"]))
