"""Guards that go by the catalog's versions: paths, support, and settings that a chart is too old for."""

import dataclasses

import pytest

from gpu_platform import catalog
from gpu_platform.catalog import upgrade_paths
from gpu_platform.charts import folders
from gpu_platform.data import versions
from gpu_platform.guards import compatibility, paths
from tests.support import situations

ERROR, WARNING = "error", "warning"
CM, GPU, NIM, GATEWAY = (f"{key}.version" for key in ("certManager", "gpuOperator", "nimOperator", "gateway"))
PATH, MANUAL = "upgrade-path", "nvcf-manual-hop"


def findings(module, now):
    return [finding for guard in module.GUARDS for finding in guard(now)]


def verdicts(module, now):
    return {finding.id: finding.severity for finding in findings(module, now)}


def step(key, start, goal):
    return situations.of({key: goal}, {key: start})


def with_values(key, version, values):
    return situations.of({f"{key}.version": version, f"{key}.values": values})


@pytest.mark.parametrize(
    ("key", "start", "goal", "expected"),
    [
        ("nvcf.version", "0.8.0", "1.1.1", {PATH: ERROR, MANUAL: ERROR}),
        ("nvcf.version", "0.8.0", "1.0.1", {MANUAL: ERROR}),
        ("nvcf.version", "1.0.5", "1.1.1", {PATH: ERROR}),
        ("nvcf.version", "1.0.4-rc.1", "1.1.1", {PATH: ERROR}),
        ("nvcf.version", "1.1.1-rc.1", "1.1.1", {PATH: ERROR}),
        ("nvcf.version", "1.0.5", "1.1.0", {PATH: ERROR, "bad-version": ERROR}),
        ("nvcf.version", "1.0.5", "1.0.4", {"nvcf-downgrade": ERROR}),
        ("nvcf.version", "0.7.0", "0.8.0", {PATH: WARNING}),
        ("nvcf.version", "1.1.2", "1.1.3", {PATH: WARNING}),
        ("nvcf.version", "0.8.0", "0.8.0", {}),
        ("nvcf.version", "v1.0.4", "1.1.1", {}),
        ("nvca.version", "0.8.0", "1.1.1", {PATH: ERROR}),
        ("nvca.version", "1.0.5", "1.1.1", {PATH: ERROR}),
        (GPU, "v23.6.1", "v24.3.0", {PATH: ERROR}),
        (GPU, "v23.9.0", "v24.3.0", {}),
        (GPU, "v25.3.0-rc.1", "v26.3.3", {PATH: ERROR}),
        (GPU, "v1.10.1", "v22.9.2", {PATH: WARNING}),
        (GPU, "v27.3.0", "v28.3.0", {PATH: WARNING}),
        (GPU, "v27.3.0", "v27.3.1", {}),
        (CM, "v1.11.0", "v1.13.6", {PATH: ERROR}),
        (CM, "v1.12.0", "v1.13.6", {}),
        (CM, "v0.16.1", "v1.13.6", {PATH: WARNING}),
        (NIM, "0.9.0", "2.0.2", {PATH: ERROR}),
        (CM, "v1.19.0", "v1.19.1", {"leaving-bad-version": WARNING}),
        (CM, "v1.19.0", "v1.19.0", {}),
        (CM, "v1.19.1", "v1.19.6", {}),
    ],
)
def test_a_step(key, start, goal, expected):
    assert verdicts(paths, step(key, start, goal)) == expected


def test_an_unlisted_start_has_the_stops_ahead_of_it():
    assert upgrade_paths.steps("nvcf", "0.8.0", "1.1.1") == ["1.0.1", "1.0.4", "1.1.1"]


def test_a_deployed_plane_with_no_version_is_no_first_install():
    same = situations.of({}, {}, memo={})
    older = {
        name: dataclasses.replace(each, version="0.0.9")
        for name, each in same.before.items()
        if each.namespace == "nvcf"
    }
    (finding,) = findings(paths, dataclasses.replace(same, before=older))
    assert finding.token == "upgrade-path:nvcf:unknown..1.1.1"
    # A first install that failed halfway has no version either.
    assert not findings(paths, dataclasses.replace(same, before=dict(list(same.before.items())[-1:])))


@pytest.mark.parametrize(
    ("key", "ended", "supported"),
    [
        (CM, ["v1.12.0", "v1.19.6"], ["v1.20.0", "v1.22.0"]),
        (GPU, ["v23.9.0", "v25.10.1"], ["v26.3.0", "v26.7.3"]),
        (NIM, ["1.0.1"], ["2.0.0", "3.1.4"]),
        (GATEWAY, ["v1.4.6", "v1.8.6"], ["v1.5.4", "v1.9.0", "v1.10.0"]),
    ],
)
def test_the_end_of_support(key, ended, supported):
    found = {
        version: verdicts(compatibility, situations.of({key: version})).get("end-of-support")
        for version in ended + supported
    }
    assert found == dict.fromkeys(ended, WARNING) | dict.fromkeys(supported)


def test_each_envoy_gateway_that_we_advise_has_its_proxys_tag():
    lasts = {line.last for line in catalog.compatibility().operators["gateway"].lines.values()}
    assert lasts <= catalog.images().envoy.tags.keys()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            {"driver": {"version": "580.1.2"}, "gpuCluster": {"deployCR": False}, "clusterPolicy": {"deployCR": True}},
            {},
        ),
        ({"driver": {"version": "580.1.2"}, "gpuCluster": {"deployCR": True}}, {"gpuCluster": "setting-too-new"}),
        ({"driver": {"version": "580.1.2", "nvidiaDriverCRD": None}, "gpuCluster": None, "hostPaths": None}, {}),
        ({"driver": {"enabled": None, "version": None}}, {"driver.version": "driver-unpinned"}),
        ({"driver": {"version": 550}}, {"driver.version": "driver-unlisted"}),
        ({"driver": {"nvidiaDriverCRD": {"enabled": True, "deployDefaultCR": False}}}, {}),
    ],
)
def test_raw_values_of_the_gpu_operator(values, expected):
    found = findings(compatibility, with_values("gpuOperator", "v26.3.3", values))
    assert {finding.key.removeprefix("gpuOperator.values."): finding.id for finding in found} == expected


@pytest.mark.real
@pytest.mark.parametrize("key", ["certManager", "gpuOperator", "nimOperator", "gateway"])
def test_a_charts_values_pasted_whole_fit_it_and_the_older_charts(real_charts, key):
    charts = [chart for _, chart in folders.charts_in(real_charts) if chart.name == catalog.charts()[key].chart]
    assert charts
    for pasted in charts:
        for chart in (chart for chart in charts if versions.parse(chart.version) <= versions.parse(pasted.version)):
            now = with_values(key, chart.version, pasted.defaults)
            assert not list(compatibility.too_new_setting(now)), (chart.version, pasted.version)
        assert not list(compatibility.driver(with_values(key, pasted.version, pasted.defaults))), pasted.version
