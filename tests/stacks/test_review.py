"""The report and its fingerprint, with the real engine, provider and API server. The NIM Operator is simulated."""

import json
import re

import pytest

from gpu_platform.cluster import kinds
from gpu_platform.data import documents
from tests.support import sites

pytestmark = pytest.mark.tools
PAGE = (sites.CHECKOUT / "docs/review.md").read_text()
APPROVED, GPU, CHAT = "GPU_PLATFORM_APPROVED", "gpu-operator/gpu-operator", "NIMService nim-service/chat"
LAYOUT = "version: v1\nmig-configs:\n  all-disabled:\n    - devices: all\n      mig-enabled: false\n"
SERVICE = {
    "image": "nvcr.io/nim/meta/llama-3.2-1b-instruct:1.8",
    "env": {"LEVEL": "info", "HUB": {"secretRef": "hub"}},
    "spec": {"storage": {"emptyDir": {"sizeLimit": "30Gi"}}},
}


def summary(report):
    return {fact["label"]: fact["text"] for fact in report["summary"]}


def lines(report, part, subject):
    (found,) = (each["lines"] for each in report["sections"] if (each["part"], each["subject"]) == (part, subject))
    return [line.strip() for line in found]


def assert_all_forms_agree(site, report, status=0):
    for form in ("text", "markdown"):
        shown = site.gpuctl("diff", "--all", "--format", form, status=status, stdout_only=True)
        texts = [fact["text"] for fact in report["summary"]] + [report["fingerprint"] or "no fingerprint"]
        for section in report["sections"]:
            texts += [section["subject"], section["headline"], *section["lines"]]
        assert [text for text in texts if text not in shown] == []


def review_and_apply(site):
    site.keep_only("gpuOperator", "nimOperator")
    site.set_secret("ngc", "marker-of-an-ngc-key")
    site.set_secret("hub", "marker-of-a-hub-token")
    site.configure({"nim": {"apiKey": {"secretRef": "ngc"}, "services": {"chat": SERVICE}}})
    site.configure({"gpuOperator.rollout.canary": 1})
    (commands,) = (block for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) if APPROVED in block)
    assert "image nvcr.io/nvidia/gpu-operator:v26.3.3" in site.run("bash", "-ec", commands)

    # An edit by hand is drift, and a new timeout waits for the next change. An update leaves both alone.
    site.run(
        "kubectl", "patch", "nimservice/chat", "-n", "nim-service", "--type=merge", '--patch={"spec":{"replicas":3}}'
    )
    site.configure({"nimOperator.timeout": 777})
    assert site.report("diff")["sections"] == []

    good = site.file.read_bytes()
    site.configure({"nim.services.chat": SERVICE | {"image": "nvcr.io/nim/meta/llama-70b:1.9", "gpus": 16, "replicas": 40}})  # fmt: skip
    report = json.loads(site.run("sh", "-c", "gpuctl diff --json || true", stdout_only=True))
    assert all(words in summary(report)["NIM workloads"] for words in ("llama-70b", "GPUs 1 -> 16", "replicas 3 -> 40"))
    assert any("16" in finding["message"] and finding["key"].startswith("nim.") for finding in report["findings"])

    site.file.write_bytes(good)
    config = {"create": True, "name": "own-layouts", "default": "all-disabled", "data": {"config.yaml": LAYOUT}}
    site.configure({"gpuOperator.version": "v26.7.0", "gpuOperator.values.migManager.config": config})
    site.configure({"nim.services.chat.env.LEVEL": "debug", "nim.services.chat.env.HUB": None})
    site.configure({"consent": {"nodes": ["gpu-node-1"], "deleteEmptyDir": True}})
    report = site.report("diff")
    told = summary(report)
    assert (told["Upgrades"], told["Evicts"].count("nim-service/chat-")) == ("gpu-operator v26.3.3 -> v26.7.0", 3)
    assert "emptyDir" in told["Cannot be undone"]
    assert told["Restarts"].startswith(CHAT)
    assert told["Consents and waivers"] == "consent.nodes gpu-node-1; consent.deleteEmptyDir true"
    assert {"+ ConfigMap own-layouts", "mig-enabled: false"} <= set(lines(report, "yours", GPU))
    assert "image nvcr.io/nvidia/gpu-operator:v26.3.3 -> v26.7.0" in lines(report, "vendor", GPU)
    edits = {'- spec.env[HUB]: {"value": "[secret]"}', "spec.env[LEVEL].value: [secret] -> debug"}
    assert edits <= set(lines(report, "yours", CHAT))
    assert_all_forms_agree(site, report)

    rendered = {f"{each['kind']} {each['metadata']['name']}": each for each in documents.load_manifests(site.gpuctl("render", stdout_only=True))}  # fmt: skip
    assert rendered["ConfigMap own-layouts"]["data"]["config.yaml"] == LAYOUT
    assert rendered["Secret gpu-platform-ngc-api"]["stringData"] == {"NGC_API_KEY": "[secret]"}

    reviewed, revisions, ledger = site.file.read_bytes(), site.revisions(), site.ledger()
    site.env[APPROVED] = report["fingerprint"]
    site.configure({"nim.services.chat.replicas": 4, "consent.nodes": None})
    refusal = site.up(fails=True)
    assert f"{CHAT} changes in another way than was approved" in refusal
    assert "the node rollout of gpuOperator was approved to change, and no longer does" in refusal
    assert f"{GPU} changes in" not in refusal
    assert (site.revisions(), site.ledger()) == (revisions, ledger)

    site.file.write_bytes(reviewed)
    assert f"Fingerprint: {report['fingerprint']}" in site.up()
    assert site.upgraded_since(revisions) == {GPU}
    assert site.cluster.get(kinds.NIM_SERVICE, "chat", "nim-service")["spec"]["replicas"] == 1

    site.configure({"gpuOperator.version": "v26.3.3"})
    report = json.loads(site.run("sh", "-c", "gpuctl diff --json || true", stdout_only=True))
    assert summary(report)["Downgrades"] == "gpu-operator v26.7.0 -> v26.3.3"
    assert any(line.startswith("newer CRDs stay") for line in lines(report, "yours", GPU))
    assert "marker-" not in site.transcript


@pytest.mark.slow
def test_what_was_approved_is_what_is_applied(site):
    review_and_apply(site)


@pytest.mark.real
def test_the_same_on_the_real_charts(new_site, real_charts):
    review_and_apply(new_site("site", "--charts", real_charts))
