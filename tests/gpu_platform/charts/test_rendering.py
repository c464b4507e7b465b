"""A diff may take the survey's manifest in place of another run of Helm, where that gives the same."""

import pytest

from gpu_platform.charts import content, rendering, store
from gpu_platform.desired import specs

RELEASE = specs.Release(
    name="r", namespace="n", chart=specs.Chart(name="a", version="1.0.0"), group=None, key="k", values={}
)
SURVEY = rendering.Setting(kubernetes="1.34.3")
DIFF = rendering.Setting(kubernetes="1.34.3", api_versions=["example.com/v1"], upgrade=True, revision=7)


def chart_of(expression, project):
    template = f"kind: ConfigMap\napiVersion: v1\nmetadata: {{name: a}}\nseen: {{{{ {expression} }}}}\n"
    files = {"Chart.yaml": b"{apiVersion: v2, name: a, version: 1.0.0}", "templates/t.yaml": template.encode()}
    return store._keep(content.Content(files), project)


@pytest.mark.tools
def test_the_surveys_manifest_serves_once_and_only_for_the_same_values(tmp_path):
    chart = chart_of("randAlpha 20", tmp_path)
    surveyed = rendering.render(RELEASE, chart, {}, SURVEY)
    assert rendering.render(RELEASE, chart, {"other": 1}, DIFF) != surveyed
    assert rendering.render(RELEASE, chart, {}, DIFF) == surveyed
    assert rendering.render(RELEASE, chart, {}, DIFF) != surveyed


@pytest.mark.tools
@pytest.mark.parametrize(
    ("expression", "seen"),
    [
        (".Release.IsUpgrade", "true"),
        (".Release.Revision", "7"),
        ('.Capabilities.APIVersions.Has "example.com/v1"', "true"),
        ("tpl .Values.text .", "true"),
    ],
)
def test_a_chart_that_asks_about_the_update_is_rendered_again(tmp_path, expression, seen):
    chart = chart_of(expression, tmp_path)
    values = {"text": "{{ .Release.IsUpgrade }}"} if "tpl" in expression else {}
    rendering.render(RELEASE, chart, values, SURVEY)
    assert f"seen: {seen}\n" in rendering.render(RELEASE, chart, values, DIFF)


@pytest.mark.parametrize(
    ("text", "looks"),
    [
        (b'{{ lookup "v1" "Secret" .Release.Namespace "a" }}', True),
        (b'{{ (lookup\n  $version "Secret" "" "").items }}', True),
        (rb'{"text": "{{ lookup \"v1\" \"Secret\" \"\" \"\" }}"}', True),
        (b'{{ index . "Capabilities" }}', True),
        (b"{{ toYaml $.Release }}", True),
        (b"{{ .Release.Name }} {{ .Capabilities.KubeVersion.Minor }}", False),
        (b"allowedCapabilities: []  # Release notes describe the lookup of names", False),
    ],
)
def test_what_counts_as_a_look_at_the_cluster(text, looks):
    assert rendering._looks_around([text]) == looks
