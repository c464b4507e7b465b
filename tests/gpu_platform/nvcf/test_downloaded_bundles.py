import hashlib

import pytest

from gpu_platform.files import archives
from gpu_platform.nvcf import bundles
from tests.support import servers

ARCHIVE = archives.pack({"self-managed/helmfile.d/a.yaml": b"releases: []"}, "nvcf")


@pytest.mark.parametrize("digest", [hashlib.sha256(ARCHIVE).hexdigest(), None])
def test_a_damaged_copy_is_downloaded_again(tmp_path, monkeypatch, digest):
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    with servers.running(servers.ChartServer(), tmp_path) as server:
        server.files["/bundle"] = ARCHIVE
        url = f"https://{server.host}/bundle"
        bundles._download(url, digest, "nvcf").write_bytes(ARCHIVE[:-9])
        for _ in range(2):
            assert bundles._download(url, digest, "nvcf").read_bytes() == ARCHIVE
        assert len(server.requests) == 2
