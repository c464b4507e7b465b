"""A stack that a release deployed opens with today's code. The engine, provider and API server are real."""

import base64
import json
import re
import shutil

import pytest

from gpu_platform._ledger import exports
from gpu_platform.cluster import kinds
from gpu_platform.data import trees
from gpu_platform.rollouts import driver_pods
from tests.compatibility import promises
from tests.support import servers, sites

pytestmark = [pytest.mark.tools, pytest.mark.timeout(1500)]
GPU = "gpu-operator/gpu-operator"
UNSEAL_KEYS = (kinds.SECRET, "openbao-server-unseal", "vault-system")
# Beyond the dev stack, so that the state holds secrets, NIM workloads and a rollout too.
SETTINGS = {
    "pullSecrets": [{"name": "pull", "login": {"host": "nvcr.io", "username": "u", "password": {"secretRef": "key"}}}],
    "gpuOperator.rollout.canary": 1,
    "nim": {
        "apiKey": {"secretRef": "key"},
        "caches": {"llama": {"image": "nvcr.io/nim/meta/llama:1.8", "size": "50Gi"}},
        "services": {"chat": {"image": "nvcr.io/nim/meta/llama:1.8", "cache": "llama", "replicas": 2}},
    },
}
# Wrong values of a release that are right today, by Helm release. Nothing else may cause a new revision.
CORRECTED = {"nvca-operator/nvca-operator": {"selfManaged.region"}}


def deploy(site):
    """Two updates and a backup, all by the release. Returns the first update's records, and the backup."""
    with site.as_released():
        site.set_secret("key", "marker-0f-a-key")
        site.configure(SETTINGS)
        site.up()
        first = site.records()
        site.configure({"gpuOperator.version": "v26.7.0"})
        site.up()
        return first, site.report("backup")["file"]


