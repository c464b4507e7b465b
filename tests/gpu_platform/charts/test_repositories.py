"""What real repositories and registries do, against a loopback server that Helm filled."""

import base64
import json
import pathlib
import re

import pytest

from gpu_platform.charts import content, repositories
from gpu_platform.problems import errors
from gpu_platform.tools import programs
from tests.support import servers

pytestmark = pytest.mark.tools
NAME, VERSION, LOGIN = "gpu-operator", "v26.3.3", ("me", "pa:ss")
INDEX, ARCHIVE = "/charts/index.yaml", f"/charts/{NAME}-{VERSION}.tgz"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("HELM_REGISTRY_CONFIG", str(tmp_path / "helm.json"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    with servers.running(servers.ChartServer(), tmp_path) as running:
        running.publish(NAME, VERSION)
        yield running


def edit_index(server, pattern, replacement):
    edited, count = re.subn(pattern, replacement, server.files[INDEX].decode())
    assert count == 1
    server.files[INDEX] = edited.encode()


def download(server, folder, login=None, scheme="https", **options):
    repositories.download(f"{scheme}://{server.host}/charts", NAME, VERSION, login, folder / "got.tgz", **options)
    return content.read(folder / "got.tgz").version


def test_an_index_may_name_the_digests_algorithm(server, tmp_path):
    edit_index(server, "digest: ", "digest: sha256:")
    assert download(server, tmp_path) == VERSION
    server.files[ARCHIVE] = servers.chart_archive(NAME, "v26.7.0")
    with pytest.raises(errors.FetchError, match="digest"):
        download(server, tmp_path)


@pytest.mark.parametrize("tag", [f":{VERSION}", ""])
def test_an_index_may_list_an_oci_address(server, tmp_path, tag):
    server.login = ":".join(LOGIN)
    edit_index(server, f"{NAME}-{VERSION}.tgz", f"oci://{server.host}/charts/{NAME}{tag}")
    assert download(server, tmp_path, LOGIN) == VERSION
    assert ARCHIVE not in server.requests


@pytest.mark.parametrize("address", [f"https://HOST{ARCHIVE}", f"oci://HOST/charts/{NAME}:{VERSION}"])
def test_another_host_gets_its_own_login_and_never_the_repositorys(server, tmp_path, address):
    other = server.host.replace("127.0.0.1", "localhost")
    server.login = ":".join(LOGIN)
    edit_index(server, f"{NAME}-{VERSION}.tgz", address.replace("HOST", other))
    with pytest.raises(errors.FetchError, match=f"{other}.*`logins`"):
        download(server, tmp_path, LOGIN)
    assert download(server, tmp_path, LOGIN, other_logins={other: LOGIN}) == VERSION


def test_a_broken_entry_does_not_spoil_the_index(server, tmp_path):
    edit_index(server, f"  {NAME}:\n", f"  {NAME}:\n  - null\n  - name: {NAME}\n")
    assert download(server, tmp_path) == VERSION


def test_a_login_page_is_not_an_index(server, tmp_path):
    server.files[INDEX] = b"<html>Sign in</html>"
    with pytest.raises(errors.FetchError, match="is not a Helm index"):
        download(server, tmp_path)


def test_an_archive_that_an_object_store_labels_gzip_stays_packed(server, tmp_path):
    server.headers[ARCHIVE] = {"Content-Encoding": "gzip"}
    assert download(server, tmp_path) == VERSION


def test_a_registry_may_trade_the_login_for_a_token(server, tmp_path):
    server.login, server.tokens = ":".join(LOGIN), True
    assert download(server, tmp_path, LOGIN, "oci") == VERSION


@pytest.mark.parametrize("host", ["docker.io", "registry-1.docker.io"])
def test_a_docker_hub_login_is_filed_where_helm_looks(tmp_path, monkeypatch, host):
    """Helm is mocked here. The key is that of ServerAddressFromHostname in oras-go, which Helm calls."""
    seen = {}

    def helm(name, arguments):
        seen.update(json.loads(pathlib.Path(arguments[-1].removeprefix("--registry-config=")).read_text()))
        raise errors.ToolError("not run")

    monkeypatch.setattr(programs, "run", helm)
    with pytest.raises(errors.FetchError):
        repositories.download(f"oci://{host}/envoyproxy", "gateway-helm", "v1.5.4", LOGIN, tmp_path / "got.tgz")
    assert seen == {"auths": {"https://index.docker.io/v1/": {"auth": base64.b64encode(b"me:pa:ss").decode()}}}


def test_every_version_is_offered_with_our_login_or_helms(server, tmp_path):
    for version in ("v26.7.0", "26.9.0+build.1"):
        server.publish(NAME, version)
    server.hold(*(f"{server.host}/charts/{NAME}:{tag}" for tag in ("latest", "20261201", "sha256-0a.sig")))
    server.login, server.tokens = ":".join(LOGIN), True
    repository, expected = f"oci://{server.host}/charts", {VERSION, "v26.7.0", "26.9.0+build.1"}
    assert set(repositories.offered(repository, NAME, LOGIN)) == expected
    with pytest.raises(errors.FetchError, match="answered 401; add this host to `logins`"):
        repositories.offered(repository, NAME, None)

    server.files["/v2/"] = b"{}"
    # With an entry there, Helm keeps to the file and leaves the user's keychain alone.
    (tmp_path / "helm.json").write_text(json.dumps({"auths": {"other.invalid": {}}}))
    programs.run("helm", ["registry", "login", server.host, "--username=me", "--password-stdin"], stdin=LOGIN[1])
    assert set(repositories.offered(repository, NAME, None)) == expected
