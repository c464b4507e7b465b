"""People's values: what `helm template` makes of them is what we make, and a typo does not pass in silence."""

import json
import random

import pytest
import yaml

from gpu_platform.charts import content, folders, rendering, store
from gpu_platform.cluster import helm_records
from gpu_platform.data import documents, idle, trees
from gpu_platform.desired import specs
from gpu_platform.diffs import objects
from gpu_platform.problems import errors
from gpu_platform.releases import changes, preparation
from gpu_platform.reviews import offline
from gpu_platform.settings import parsing, stack
from gpu_platform.tools import programs
from tests.support import configs, records

pytestmark = pytest.mark.tools
KUBERNETES = "1.34.3"
VENDORS = [
    ("certManager", "cert-manager", "v1.20.2"),
    ("gpuOperator", "gpu-operator", "v25.10.0"),
    ("gpuOperator", "gpu-operator", "v26.3.3"),
    ("gpuOperator", "gpu-operator", "v26.7.0"),
    ("nimOperator", "k8s-nim-operator", "3.1.2"),
    ("gateway", "gateway-helm", "v1.5.4"),
]
EVERYTHING = "kind: Values\napiVersion: v1\nmetadata: {name: {{ .Chart.Name }}}\nall: {{ toJson .Values }}\n"
PARENTS_OWN = """
base: &base {switch: no, mode: "on", 1: one, nothing: }
copy: *base
second: {replicaCount: 2, image: {tag: parent}, extra: {a: 1}}
"""


def package(folder, *, template=None):
    """Helm's own sample chart, with another as its subchart."""
    for place in ("sample", "sample/charts/child"):
        programs.run("helm", ["create", folder / place])
        if template:
            for file in (folder / place / "templates").rglob("*.*"):
                file.unlink()
            (folder / place / "templates/all.yaml").write_text(template)
    with (folder / "sample/Chart.yaml").open("a") as file:
        file.write("dependencies: [{name: child, version: 0.1.0, alias: second, condition: second.enabled}]\n")
    with (folder / "sample/values.yaml").open("a") as file:
        file.write(PARENTS_OWN)
    programs.run("helm", ["package", folder / "sample", "--destination", folder])
    return folder / "sample-0.1.0.tgz"


def prepared(archive, release, project):
    charts = store.Store(project, stack.Stack(charts={"folder": str(archive.parent)}), {})
    return preparation.prepare(release, charts.get(release.chart), KUBERNETES)


def plain_release(chart, values):
    wanted = specs.Chart(name=chart.name, version=chart.version)
    return specs.Release(name="r", namespace="n", chart=wanted, group=None, key="k", values=values, overrides=values)


def outcome(render):
    try:
        return objects.parse(render(), "n")
    except (errors.ToolError, yaml.YAMLError):
        return "does not render"


def assert_as_helm(archive, release, given, project):
    """`given` is the text of the user's values file, which goes over ours. Return whether it rendered."""
    (project / "ours.yaml").write_text(json.dumps(release.underlay))
    arguments = ["template", release.name, archive, f"--namespace={release.namespace}", "--skip-tests"]
    arguments += [f"--kube-version={KUBERNETES}", f"--values={project / 'ours.yaml'}", "--values=-"]
    theirs = outcome(lambda: programs.run("helm", arguments, stdin=given))
    made = prepared(archive, release, project)
    assert None not in [leaf for _, leaf in trees.leaves(made.values)], "the provider would drop it"
    setting = rendering.Setting(kubernetes=KUBERNETES)
    assert outcome(lambda: rendering.render(release, made.chart, made.values, setting)) == theirs, given
    return isinstance(theirs, dict)


def only(path, value):
    return {path[0]: only(path[1:], value)} if path else value


def variation(chance, defaults, count, leave=()):
    """Some of a chart's own keys, at any depth: kept, changed, emptied, null, or beside a null that is no key."""
    paths = [path for path in idle.settings(defaults) if path[-1] not in leave]
    layers = []
    for path in chance.sample(paths, count):
        value = trees.get(defaults, path)
        other = not value if isinstance(value, bool) else value + 1 if isinstance(value, int) else value
        above = path[: chance.randint(min(2, len(path)), len(path))]
        beside = (*path[:-1], "absent")
        choices = [(path, value), (path, other), (path, type(value)()), (path, None), (above, None), (beside, None)]
        place, new = chance.choices(choices, [3, 4, 1, 3, 1, 1 if len(path) > 2 or not leave else 0])[0]
        layers.append(only(place, new))
    return trees.merge(*layers)


@pytest.fixture(scope="module")
def transparent(tmp_path_factory):
    return package(tmp_path_factory.mktemp("transparent"), template=EVERYTHING)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return package(tmp_path_factory.mktemp("sample"))


@pytest.mark.parametrize(
    "given",
    [
        "base: {switch: null}",
        "copy: {switch: yes, mode: 'off', nothing: {a: null}}",
        "second: null",
        "second: {image: {tag: null, pullPolicy: null}, extra: null, service: null}",
        "absent: {deep: null}\nimage:\n",
    ],
)
def test_a_template_sees_the_values_that_helm_would_give_it(transparent, tmp_path, given):
    release = plain_release(content.read(transparent), documents.load(given))
    assert assert_as_helm(transparent, release, given, tmp_path)


def test_so_it_does_for_seeded_variations(transparent, tmp_path):
    chart, chance = content.read(transparent), random.Random(13)
    for _ in range(12):
        values = variation(chance, chart.all_defaults, 12)
        assert assert_as_helm(transparent, plain_release(chart, values), json.dumps(values), tmp_path)


