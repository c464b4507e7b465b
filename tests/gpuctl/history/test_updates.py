import pytest

from gpuctl.history import updates


def entry(version, number=0, **fields):
    config = {
        "gpu-platform:gpuOperator": {"objectValue": {"version": version}, "secret": False},
        "gpu-platform:secrets": {"secret": True},
    }
    return {"version": number, "kind": "update", "result": "succeeded", "config": config, **fields}


def read(oldest_first, most=10_000):
    def page(number, size):
        size = min(size, most)
        return oldest_first[::-1][(number - 1) * size : number * size]

    return updates.read(page)


def test_file_backends_are_numbered_by_position_past_the_first_page():
    history = read([entry(f"v{n}") for n in range(1, 451)])
    assert [(u.number, u.config) for u in history] == [
        (n, {"gpuOperator": {"version": f"v{n}"}}) for n in range(1, 451)
    ]


@pytest.mark.parametrize("most", [10, 10_000])
def test_cloud_numbers_are_kept_however_short_its_pages(most):
    assert [u.number for u in read([entry("v1", n) for n in range(3, 40)], most)] == list(range(3, 40))


def test_edits_are_counted_from_the_last_good_update():
    history = read([entry("v1"), entry("v2", result="failed"), entry("v3", kind="refresh"), entry("v4")])
    assert [[(e.before, e.after) for e in edits] for _, edits in updates.with_edits(history)] == [
        [(None, "v1")],
        [("v1", "v2")],
        [],
        [("v1", "v4")],
    ]


def test_a_value_is_kept_once_across_pages_and_never_taken_for_an_equal_one():
    first, *_, same, number, boolean = read([*(entry("v1") for _ in range(250)), entry(1), entry(True)])
    assert first.config["gpuOperator"] is same.config["gpuOperator"]
    assert [type(update.config["gpuOperator"]["version"]) for update in (number, boolean)] == [int, bool]
