import pytest

from gpu_platform.files import _http, downloads
from gpu_platform.problems import errors
from tests.support import servers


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
