import pytest

from gpu_platform.files import archives
from gpu_platform.operations import backup_files
from gpu_platform.problems import errors


@pytest.fixture
def file(tmp_path):
    backup_files.write(tmp_path / "b.tgz", {"stack": "prod"}, {"values": "marker"}, lambda key: {"sealed": key[::-1]})
    return tmp_path / "b.tgz"


def read(file):
    return backup_files.read(file, lambda sealed: sealed["sealed"][::-1])


def test_a_round_trip_that_shows_nothing(file):
    manifest, content = read(file)
    assert (manifest["format"], manifest["stack"], content) == (1, "prod", {"values": "marker"})
    assert b"marker" not in b"".join(archives.read(file).values())


@pytest.mark.parametrize(
    ("old", "new", "words"), [(b"prod", b"test", "altered"), (b'"format": 1', b'"format": 2', "format 2")]
)
def test_another_manifest_is_refused(file, old, new, words):
    files = archives.below(archives.read(file), "backup/")
    file.write_bytes(archives.pack(files | {"manifest.json": files["manifest.json"].replace(old, new)}, "backup"))
    with pytest.raises(errors.PlatformError, match=words):
        read(file)
