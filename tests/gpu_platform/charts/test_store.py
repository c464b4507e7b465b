import os

import pytest

from gpu_platform.charts import content, store, trimming
from gpu_platform.data import late
from gpu_platform.desired import specs
from gpu_platform.files import archives
from gpu_platform.problems import errors
from gpu_platform.settings import parsing
from gpu_platform.tools import programs
from gpuctl.sandbox.standins import charts
from tests.support import servers

SCHEMES = ["https", "oci"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    with servers.running(servers.ChartServer(), tmp_path) as running:
        running.publish("gpu-operator", "v26.3.3")
        running.login = "$oauthtoken:pa:ss"
        yield running


def fetch(project, server, scheme, password="pa:ss", version="v26.3.3"):
    login = {"host": server.host, "username": "$oauthtoken", "password": {"secretRef": "key"}}
    kept = store.Store(project, parsing.parse({"logins": [login]}), {late.Token("secret", "key"): password})
    return kept.get(specs.Chart(name="gpu-operator", version=version, repository=f"{scheme}://{server.host}/charts"))


def unpacked_stand_in(folder):
    archives.write(charts.files("gpu-operator", "v26.3.3", charts.described()["gpu-operator"]), folder)
    return folder


def from_folder(project, version="v26.3.3"):
    kept = store.Store(project, parsing.parse({"charts": {"folder": "charts"}}), {})
    return kept.get(specs.Chart(name="gpu-operator", version=version))


@pytest.mark.tools
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_chart_is_downloaded_once_whatever_the_checkout_or_key(tmp_path, server, scheme):
    first = fetch(tmp_path / "a", server, scheme)
    server.requests.clear()
    second = fetch(tmp_path / "b", server, scheme, password="rotated")
    assert not server.requests
    assert first.relative_path == second.relative_path
    assert content.read(second.path).version == "v26.3.3"


@pytest.mark.tools
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_wrong_login_points_at_logins(tmp_path, server, scheme):
    with pytest.raises(errors.FetchError, match="`logins`") as failure:
        fetch(tmp_path, server, scheme, password="hunter2")
    assert "hunter2" not in str(failure.value)


@pytest.mark.tools
def test_a_missing_version_lists_the_others(tmp_path, server):
    with pytest.raises(errors.FetchError, match=r"it lists v26\.3\.3"):
        fetch(tmp_path, server, "https", version="v26.9.9")


@pytest.mark.tools
def test_an_altered_download_is_refused(tmp_path, server):
    server.files["/charts/gpu-operator-v26.3.3.tgz"] = servers.chart_archive("gpu-operator", "v26.7.0")
    with pytest.raises(errors.FetchError, match="digest"):
        fetch(tmp_path, server, "https")


def test_a_folders_path_follows_its_content_alone(tmp_path):
    chart = unpacked_stand_in(tmp_path / "charts/gpu-operator-v26.3.3")
    (chart / ".helmignore").write_text("*.swp\n")
    first = from_folder(tmp_path).relative_path
    os.utime(chart / "values.yaml", (0, 0))
    (chart / "templates/.edit.swp").touch()
    assert from_folder(tmp_path).relative_path == first
    chart.rename(tmp_path / "charts/renamed")
    assert from_folder(tmp_path).relative_path == first
    (tmp_path / "charts/renamed/templates/new.yaml").touch()
    assert from_folder(tmp_path).relative_path != first


def test_a_folders_version_is_checked(tmp_path):
    unpacked_stand_in(tmp_path / "charts/gpu-operator-v26.3.4")
    with pytest.raises(errors.FetchError, match=r"Chart\.yaml says gpu-operator v26\.3\.3"):
        from_folder(tmp_path, "v26.3.4")


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ({}, ["own", "sub"]),
        ({"nfd": {"enabled": False}}, ["own"]),
        ({"tags": {"t": False}}, ["own"]),
        ({"tags": {"t": False}, "nfd": {"enabled": True}}, ["own", "sub"]),
    ],
)
def test_crds_of_a_subchart_follow_its_switch(values, names):
    subchart = {"Chart.yaml": b"{name: sub, version: 1.0.0}", "crds/a.yaml": b"name: sub"}
    chart = content.Content(
        {
            "Chart.yaml": b"{name: a, version: 1.0.0, dependencies: [{name: sub, condition: nfd.enabled, tags: [t]}]}",
            "crds/a.yaml": b"name: own",
            "charts/sub-1.0.0.tgz": archives.pack(subchart, "sub"),
        }
    )
    assert [crd["name"] for crd in chart.crds(chart.switches({**values, "other": True}))] == names


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda _: b"", lambda _: archives.pack({"Chart.yaml": b""}, "gpu-operator")],
)
def test_a_damaged_archive_in_the_project_is_written_again(tmp_path, damage):
    unpacked_stand_in(tmp_path / "charts/gpu-operator-v26.3.3")
    path = from_folder(tmp_path).path
    whole, written = path.read_bytes(), path.stat().st_ino
    assert from_folder(tmp_path).path.stat().st_ino == written
    path.write_bytes(damage(whole))
    assert from_folder(tmp_path).path.read_bytes() == whole


@pytest.mark.tools
def test_a_damaged_download_is_fetched_again_or_named(tmp_path, server, monkeypatch):
    programs.find("helm")
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path / "cache"))
    first = fetch(tmp_path, server, "https")
    (cached,) = (tmp_path / "cache").rglob("chart.tgz")
    cached.write_bytes(cached.read_bytes()[:100])
    assert fetch(tmp_path, server, "https") == first
    cached.unlink()
    server.down = True
    with pytest.raises(errors.FetchError, match=f"The copy in {cached.parent} is damaged"):
        fetch(tmp_path, server, "https")


def test_a_damaged_archive_in_the_folder_is_named(tmp_path):
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/renamed.tgz").write_bytes(b"cut")
    with pytest.raises(errors.FetchError, match=r"cannot be read: renamed\.tgz"):
        from_folder(tmp_path)


def test_templates_that_cannot_be_listed_are_not_taken_for_none(tmp_path, monkeypatch):
    chart, scandir = unpacked_stand_in(tmp_path / "charts/gpu-operator-v26.3.3"), os.scandir

    def forbidden(path):
        if str(path).endswith("templates"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch, pytest.raises(errors.FetchError, match=f"Cannot read {chart}/templates"):  # noqa: PT012
        patch.setattr(os, "scandir", forbidden)
        from_folder(tmp_path)


@pytest.mark.parametrize("name", ["crds/a.yaml", "values.schema.json"])
def test_a_damaged_file_of_a_chart_is_named(name):
    chart = content.Content({"Chart.yaml": b"{name: a, version: 1.0.0}", name: b'{"cut'})
    with pytest.raises(errors.FetchError, match=f"The {name} of a 1.0.0 cannot be read"):
        list(chart.crds({})), trimming.keys_read(chart)