def test_a_null_is_a_change_and_promotion_still_pins_the_vendors_chart(sample, tmp_path):
    chart = content.read(sample)
    with_null, without = (
        prepared(sample, plain_release(chart, {"image": image}), tmp_path) for image in ({"pullPolicy": None}, {})
    )
    assert with_null.values == without.values
    for deployed, other in ((with_null, without), (without, with_null)):
        record = records.record(values=deployed.values, description=changes.decide(deployed, None, {}).description)
        history = helm_records.History(record, record)
        assert [changes.decide(each, history, {}).action for each in (deployed, other)] == ["none", "upgrade"]
        assert changes.recorded_digest(record) == chart.digest


@pytest.mark.parametrize(
    ("given", "warned"),
    [
        ("replicaCont: 2", "replicaCont"),
        ("image: {tga: x}", "image.tga"),
        ("second: {service: {prot: 1}}", "second.service.prot"),
        ("autoscaling: {maxReplica: 2}", "autoscaling.maxReplica"),
        ("livenessProbe: {httpGet: {prot: web}}", "livenessProbe.httpGet.prot"),
        ("service: {tpye: null}", "service.tpye"),
        ("serviceAccount: {port: 80}", "serviceAccount.port"),
        ("autoscaling: {targetMemoryUtilizationPercentage: 80}", None),
        ("ingress: {annotations: {example.com/any: x}}", None),
        ("livenessProbe: {periodSeconds: 5, httpGet: {host: a}}", None),
        ("second: {enabled: true, podLabels: {any: x}}", None),
    ],
)
def test_a_typo_gets_a_warning_and_a_key_that_is_read_gets_none(sample, tmp_path, given, warned):
    made = prepared(sample, plain_release(content.read(sample), documents.load(given)), tmp_path)
    assert warned_of(made) == ([f"k.values.{warned}"] if warned else [])


def warned_of(made):
    return [*made.idle, *(note.key for note in made.notes)]


def planned(key, version, values):
    settings = {"cluster": {"context": "c"}, key: {"version": version, "values": values}}
    return configs.plan({}, settings).releases[0]


@pytest.mark.real
@pytest.mark.parametrize(("key", "name", "version"), VENDORS)
def test_a_vendors_values_file_pasted_whole(real_charts, tmp_path, key, name, version):
    archive = real_charts / f"{name}-{version}.tgz"
    text = content.read(archive).files["values.yaml"].decode().replace("---\n", "")
    pasted = "".join(f"      {line}\n" for line in text.splitlines())
    (file := tmp_path / "stack.yaml").write_text(f"config:\n  {key}:\n    version: {version}\n    values:\n{pasted}")
    found = offline.check(file, tmp_path, kubernetes="1.34")
    assert not [finding for finding in found if ".values" in finding.key]
    release = planned(key, version, parsing.read_raw(file)[key]["values"])
    assert not warned_of(prepared(archive, release, tmp_path))
    # Who looks after CRDs is the one thing that differs.
    ours = text.replace("upgradeCRD: true", "upgradeCRD: false")
    ours += "\ncrds: {enabled: true}\n" * (key == "certManager")
    assert assert_as_helm(archive, release, ours, tmp_path)


@pytest.mark.real
@pytest.mark.parametrize(("key", "name", "version"), VENDORS)
def test_seeded_variations_of_a_vendors_values(real_charts, tmp_path, key, name, version):
    archive, chance = real_charts / f"{name}-{version}.tgz", random.Random(version)
    defaults = {k: v for k, v in content.read(archive).all_defaults.items() if k != "crds"}
    rendered = 0
    for _ in range(25):
        values = variation(chance, defaults, 5, leave=("upgradeCRD", "cleanupCRD", "installCRDs"))
        rendered += assert_as_helm(archive, planned(key, version, values), json.dumps(values), tmp_path)
    assert rendered >= 10


@pytest.mark.real
@pytest.mark.parametrize(("key", "name", "version"), VENDORS)
def test_seeded_typos_in_a_vendors_keys(real_charts, tmp_path, key, name, version):
    archive, chance = real_charts / f"{name}-{version}.tgz", random.Random(version)
    defaults = content.read(archive).all_defaults
    places = {path[:depth] for path in idle.settings(defaults) for depth in range(1, len(path) + 1)}
    words = sorted(path for path in places if path[-1].isalpha() and len(path[-1]) > 3)
    for path in chance.sample(words, 25):
        at = chance.randrange(len(path[-1]))
        typo = (*path[:-1], path[-1][:at] + chance.choice([path[-1][at] * 2, "q"]) + path[-1][at + 1 :])
        values = only(typo, trees.get(defaults, path))
        made = prepared(archive, planned(key, version, values), tmp_path)
        named = any(said.startswith(f"{key}.values.{trees.spell(typo)}") for said in warned_of(made))
        assert named or not made.survey["rendered"], typo


@pytest.mark.real
def test_every_other_charts_own_values_change_nothing(real_charts, tmp_path):
    seen = 0
    for archive, chart in folders.charts_in(real_charts):
        text = chart.files.get("values.yaml", b"").decode()
        if chart.name not in {name for _, name, _ in VENDORS} and (values := documents.load(text)):
            values = planned("gateway", "v1.5.4", parsing.as_pulumi_sends(values)).overrides
            release = plain_release(chart, values)
            assert not warned_of(prepared(archive, release, tmp_path))
            seen += 1
            # These generate keys or passwords.
            if chart.name not in ("opentelemetry-operator", "helm-nvcf-nats", "kube-prometheus-stack"):
                assert_as_helm(archive, release, text, tmp_path)
    assert seen
