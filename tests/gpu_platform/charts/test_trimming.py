import itertools

import pytest

from gpu_platform.charts import content, trimming


@pytest.mark.parametrize(
    ("template", "keys", "opaque"),
    [
        ("{{ .Values.a.b }} {{ $.Values.c }}", {"a", "c"}, False),
        ('{{ index .Values "a-b" "c" }} {{ hasKey $.Values "d" }}', {"a-b", "d"}, False),
        ('{{ dig "a" "b" false .Values.c }}', {"c"}, False),
        ('{{ dig "a" "b" false .Values }}', {"a"}, False),
        ("{{ toYaml .Values }}", set(), True),
        ("{{ $all := .Values }}{{ $all.a }}", set(), True),
    ],
)
def test_keys_need_no_default_to_be_read(template, keys, opaque):
    chart = content.Content({"Chart.yaml": b"{name: a, version: 1.0.0}", "templates/t.yaml": template.encode()})
    assert trimming.keys_read(chart) == (keys | {"global", "tags"}, opaque)


def test_overrides_and_keys_named_inside_values_stay():
    values = {"own": '{{ index .Values "quoted" }}', "quoted": 1, "other": 2, "override": 3}
    assert trimming.unread({"own"}, values, {"own", "quoted", "other"}) == {"other"}


def test_rendering_settles_it_despite_random_lines():
    counter = itertools.count()

    def render(values):
        return f"key: {next(counter)}\nread: {values.get('read')}"

    assert trimming.render_alike({"read": 1, "other": 2}, {"read": 1}, render)
    assert not trimming.render_alike({"read": 1, "other": 2}, {}, render)


@pytest.mark.parametrize(
    ("template", "sees_all"),
    [
        ("{{/* not .Values as a whole */}}{{ .Values.a }}", False),
        ('{{ include "parent.all" . }}', False),
        ('{{ include "child.all" . }}', True),
        ('{{ template "child.all" . }}', True),
        ('{{ include (print "child" ".all") . }}', True),
        ("{{ tpl .Values.a . }}", True),
        ("{{/* a */}}{{ toYaml .Values }}{{/* b */}}", True),
    ],
)
def test_a_subcharts_helper_sees_the_parents_values_only_if_the_parent_may_call_it(template, sees_all):
    files = {
        "Chart.yaml": b"{name: parent, version: 1.0.0}",
        "templates/t.yaml": template.encode(),
        "charts/child/Chart.yaml": b"{name: child, version: 1.0.0}",
        "charts/child/templates/_all.tpl": b'{{ define "child.all" }}{{ toYaml .Values }}{{ end }}',
    }
    assert trimming.keys_read(content.Content(files))[1]
    assert trimming._may_see_all(content.Content(files)) == sees_all
