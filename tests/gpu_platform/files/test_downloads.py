import pytest

from gpu_platform.files import _http, downloads
from gpu_platform.problems import errors
from tests.support import api_servers, proxies, servers


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(_http, "RETRY", _http.RETRY.copy_with(backoff_factor=0))
    with servers.running(servers.ChartServer()) as running:
        running.files["/file"] = b"content"
        yield running


def test_a_busy_server_is_asked_again(server, tmp_path):
    server.busy = [429, 503]
    downloads.save(f"http://{server.host}/file", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"content"


@pytest.mark.parametrize(
    ("statuses", "requests", "message"),
    [([503] * 9, 5, "answered 503. Try again later"), ([404], 1, "answered 404. Check the address")],
)
def test_asking_again_has_an_end(server, tmp_path, statuses, requests, message):
    server.busy = list(statuses)
    with pytest.raises(errors.FetchError, match=message):
        downloads.save(f"http://{server.host}/file", tmp_path / "file")
    assert len(server.requests) == requests


def test_the_environments_proxy_is_used(server, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{server.host}")
    monkeypatch.setenv("no_proxy", "")
    downloads.save(f"http://{server.host}/file", tmp_path / "file")
    # Only a proxy is sent the whole address.
    assert server.requests == [f"http://{server.host}/file"]


def test_a_missing_ca_file_is_no_traceback(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing"))
    with pytest.raises(errors.FetchError, match="SSL_CERT_FILE"):
        downloads.save(f"http://{server.host}/file", tmp_path / "file")


@pytest.fixture
def far_file(tmp_path, monkeypatch):
    """The address of a file that only a proxy can reach, under a CA that has no key identifiers."""
    with api_servers.running(tmp_path) as server, servers.running(proxies.Proxy()) as proxy:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
        monkeypatch.setenv("no_proxy", "fd00::/8,::1,10.0.0.0/8,.svc")
        yield f"https://{api_servers.NAME}:{server.server_port}/file", proxy


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
def test_a_proxy_gets_its_login_and_ranges_in_no_proxy_do_no_harm(far_file, scheme, tmp_path, monkeypatch):
    url, proxy = far_file
    monkeypatch.setenv("https_proxy", proxy.url(scheme))
    downloads.save(url, tmp_path / "file")
    assert "/file" in (tmp_path / "file").read_text()
    assert proxy.tunnels == [f"{scheme.rstrip('5h')} {api_servers.NAME}"]


@pytest.mark.parametrize("scheme", ["http", "socks5", "ftp"])
def test_a_proxys_password_is_not_printed(far_file, scheme, tmp_path, monkeypatch):
    url, proxy = far_file
    monkeypatch.setenv("https_proxy", proxy.url(scheme, "wrong-marker"))
    with pytest.raises(errors.FetchError, match="HTTPS_PROXY") as raised:
        downloads.save(url, tmp_path / "file")
    assert "marker" not in str(raised.value)


def test_a_range_in_no_proxy_is_honoured(server, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{server.host}")
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    downloads.save(f"http://{server.host}/file", tmp_path / "file")
    assert server.requests == ["/file"]
