import pytest

from gpu_platform.rollouts import cgpu_tables


@pytest.mark.parametrize(
    ("cgpu", "table", "value", "verdict"),
    [
        ("1.5.7", "driver", "575.57.08", "supported"),
        ("1.5.6", "driver", "535.161.07", "unsupported"),
        ("1.5.6", "driver", "470.161.03", "supported"),
        ("1.5.6", "driver", "470.182.3", "unknown"),
        ("1.5.20", "driver", "580.126.20", "unknown"),
        ("1.5.20", "driver", None, "unknown"),
        ("1.5.14", "driver", "535.161.07", "unknown"),
        ("1.5.19", "family", "ebmgn9t", "supported"),
        ("1.5.18", "family", "ebmgn9t", "unsupported"),
        ("1.5.20", "family", "ebmgn7", "unknown"),
        ("1.0.10", "toolkit", "1.17.8", "supported"),
        ("1.0.9", "toolkit", "1.11.0", "unsupported"),
        ("1.5.20", "toolkit", "1.18.0", "unknown"),
        ("1.5.9", "kernel", "5.15.0-91-generic", "supported"),
        ("1.5.7", "kernel", "5.10.134-16.al8.x86_64", "unknown"),
        ("0.8.13", "kernel", "5.0.0", "unsupported"),
        ("1.5.20", "kernel", "6.6.0", "unknown"),
    ],
)
def test_a_node_against_one_table(cgpu, table, value, verdict):
    assert cgpu_tables.judge(cgpu, {table: value})[table] == verdict
