import pytest

from gpu_platform.data import late
from gpu_platform.diffs import masking

NAMES = ["cassandra-system/cassandra", "nvcr.io/nvidia/cassandra:5"]


@pytest.mark.parametrize(
    ("secret", "log", "shown"),
    [
        ("q", "login with q failed: --key=q, query quota", "login with # failed: --key=#, query quota"),
        ("1", "v1.20.1 on node-1 took 12s with key '1'", "v1.20.1 on node-1 took 12s with key '#'"),
        ("zq", "header enE= rejected", "header # rejected"),
        ("secret", "the secret is in secrets", "the # is in secrets"),
        ("test", "latest: test-user", "latest: #-user"),
        ("s3cr3t", "users3cr3tS3CR3T", "user##"),
        ('pä"ss w', r'sent "pä\"ss w" and p%C3%A4%22ss+w', 'sent "#" and #'),
        ("cassandra", "cassandra-0: cqlsh -u cassandra -p cassandra", "cassandra-0: cqlsh -u cassandra -p #"),
        ("nvidia", "pulling nvcr.io/nvidia/x with password: nvidia", "pulling nvcr.io/nvidia/x with password: #"),
    ],
)
def test_a_log_loses_the_secret_and_nothing_else(secret, log, shown):
    secrets = masking.Secrets([secret], NAMES)
    assert secrets.scrub(log) == shown.replace("#", late.MASK)
    assert secrets.scrub(secrets.scrub(log)) == secrets.scrub(log)


@pytest.mark.parametrize(
    ("secret", "hidden", "shown"),
    [
        ("q", {"a": "q", "b": "--key=q", "c": "user-q", "d": "cQ=="}, {"e": "query", "image": "a.io/q:1"}),
        ("1", {"a": "1"}, {"replicas": 1, "version": "1.20.1"}),
        ("123", {"a": 123, "b": "123"}, {"port": 1234}),
        ("cassandra", {"password": "cassandra"}, {"name": "cassandra", "host": "cassandra.cassandra-system"}),
    ],
)
def test_an_object_hides_a_secret_of_any_length(secret, hidden, shown):
    marked = masking.Secrets([secret], NAMES).hide({"kind": "Thing", "spec": hidden | shown})
    assert masking.shown(marked)["spec"] == dict.fromkeys(hidden, late.MASK) | shown
