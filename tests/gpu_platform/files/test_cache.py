import concurrent.futures
import time

import pytest

from gpu_platform.files import cache


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path))


def test_an_interrupted_fill_leaves_nothing_behind(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.folder("tool", interrupted)
    assert not (tmp_path / "tool").exists()


def test_what_a_killed_fill_left_is_discarded(tmp_path):
    (tmp_path / "tool.partial/half").mkdir(parents=True)
    filled = cache.folder("tool", lambda folder: (folder / "whole").touch())
    assert [entry.name for entry in filled.iterdir()] == ["whole"]


def test_concurrent_callers_fill_once():
    fills = []

    def fill(folder):
        fills.append(folder)
        time.sleep(0.1)
        (folder / "whole").touch()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: (cache.folder("tool", fill) / "whole").exists(), range(4)))
    assert len(fills) == 1


def only_file(folder):
    (found,) = (path for path in folder.rglob("*") if path.is_file())
    return found


@pytest.mark.parametrize(
    "damage",
    [
        *(lambda _, text=text: text for text in (b"", b"{}", b"[]", b"null", b'{"a": 1}', b"\xff\0", b"[" * 10**5)),
        lambda data: data[:-1],
        lambda data: data.replace(b"[1]", b"[2]"),
    ],
)
def test_a_damaged_answer_is_worked_out_again_and_mended(tmp_path, damage):
    cache.remembered("a/b", lambda: {"a": [1]})
    entry = only_file(tmp_path)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.remembered("a/b", lambda: {"a": [3]}) == {"a": [3]}
    assert cache.remembered("a/b", pytest.fail) == {"a": [3]}


def test_an_answer_of_an_earlier_version_is_neither_believed_nor_spoiled(tmp_path):
    (tmp_path / "a.json").write_text('{"rendered": false}')
    assert cache.remembered("a", lambda: {"rendered": True}) == {"rendered": True}
    assert (tmp_path / "a.json").read_text() == '{"rendered": false}'


def test_a_file_in_a_folders_place_is_replaced(tmp_path):
    (tmp_path / "tool").touch()
    assert (cache.folder("tool", lambda folder: (folder / "whole").touch()) / "whole").exists()
