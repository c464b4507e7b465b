"""With the real Helm, on a chart that hides its secret in awkward ways."""

import dataclasses

import pytest

from gpu_platform.charts import content, rendering, store
from gpu_platform.cluster import helm_records
from gpu_platform.data import late
from gpu_platform.desired import specs
from gpu_platform.diffs import releases, reports
from gpu_platform.files import archives
from gpu_platform.problems import errors
from gpu_platform.releases import changes, preparation
from tests.support import records

pytestmark = pytest.mark.tools
SETTING = rendering.Setting(kubernetes="1.34.0")
KEY, ADDRESS = late.Token("secret", "key"), late.GATEWAY_ADDRESS
TEMPLATE = b"""
{{ if .Values.fails }}{{ fail (printf "%s is not a key in 1 piece, nor is %s" .Values.key (b32enc .Values.key)) }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData: {generated: {{ randAlphaNum 20 }}, setting: "{{ .Values.quiet }}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: d}
spec:
  replicas: {{ required "replicas is required" .Values.replicas }}
  template:
    metadata:
      annotations: {checksum/all: {{ .Values.key | toString | sha256sum | quote }}, where: {{ .Values.host | toString | sha1sum | quote }}}
    spec:
      containers: [{name: c, args: ["--x={{ .Values.key }}", "{{ .Values.key | toString | upper | b32enc }}", "{{ .Values.host }}"]}]
"""
VALUES = {"replicas": 1, "key": str(KEY), "quiet": "one", "host": "a.example"}


@pytest.fixture
def diff(tmp_path):
    files = {"Chart.yaml": b"{apiVersion: v2, name: c, version: 1.0.0}", "templates/t.yaml": TEMPLATE}
    chart = store.Stored(content.Content(files), tmp_path)
    archives.write({chart.relative_path: archives.pack(files, "c")}, tmp_path)
    release = specs.Release(
        name="r", namespace="n", chart=specs.Chart(name="c", version="1.0.0"), group=None, key="k", values={}
    )

    def make(values, secret="marker-old", was="marker-old"):
        first = changes.decide(preparation.Prepared(release, chart, VALUES, {}), None, {KEY: was})
        deployed = late.fill(VALUES, first.known)
        manifest = rendering.render(release, chart, deployed, SETTING)
        record = records.record(description=first.description, chart="c", values=deployed, manifest=manifest)
        prepared = dataclasses.replace(first.prepared, values=VALUES | values)
        change = changes.decide(prepared, helm_records.History(record, record), {KEY: secret})
        return reports.text(releases.of_change(change, SETTING, lambda name: None).diff).splitlines()[1:]

    return make


def test_generated_keys_are_no_change(diff):
    assert diff({"replicas": 2}) == ["  ~ Deployment d", "      spec.replicas: 1 -> 2"]


def test_a_secrets_data_is_masked_leaf_by_leaf(diff):
    assert diff({"quiet": "two"}) == ["  ~ Secret s", "      stringData.setting: [secret] changes"]


def test_a_rotated_secret_shows_a_restart_and_nothing_made_from_it(diff):
    lines = diff({}, secret="marker-new")
    assert lines[:2] == ["  restarts: Deployment d", "  ~ Deployment d"]
    assert all(line.endswith(": [secret]") for line in lines[2:])


def test_a_secret_that_left_the_config_is_still_masked(diff):
    assert "marker" not in "".join(diff({"key": "plain"}))


def test_a_value_known_later_is_named_and_its_checksum_is_no_change(diff):
    assert diff({"host": str(ADDRESS)})[2:] == ["      pod.containers[c].args[2]: a.example -> [gateway address]"]


def test_a_template_error_is_a_finding(diff):
    with pytest.raises(errors.RefusedError, match=r"k\.values: .*replicas is required"):
        diff({"replicas": ""})


@pytest.mark.parametrize("secret", ["q", "zq", "zq7", "marker-old"])
def test_nothing_made_from_a_secret_shows_when_it_is_removed(diff, secret):
    lines = diff({"key": "plain", "replicas": 2, "host": "q.example"}, was=secret)
    removed = [line.partition(": ")[2] for line in lines if line.strip().startswith("- ")]
    assert removed == ["[secret]", "[secret]", "a.example"]
    assert "      spec.replicas: 1 -> 2" in lines


@pytest.mark.parametrize("secret", ["1", "a", "example"])
def test_a_secret_that_is_elsewhere_by_chance_hides_nothing_there(diff, secret):
    lines = diff({"replicas": 2, "host": "b.example"}, secret=secret, was=secret)
    assert {"      spec.replicas: 1 -> 2", "      pod.containers[c].args[2]: a.example -> b.example"} <= set(lines)
    assert late.MASK not in "".join(lines)


@pytest.mark.parametrize("secret", ["a", "1", "is", "not", "marker one", 'mar"ker\n'])
def test_a_charts_own_failure_keeps_its_words_and_loses_the_secret(diff, secret):
    with pytest.raises(errors.RefusedError) as refused:
        diff({"fails": True}, secret=secret)
    assert refused.value.findings[0].found.endswith(": [secret] is not a key in 1 piece, nor is [secret]")
