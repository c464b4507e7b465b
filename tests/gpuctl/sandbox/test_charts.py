"""The sandbox's charts are what users get: archives that Helm made."""

import pytest

from gpu_platform.charts import content
from gpu_platform.files import archives
from gpu_platform.problems import errors
from gpuctl.sandbox.standins import charts
from tests.support import servers

pytestmark = pytest.mark.tools
# The flag of a gzip header with an extra field. Helm writes one, and Python never does.
EXTRA_FIELD = 4


def test_every_stand_in_is_packed_by_helm_and_can_be_read(tmp_path):
    charts.write(tmp_path / "charts")
    expected = {f"{name}-{version}.tgz" for name, each in charts.described().items() for version in each["versions"]}
    assert {path.name for path in (tmp_path / "charts").iterdir()} == expected
    for path in (tmp_path / "charts").iterdir():
        assert path.read_bytes()[3] & EXTRA_FIELD
        chart = content.read(path)
        assert path.name == f"{chart.name}-{chart.version}.tgz"


def test_given_charts_replace_their_stand_ins_as_archives(tmp_path):
    source = {"Chart.yaml": b"{apiVersion: v2, name: cert-manager, version: v1.20.9}", "notes.swp": b""}
    archives.write(source | {".helmignore": b"*.swp"}, tmp_path / "real/-a checkout")
    published = servers.chart_archive("gpu-operator", "v26.9.0")
    (tmp_path / "real/download.tgz").write_bytes(published)

    assert charts.write(tmp_path / "charts", tmp_path / "real") == ["cert-manager", "gpu-operator"]
    (packed,) = (tmp_path / "charts").glob("cert-manager-*")
    assert packed.read_bytes()[3] & EXTRA_FIELD
    assert set(content.read(packed).files) == {"Chart.yaml", ".helmignore"}
    assert [path.read_bytes() for path in (tmp_path / "charts").glob("gpu-operator-*")] == [published]


def test_a_chart_that_helm_cannot_package_is_named_and_nothing_is_lost(tmp_path):
    archives.write({"kept.tgz": b""}, tmp_path / "charts")
    metadata = b"{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0}]}"
    archives.write({"Chart.yaml": metadata}, tmp_path / "real/a")
    with pytest.raises(errors.PlatformError, match=r"real/a: .*missing.*sub.*helm dependency build"):
        charts.write(tmp_path / "charts", tmp_path / "real")
    assert (tmp_path / "charts/kept.tgz").exists()
