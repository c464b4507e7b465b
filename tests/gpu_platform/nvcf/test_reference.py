"""`gpuctl releases` against recordings of what Helmfile hands to Helm, on NVIDIA's own bundles."""

import json
import re

import pytest

from gpu_platform.data import credentials, documents, trees
from tests.support import sites

pytestmark = pytest.mark.real
CASES = sorted((sites.CHECKOUT.parent / "shared/reference/nvcf").glob("*/[cr]*-*"))


def config_of(case, bundles):
    inputs = documents.read_mapping(case / "inputs.yaml")
    plane = {
        "bundle": str(bundles / f"nvcf-{case.parent.name}"),
        "environment": documents.read_mapping(case / "environment.yaml"),
    }
    if inputs["stack"] == "self-managed":
        return {"nvcf": plane}
    names = {"clusterName": inputs["env"]["CLUSTER_NAME"], "ncaId": inputs["env"]["NCA_ID"]}
    return {"nvca": plane | names | {"registration": inputs["registration"]}}


def comparable(values):
    """Without the secrets file's part, which we generate."""
    values = trees.merge(values)
    for parent, key in (
        ("openbao.migrations", "env"),
        ("api.accountBootstrap", "registryCredentials"),
        ("cassandra", "serviceRolePassword"),
        ("cassandra", "dbUser"),
    ):
        trees.get(values, parent, {}).pop(key, None)
    return json.dumps(values, sort_keys=True, indent=1)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_it_agrees(case, real_bundles, gpuctl, tmp_path):
    (tmp_path / "f.yaml").write_text(json.dumps({"config": config_of(case, real_bundles)}))
    status, out, err = gpuctl("releases", "--config", tmp_path / "f.yaml", "--json")
    expected = json.loads((case / "expected.json").read_text())
    if "error" in expected:
        setting = re.match(r"[\w.]+", expected["error"])[0]
        assert (status, setting in err) == (1, True), err
        return
    assert status == 0, err
    ours = json.loads(out)["releases"]
    assert [release["name"] for release in ours] == [release["name"] for release in expected["releases"]]
    for release, theirs in zip(ours, expected["releases"], strict=True):
        assert release["namespace"] == theirs["namespace"]
        assert release["chart"] == theirs["chart"].rpartition("/")[2]
        assert release["version"] == (theirs["version"] or release["version"])
        assert release["group"] == theirs["labels"].get("release-group")
        assert sorted(release["needs"]) == sorted(theirs["needs"])
        values = trees.merge(*(expected["common_values"][name] for name in theirs["common"]), theirs["values"])
        assert not list(credentials.inline(json.loads(comparable(values))))
        assert comparable(release["values"]) == comparable(values)
