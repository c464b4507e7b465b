import pytest
from pulumi.runtime import rpc

from gpu_platform._ledger import exports, model

WHOLE = {
    "releases": {"n/r": {"chart": "c", "version": "1.0.0", "revision": 3.0, "status": "deployed"}},
    "memo": {"nvcf": {"version": "1.0.4"}},
    "controlPlane": {"version": "1.0.4", "upgrade": None, "domain": "d", "address": "a", "context": "c", "kubeconfig": None, "splitGaps": ["g"]},
    "clusterUid": "uid",
    "gatewayAddress": "a",
    "clusterId": "id",
}  # fmt: skip


def test_every_output_is_read():
    read = exports.read(WHOLE | {"ownOutput": 1})
    assert read.revisions == {"n/r": 3}
    assert read.facts.plane("nvcf").version == read.control_plane.version == "1.0.4"
    assert (read.control_plane.split_gaps, read.gateway_address, read.cluster_id) == (("g",), "a", "id")
    assert (read.other_cluster("uid"), read.other_cluster("new")) == (None, "uid")


@pytest.mark.parametrize(("field", "name"), [(name, each.alias) for name, each in exports.Outputs.model_fields.items()])
def test_an_unknown_output_is_not_absent_and_spoils_no_other(field, name):
    read = exports.read(WHOLE | {name: rpc.UNKNOWN})
    assert getattr(read, field) is exports.Unknown.MARK
    assert read == exports.read(WHOLE).but(**{field: exports.Unknown.MARK})


def test_a_new_stack_has_empty_facts_and_a_spoilt_one_has_none():
    assert exports.read({}).facts == model.Facts()
    assert exports.read({}).other_cluster("uid") is None
    assert exports.read({"memo": rpc.UNKNOWN}).facts is None
    assert exports.read({"memo": "[secret]"}).facts is None


def test_a_release_with_an_unknown_revision_is_listed_and_not_confirmed():
    read = exports.read({"releases": {"n/a": {"revision": rpc.UNKNOWN}, "n/b": {}, "n/c": None}})
    assert read.revisions == {"n/a": None, "n/b": None, "n/c": None}
    assert read.confirmed.keys() == {"n/b", "n/c"}
