import json

FILE = """\
config:
  gpu-platform:certManager: {version: v1.20.3}
  gpu-platform:nimOperator: {version: "3.1.2", values: {token: {secretRef: key}}}
"""


def test_it_needs_no_cluster_stack_or_secret(tmp_path, gpuctl):
    (tmp_path / "f.yaml").write_text(FILE)
    status, out, _ = gpuctl("releases", "--config", tmp_path / "f.yaml", "--json")
    _, nim = json.loads(out)["releases"]
    assert status == 0
    assert nim.pop("values")["token"] == "[secret]"
    assert nim == {
        "name": "nim-operator",
        "namespace": "nim-operator",
        "chart": "k8s-nim-operator",
        "version": "3.1.2",
        "group": "operators",
        "needs": ["cert-manager/cert-manager"],
    }


def test_exit_statuses(tmp_path, gpuctl):
    (tmp_path / "f.yaml").write_text(FILE.replace("v1.20.3", "1.20"))
    status, out, err = gpuctl("releases", "--config", tmp_path / "f.yaml")
    assert (status, out) == (1, "")
    assert "certManager.version: found the number 1.2" in err
    assert gpuctl("releases", "--config", tmp_path / "absent.yaml")[0] == 1
    assert gpuctl("releases", "--nonsense")[0] == 2
