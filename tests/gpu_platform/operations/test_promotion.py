import pytest

from gpu_platform.operations import promotion
from gpu_platform.problems import errors
from tests.support import records

STAMP = "gpu-platform chart=abc revision=1"
STAGING = {
    "cluster": {"context": "staging"},
    "certManager": {"version": "v1.21.1"},
    "gpuOperator": {"version": "v26.7.0", "values": {"a": 1}},
    "nimOperator": {"version": "3.1.2"},
    "nvcf": {"version": "1.1.1", "environment": {"global": {"domain": "staging"}}, "releases": {"api": {"version": "2.0.0", "values": {"a": 1}}}},
    "allow": ["x"],
    "consent": {"volumesBackedUp": "1.0.4"},
}  # fmt: skip
PROD = {
    "cluster": {"context": "prod"},
    "certManager": {"external": True},
    "gpuOperator": {"version": "v26.3.3", "driver": {"version": "570.1.1"}},
    "nvcf": {
        "version": "1.0.4",
        "environment": {"global": {"domain": "prod"}},
        "releases": {"sis": {"version": "1.0.0"}},
    },
    "chartDigests": {"gpu-operator@v26.3.3": "sha256:old", "other@1.0.0": "sha256:kept"},
}


def running(description=STAMP):
    driver = {"driver": {"enabled": True, "version": "580.1.1"}}
    return {
        "gpu-operator": records.record("gpu-operator", version="v26.7.0", values=driver, description=description),
        "nim-operator": records.record("nim-operator", chart="k8s-nim-operator", description=STAMP),
        "api": records.record("api", version="2.0.0", description=STAMP),
    }


def test_only_versions_and_digests_move():
    assert promotion.promoted(PROD, STAGING, running()) == PROD | {
        "gpuOperator": {"version": "v26.7.0", "driver": {"version": "580.1.1"}},
        "nvcf": {
            "version": "1.1.1",
            "environment": {"global": {"domain": "prod"}},
            "releases": {"api": {"version": "2.0.0"}},
        },
        "chartDigests": {"other@1.0.0": "sha256:kept", "gpu-operator@v26.7.0": "sha256:abc", "api@2.0.0": "sha256:abc"},
    }


def test_a_release_changed_by_hand_is_not_promoted():
    with pytest.raises(errors.PlatformError, match="last changed by something else than an update"):
        promotion.promoted(PROD, STAGING, running("Rollback to 1"))


@pytest.mark.parametrize(
    ("ours", "theirs", "version"),
    [
        ({"version": "570.1.1"}, {"version": "595.91.07"}, "595.91.07"),
        ({"version": "570", "usePrecompiled": True}, {"version": "595.91.07"}, "595"),
        ({"version": "570.1.1"}, {"version": "595", "usePrecompiled": True}, "570.1.1"),
        ({"version": "570.1.1"}, None, "570.1.1"),
    ],
)
def test_of_a_pool_only_the_drivers_version_moves(ours, theirs, version):
    def with_pools(config, **pools):
        return config | {"gpuOperator": config["gpuOperator"] | {"pools": pools}}

    own = {"nodeSelector": {"pool": "prod"}, "driver": ours}
    source = with_pools(STAGING, train={"driver": theirs, "mig": "all-1g.10gb"}, other={"driver": theirs})
    config = promotion.promoted(with_pools(PROD, train=own), source, running())
    assert config["gpuOperator"]["pools"] == {"train": own | {"driver": ours | {"version": version}}}
