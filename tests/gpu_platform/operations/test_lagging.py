import pytest

from gpu_platform.operations import _running


@pytest.mark.parametrize(
    ("own", "other", "is_behind"),
    [
        (["v26.3.3"], ["26.10.0"], True),
        (["26.3.3"], ["v26.3.3"], False),
        (["580.126.20"], ["595.91.07"], True),
        (["595.91.07"], ["595.100.01"], True),
        (["580"], ["580.126.20"], False),
        (["1.0.0-rc.1"], ["1.0.0"], True),
        (["535.1.1", "595.91.07"], ["595.91.07"], False),
        (["latest"], ["1.8.0"], False),
        (["1.8.0"], ["latest"], False),
        (["1.8.0"], ["sha256:99"], False),
        ([], ["1.8.0"], False),
    ],
)
def test_a_stack_lags_where_another_runs_a_newer_version(own, other, is_behind):
    found = _running.lagging({"own": {"item": own}, "other": {"item": other}, "without": {}})
    assert (found["own"], found["without"]) == ({"item": other[0]} if is_behind else {}, {})
