import pytest

from tests.support import api_servers, proxies, servers


@pytest.fixture
def server(tmp_path):
    with api_servers.running(tmp_path) as running:
        yield running


@pytest.fixture
def proxy():
    with servers.running(proxies.Proxy()) as running:
        yield running
