import concurrent.futures
import time

import pytest

from gpu_platform import cache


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
