import contextlib
import random

import pytest

from gpu_platform.files import archives
from gpu_platform.problems import errors


def test_packing_ignores_order_and_round_trips(tmp_path):
    packed = archives.pack({"a": b"1", "b/c": b"2"}, "top")
    assert packed == archives.pack({"b/c": b"2", "a": b"1"}, "top")
    (tmp_path / "a.tgz").write_bytes(packed)
    assert archives.read(tmp_path / "a.tgz") == {"top/a": b"1", "top/b/c": b"2"}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        pytest.param(archives.pack({"x": b""}, "a/../.."), "leads outside", id="parent"),
        pytest.param(archives.pack({"x": b""}, "/top"), "leads outside", id="absolute"),
        pytest.param(archives.pack({"x": bytes(2000)}, "top"), "holds more than", id="large"),
        pytest.param(b"<html>", "Cannot read the archive", id="html"),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    (tmp_path / "a.tgz").write_bytes(content)
    with pytest.raises(errors.FetchError, match=reason):
        archives.read(tmp_path / "a.tgz")


def test_no_damage_passes_for_other_content(tmp_path):
    files = {name: random.Random(name).randbytes(300) for name in "abc"}
    packed = archives.pack(files, "top")
    flipped = (packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :] for at in range(10, len(packed), 7))
    for damaged in (*flipped, *(packed[:size] for size in range(0, len(packed), 50)), packed[:-1]):
        (tmp_path / "a.tgz").write_bytes(damaged)
        with contextlib.suppress(errors.FetchError):
            assert archives.below(archives.read(tmp_path / "a.tgz"), "top/") == files


def test_bytes_after_a_whole_archive_are_ignored_as_helm_does(tmp_path):
    (tmp_path / "a.tgz").write_bytes(archives.pack({"a": b"1"}, "top") + b"\r\n")
    assert archives.read(tmp_path / "a.tgz") == {"top/a": b"1"}