def changed_values(before, after):
    old, new = (dict(trees.leaves(record.values)) for record in (before, after))
    return {trees.spell(path) for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def opens_unchanged(site):
    records, pods, volumes, outputs = site.records(), site.pods(), site.volumes(), site.outputs()
    steps = json.loads(site.pulumi("preview", "--json", stdout_only=True))["steps"]
    others = {
        (step["op"], step["urn"].split("::")[2]) for step in steps if step["op"] not in ("same", "read", "update")
    }
    # It stands for the whole in Pulumi's state, and is nothing in the cluster.
    assert others <= {("create", "gpu-platform:index:GpuPlatform")}

    site.up()
    revised = {name: record for name, record in site.records().items() if record.revision != records[name].revision}
    changes = {name: changed_values(records[name], record) for name, record in revised.items()}
    assert {name: keys for name, keys in changes.items() if not (keys and keys <= CORRECTED.get(name, set()))} == {}
    spared = {
        name: uid for name, uid in pods.items() if name.partition("/")[0] not in {r.namespace for r in revised.values()}
    }
    assert spared.items() <= site.pods().items()
    assert site.volumes() == volumes
    assert promises.json_breaks(outputs, site.outputs()) == []


def history_rollback_and_backup_work(site, first, backup):
    before, after = site.both_reports("history")
    assert [update["number"] for update in after["updates"]] == [3, 2, 1]
    for old, new in zip(before["updates"], after["updates"], strict=True):
        assert old.items() <= new.items()

    # The release's sandbox gives this node no driver DaemonSet, for which today's rollout would wait.
    driver_pods.mark(site.cluster, "gpu-node-1", labels={"nvidia.com/gpu.deploy.driver": "pre-installed"})
    revisions = site.revisions()
    assert site.report("rollback", "--yes", "--no-backup")["to"] == 1
    assert site.upgraded_since(revisions) == {GPU}
    assert site.records()[GPU].manifest == first[GPU].manifest

    keys = site.cluster.get(*UNSEAL_KEYS)["data"]
    site.cluster.delete(*UNSEAL_KEYS)
    site.gpuctl("restore", backup, "--yes")
    assert site.cluster.get(*UNSEAL_KEYS)["data"] == keys


def with_the_old_program_and_with_the_new(site, tmp_path):
    first, backup = deploy(site)
    site.gpuctl("sandbox", "down", "--keep-data")
    # Each program meets the stack as the release left it.
    as_left = shutil.copytree(site.root, tmp_path / "as-left", symlinks=True, ignore=shutil.ignore_patterns("*.sock"))

    site.start_sandbox()
    assert promises.json_breaks(*site.both_reports("rebuild", "--dry-run")) == []
    opens_unchanged(site)
    history_rollback_and_backup_work(site, first, backup)

    site.gpuctl("sandbox", "down")
    shutil.rmtree(site.root)
    as_left.rename(site.root)
    site.start_sandbox()
    site.gpuctl("init", ".", "--force")
    assert (site.root / "stacks/program.py").read_bytes() == (sites.CHECKOUT / "stacks/program.py").read_bytes()
    assert site.ledger() is None
    opens_unchanged(site)
    assert site.ledger().releases.keys() == site.records().keys()
    assert site.ledger().facts == exports.read(site.outputs()).facts
    history_rollback_and_backup_work(site, first, backup)
    the_copy_is_dropped(site)


def the_copy_is_dropped(site):
    page = (sites.CHECKOUT / "docs/library.md").read_text()
    revisions, pods, outputs = site.revisions(), site.pods(), site.outputs()
    site.env["PULUMI_SKIP_CONFIRMATIONS"] = "true"
    output = site.run("bash", "-ec", re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[-1])
    assert not re.search(r"\d+ (created|deleted|replaced)", output)
    assert (site.revisions(), site.pods(), site.outputs()) == (revisions, pods, outputs)

    # A deletion loads the provider that the outputs name.
    state = json.loads(site.pulumi("stack", "export", "--show-secrets", stdout_only=True))
    stored = [trees.get(entry, "outputs.__provider") for entry in state["deployment"]["resources"]]
    providers = [json.loads(each["plaintext"]) if isinstance(each, dict) else each for each in stored if each]
    assert len(providers) > 10
    assert all(b"gpu_platform_components.steps." in base64.b64decode(each) for each in providers)


@pytest.mark.slow
def test_on_stand_ins(old_site, tmp_path):
    with_the_old_program_and_with_the_new(old_site, tmp_path)


@pytest.mark.slow
def test_outputs_that_a_failed_update_has_spoilt(old_site):
    site = old_site
    site.keep_only("certManager", "gpuOperator")
    site.configure({"gpuOperator.rollout.canary": 1})
    with site.as_released():
        site.up()
        site.configure({"certManager.timeout": 2, "certManager.version": "v1.21.1"})
        site.inject(slow_pods={"cert-manager/": 600})
        site.up("--continue-on-error", fails=True)
    site.inject()
    site.configure({"certManager.timeout": None, "gpuOperator.rollout": None})
    for program in ("the release's", "today's"):
        if program == "today's":
            site.gpuctl("init", ".", "--force")
        assert "[unknown-past]" in site.pulumi("preview", fails=True), program
        assert "[unknown-past]" in site.up(fails=True), program
    site.gpuctl("recover", "--yes")
    assert "rollout-unpaced" in {finding["id"] for finding in site.report("diff")["findings"]}
    # It cannot show that it made its namespaces.
    report = site.report("destroy", "--purge", "--yes", "--no-backup")
    assert "Namespace cert-manager" in report["kept"]


@pytest.mark.real
def test_on_the_real_stack(old_site, tmp_path, real_charts, real_bundles):
    # The first release reads a chart from a folder, and not from an archive that Helm packed.
    for archive in real_charts.glob("*.tgz"):
        servers.unpacked(archive, tmp_path / "charts")
    old_site.start_sandbox("--charts", tmp_path / "charts", "--bundle", real_bundles)
    old_site.use_real_bundle()
    with_the_old_program_and_with_the_new(old_site, tmp_path)
