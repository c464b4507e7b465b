import hashlib
import io
import tarfile

import pytest

from gpu_platform.problems import errors
from gpu_platform.tools import programs
from tests.support import servers


@pytest.fixture
def package(monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        archive.addfile(tarfile.TarInfo("bin/tool"), io.BytesIO())
    with servers.running(servers.ChartServer()) as server:
        server.files["/channel/linux-64/tool-1-0.tar.bz2"] = packed.getvalue()
        monkeypatch.setenv("GPU_PLATFORM_CONDA_CHANNEL", f"http://{server.host}/channel")
        yield {"file": "tool-1-0.tar.bz2", "megabytes": 1, "sha256": hashlib.sha256(packed.getvalue()).hexdigest()}


@pytest.fixture
def look(tmp_path, monkeypatch):
    """Looks for helm on a platform with no pins, with one of this version on the PATH."""

    def look(version):
        (tmp_path / "helm").write_text(f"#!/bin/sh\necho {version}\n")
        (tmp_path / "helm").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr("platform.machine", lambda: "riscv64")
        return programs._find.__wrapped__("helm")

    return look


def test_a_pinned_package_is_unpacked_with_progress(tmp_path, package, capsys):
    programs.install([package], tmp_path)
    assert (tmp_path / "bin/tool").is_file()
    assert "Downloading tool-1-0" in capsys.readouterr().err


def test_a_wrong_checksum_unpacks_nothing(tmp_path, package):
    with pytest.raises(errors.ToolError, match="not the pinned"):
        programs.install([package | {"sha256": "0" * 64}], tmp_path)
    assert not (tmp_path / "bin").exists()


def test_a_suitable_program_on_the_path_is_used(tmp_path, look):
    assert look("v3.20.1+g1234") == tmp_path / "helm"


def test_a_platform_without_pins_is_told_what_to_install(look):
    with pytest.raises(errors.ToolError, match=r"Install helm \(version 3\.18 or newer"):
        look("v3.2.0")
