"""A program that is late, killed or out of room has said nothing of its input, and nothing is remembered of it."""

import dataclasses
import json
import subprocess

import pytest

from gpu_platform.charts import content, store
from gpu_platform.desired import specs
from gpu_platform.files import archives
from gpu_platform.nvcf import bundles, helmfile, unused_keys
from gpu_platform.problems import errors
from gpu_platform.releases import preparation
from gpu_platform.tools import programs

MIRROR = "mirror.invalid"
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "p"},
    "spec": {"containers": [{"image": "quay.io/a/b:1"}]},
}
TROUBLES = [
    pytest.param(subprocess.TimeoutExpired("helm", 300), "did not finish", id="late"),
    pytest.param(OSError(8, "Exec format error"), "did not start", id="damaged"),
    pytest.param((-9, ""), "signal 9", id="killed"),
    pytest.param((1, "Error: hunter2: write /tmp/a: no space left on device"), "/tmp/a: no space", id="full"),
]


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Says how each later run of a program ends: with an exception, or with a status and what it prints."""
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(programs, "find", lambda name: tmp_path / name)

    def ends(outcome):
        def run(command, **options):
            if isinstance(outcome, Exception):
                raise outcome
            return subprocess.CompletedProcess(command, outcome[0], outcome[1], outcome[1])

        monkeypatch.setattr(subprocess, "run", run)

    return ends


def prepare(project, mirror=None):
    chart = content.Content({"Chart.yaml": b"{name: a, version: 1.0.0}", "values.yaml": b"image: quay.io/a/b:1"})
    wanted = specs.Chart(name="a", version="1.0.0")
    release = specs.Release(name="r", namespace="n", chart=wanted, group=None, key="k", values={})
    return preparation.prepare(release, store.Stored(chart, project), "1.34.0", mirror)


@pytest.mark.parametrize(("trouble", "words"), TROUBLES)
def test_helm_in_trouble_stops_the_run_and_the_next_one_mirrors(tmp_path, program, trouble, words):
    program(trouble)
    with pytest.raises(errors.PlatformError, match=f"Cannot render n/r: .*{words}") as failure:
        prepare(tmp_path, MIRROR)
    assert not isinstance(failure.value, errors.ToolError)
    assert "hunter2" not in str(failure.value)
    program((0, json.dumps(POD)))
    assert prepare(tmp_path, MIRROR).values == {"image": f"{MIRROR}/a/b:1"}


@pytest.mark.parametrize(
    ("mirror", "expected"), [(None, ("unchecked", "warning")), (MIRROR, ("foreign-image", "error"))]
)
def test_a_chart_that_does_not_render_is_reported_and_tried_again(tmp_path, program, mirror, expected):
    program((1, "Error: for a reason that nobody foresaw"))
    failed = prepare(tmp_path, mirror)
    (finding,) = [*failed.notes, *preparation._unsurveyed([failed], failed.notes)]
    assert (finding.id, finding.severity) == expected
    assert not preparation._unsurveyed([failed], [dataclasses.replace(finding, id="render")])
    program((0, json.dumps(POD)))
    prepared = prepare(tmp_path, mirror)
    assert (prepared.survey["images"], prepared.notes) == (["quay.io/a/b:1"], ())
    program(AssertionError("an answer is remembered"))
    assert prepare(tmp_path, mirror).survey == prepared.survey


@pytest.mark.parametrize(("trouble", "words"), TROUBLES)
def test_helmfile_in_trouble_does_not_clear_a_misspelt_key(program, trouble, words):
    given = {"tpyo": 1}
    asked = given, bundles.Bundle("s", {"s/helmfile.d/a.yaml": b""}), helmfile.Inputs(environment=given), {"stages": []}
    program(trouble)
    with pytest.raises(errors.PlatformError, match=f"Cannot evaluate .*{words}"):
        unused_keys.find(*asked)
    program((0, ""))
    assert unused_keys.find(*asked) == [("tpyo",)]


def test_an_installed_program_that_lost_its_file_is_installed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr(programs, "install", lambda _, into: archives.write({"bin/helm": b"whole"}, into))
    programs._find.__wrapped__("helm").unlink()
    assert programs._find.__wrapped__("helm").read_bytes() == b"whole"
