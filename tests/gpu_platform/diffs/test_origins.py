"""Whose change it is, with the real Helm on two versions of a chart."""

import pytest

from gpu_platform.charts import content, rendering, store
from gpu_platform.cluster import helm_records
from gpu_platform.data import late
from gpu_platform.desired import specs
from gpu_platform.diffs import _lines, _origins, releases, reports
from gpu_platform.files import archives
from gpu_platform.releases import changes, preparation
from gpu_platform.tools import programs
from tests.support import records

SETTING, KEY = rendering.Setting(kubernetes="1.34.0"), late.Token("secret", "key")
TEMPLATE = b"""
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {size: "{{ .Values.size }}", mode: "{{ .Values.mode }}"}
{{- range $name, $text := .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data: {text: {{ quote $text }}, derived: {{ b32enc $text | quote }}}
{{- end }}
"""
DEFAULTS = {"1.0.0": b"{size: small, mode: old}", "2.0.0": b"{size: small, mode: new, extra: {vendors: hello}}"}


@pytest.fixture
def diff(tmp_path):
    def chart(version):
        described = b"{apiVersion: v2, name: c, version: %s}" % version.encode()
        archives.write({"Chart.yaml": described, "values.yaml": DEFAULTS[version], "templates/t.yaml": TEMPLATE}, tmp_path / version)  # fmt: skip
        programs.run("helm", ["package", tmp_path / version, "--destination", tmp_path])
        return store._keep(content.read(tmp_path / f"c-{version}.tgz"), tmp_path)

    def make(before, after, values, deployed=None, by_old_bundle=None):
        release = specs.Release(name="r", namespace="n", chart=specs.Chart(name="c", version=after), group=None, key="k", values={})  # fmt: skip
        manifest = rendering.render(release, chart(before), deployed or {}, SETTING)
        record = records.record(chart="c", version=before, values=deployed or {}, manifest=manifest)
        prepared = preparation.Prepared(release, chart(after), values, {})
        change = changes.decide(prepared, helm_records.History(record, record), {KEY: "marker-of-a-key"})
        return releases.of_change(change, SETTING, lambda name: None, None, by_old_bundle).diff

    return make


def both(diff):
    return [[line.strip() for line in side(diff)] for side in (_lines.own, _lines.vendors)]


@pytest.mark.tools
def test_the_users_edits_are_told_from_the_vendors_defaults(diff):
    own, vendors = both(diff("1.0.0", "2.0.0", {"size": "x" * 500, "extra": {"own": str(KEY)}}))
    assert own[:2] == ["~ ConfigMap settings", f"data.size: small -> {'x' * 500}"]
    assert own[2:] == ["+ ConfigMap own", "data:", "text: '[secret]'", "derived: '[secret]'"]
    assert vendors == ["~ ConfigMap settings", "data.mode: old -> new", "+ ConfigMap vendors"]


@pytest.mark.tools
def test_a_removed_setting_is_the_users_change_and_going_back_is_a_downgrade(diff):
    made = diff("2.0.0", "1.0.0", {}, deployed={"size": "large"})
    assert reports.headline(made).startswith("downgrade c 2.0.0 -> 1.0.0")
    assert both(made)[0] == ["~ ConfigMap settings", "data.size: large -> small"]


@pytest.mark.tools
def test_a_value_that_a_new_bundle_computes_is_the_vendors(diff):
    made = diff("1.0.0", "1.0.0", {"size": "b", "mode": "b"}, {"size": "a", "mode": "a"}, {"size": "b", "mode": "a"})
    assert both(made) == [["~ ConfigMap settings", f"data.{key}: a -> b"] for key in ("size", "mode")]


@pytest.mark.parametrize(
    ("deployed", "wanted", "by_old_bundle", "unedited"),
    [
        ({"a": 1}, {"a": 2, "b": {"c": 1}}, {"a": 2, "b": {"c": 1}}, {"a": 1}),
        ({"a": {"b": 1}}, {}, {}, {"a": {"b": 1}}),
        ({"a": 1, "b": 1}, {"a": 2, "c": 1}, {"a": 2, "b": 1}, {"a": 1, "c": 1}),
        ({"a": [1]}, {"a": {"b": 1}}, {"a": {"b": 1}}, {"a": [1]}),
    ],
)
def test_taking_the_users_edits_back(deployed, wanted, by_old_bundle, unedited):
    assert _origins.without_own_edits(deployed, wanted, by_old_bundle) == unedited
