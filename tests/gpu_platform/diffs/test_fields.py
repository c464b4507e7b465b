import gzip
import random

import pytest

from gpu_platform.data import documents
from gpu_platform.diffs import crds, fields, masking, releases, reports
from tests.support import leaks


def compare(before, after):
    return [(field.path, field.before, field.after) for field in fields.compare(before, after)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"l": [{"name": "a", "v": 1}]}, {"l": [{"name": "new", "v": 0}, {"name": "a", "v": 2}]}, [("l[a].v", 1, 2), ("l[new]", None, {"v": 0})]),
        ({"l": [{"name": "a"}, {"name": "b"}]}, {"l": [{"name": "b"}, {"name": "a"}]}, [("l (order)", ["a", "b"], ["b", "a"])]),
        ({"args": ["a", "b"]}, {"args": ["c", "a", "b"]}, [("args[]", None, "c")]),
        ({"a.b/c": "1\n2\n3\n"}, {"a.b/c": "1\nx\n3\n"}, [('["a.b/c"] (line 2)', "2", "x")]),
        ({"a": None, "b": {}}, {"c": []}, []),
        ({"a": "old"}, {"a": masking.Hidden("new")}, [("a", "[secret]", "[secret]")]),
        ({"a": "same"}, {"a": masking.Hidden("same")}, []),
        ({"a": "old"}, {"a": masking.Volatile()}, []),
        (
            {"rules": [{"apiGroups": ["g"], "resources": ["a"], "verbs": ["get"]}]},
            {"rules": [{"apiGroups": ["g"], "resources": ["a", "b", "c"], "verbs": ["get"]}]},
            [("rules[b.g, c.g]", None, "get")],
        ),
    ],
)  # fmt: skip
def test_fields(before, after, expected):
    assert compare(before, after) == expected


def test_no_form_of_a_secret_survives_hiding():
    chance = random.Random(3)
    for _ in range(200):
        secret = "".join(chance.choices('abcXYZ019"\\$é', k=chance.randrange(12, 30)))
        form = chance.choice(leaks.forms(secret))
        holder = chance.choice(
            [f"a {form} b", f"1\n{form}\n3", [form, "x"], [{"name": "n", "value": form}], {"k": form}]
        )
        sides = [
            {"kind": "ConfigMap", "data": {"a": value}} for value in (holder, chance.choice(["x", "1\n2", [], None]))
        ]
        chance.shuffle(sides)
        changes = compare(*map(masking.Secrets([secret]).hide, sides))
        assert changes
        assert repr(form)[1:-1] not in repr(changes)


def test_a_value_cannot_break_out_of_markdown():
    changed = releases.Changed("ConfigMap a", (fields.Field("data.a", "x", "```\n# title"),))
    text = reports.markdown([releases.Diff(release="n/a", action="upgrade", chart="c", changed=(changed,))], [])
    assert [line for line in text.splitlines() if line.startswith(("`", "# "))] == ["````diff", "````"]


def test_the_real_crds_differ_as_recorded(reference):
    def crd(version):
        packed = (reference / f"crds/gpu-operator/{version}/clusterpolicies.yaml.gz").read_bytes()
        return documents.load_manifests(gzip.decompress(packed))[0]

    diff = crds.compare(crd("v26.3.3"), crd("v26.7.0"))
    assert diff.added == (
        "v1.spec.dcgmExporter.serviceMonitor.scrapeTimeout",
        "v1.spec.hostPaths.kubeletRootDir",
        "v1.spec.operator.metrics",
    )
    assert diff.narrowed == ("v1.spec.dcgmExporter.serviceMonitor.relabelings[].modulus: minimum 0",)
    assert not diff.removed
    assert crds.compare(crd("v26.7.0"), crd("v26.3.3")).removed == diff.added
