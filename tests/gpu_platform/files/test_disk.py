"""A disk that is full or read-only is named, and no file is left half-written."""

import errno
import os
import random
import re
import subprocess
import sys
import types

import pytest

from gpu_platform.charts import content, store
from gpu_platform.files import archives, cache, downloads
from gpu_platform.operations import backup_files
from gpu_platform.problems import errors
from gpuctl import scaffold, transition
from tests.support import disks, servers

LARGE = random.Random(0).randbytes(50_000)
CHART = content.Content({"Chart.yaml": b"{name: a, version: 1.0.0}", "large": LARGE})


@pytest.fixture
def disk(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "Pulumi.dev.yaml").write_bytes(b"before")
    return tmp_path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def in_scratch(disk):
    with cache.scratch(disk) as scratch:
        (scratch / "file").write_bytes(LARGE)


def downloaded(disk):
    with servers.running(servers.ChartServer()) as server:
        server.files["/file"] = LARGE
        cache.folder("a", lambda into: downloads.save(f"http://{server.host}/file", into / "file"))


WRITES = {
    "Pulumi.dev.yaml": lambda disk: transition.replace_file(types.SimpleNamespace(file=disk / "Pulumi.dev.yaml"), b"before", LARGE),
    "backup.tgz": lambda disk: backup_files.write(disk / "backup.tgz", {}, {}, lambda key: {}),
    ".charts/a-": lambda disk: store._keep(CHART, disk),
    "cache/a.answer": lambda disk: cache.remembered("a", LARGE.hex),
    "cache/a.partial/large": lambda disk: cache.folder("a", lambda into: archives.write({"large": LARGE}, into)),
    "cache/a.partial/file": downloaded,
    ".gpu-platform-": in_scratch,
    "project/": lambda disk: scaffold.write(disk / "project", force=False),
}  # fmt: skip


@pytest.mark.parametrize("place", WRITES)
def test_a_full_disk(disk, place):
    before = files(disk)
    with pytest.raises(errors.PlatformError) as failure, disks.full(10):
        WRITES[place](disk)
    assert re.match(f"Cannot write {disk}/{place}.*: File too large. Free some space", str(failure.value))
    assert files(disk) == before


def test_a_read_only_project_needs_its_charts_and_nothing_more(disk, monkeypatch):
    def refuse(path, *arguments):
        raise OSError(errno.EROFS, "Read-only file system", path)

    kept = store._keep(CHART, disk)
    # File modes would not stop root.
    monkeypatch.setattr(os, "mkdir", refuse)
    assert store._keep(CHART, disk) == kept
    kept.path.unlink()
    with pytest.raises(errors.PlatformError, match=f"Cannot write {kept.path}: Read-only file system. Make that"):
        store._keep(CHART, disk)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", ["schema", "check --config Pulumi.dev.yaml --json"])
def test_a_report_that_does_not_fit_is_a_failure(disk, command):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [sys.executable, "-c", "from gpuctl import cli; cli.main()", *command.split()],
            cwd=disk,
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            timeout=60,
        )
    assert done.returncode == 1
    assert re.fullmatch(r"error: Cannot write the standard output: No space left on device\..*\n", done.stderr)
