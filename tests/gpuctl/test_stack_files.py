"""Stack files as people save and type them."""

import json
import os

import pytest

from gpu_platform.settings import parsing
from gpu_platform.tools import programs
from tests.support import configs

CLEAN = """\
config:
  gpu-platform:certManager: {version: v1.20.3, replicas: 2}
  gpu-platform:nimOperator: {version: 3.1.2, replicas: 2, upgradeCRD: false}
"""
TRICKY = """\
config:
  certManager:
    version: v1.20.3
    values: &shared
      words: [yes, No, on, "true", true, ~, null, 1:30, 010, 0x1F, 0o17, 1_000, 1e3, 1.50, -0, "é  "]
      1: one
      text: |
        two lines
        # and no comment
  gpu-platform:nimOperator:
    version: "3.1.2"
    values: {<<: *shared, text: other}
"""


def releases(gpuctl, folder, content):
    (folder / "stack.yaml").write_bytes(content)
    return gpuctl("releases", "--config", folder / "stack.yaml", "--json")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), id="Notepad"),
        pytest.param(CLEAN.encode("utf-16"), id="PowerShell"),
        pytest.param(CLEAN.replace("v1.20.3", "1.20.3").replace("3.1.2", "v3.1.2").encode(), id="v or none"),
        pytest.param(CLEAN.replace(" 2", ' "2"').replace("false", '"false"').encode(), id="quoted"),
        pytest.param(CLEAN.replace("v1.20.3", '" v1.20.3 "').replace("\n", "  \n").encode(), id="spaces"),
        pytest.param(CLEAN.replace(": 2}", ": &n 2}").replace(": 2,", ": *n,").encode(), id="anchor"),
        pytest.param(f"{CLEAN}  gpu-platform:allow:\n  gpu-platform:consent:\n".encode(), id="empty sections"),
    ],
)
def test_the_result_is_the_clean_one(gpuctl, tmp_path, content):
    clean = releases(gpuctl, tmp_path, CLEAN.encode())
    assert clean[0] == 0
    assert releases(gpuctl, tmp_path, content) == clean


@pytest.mark.parametrize("word", ["true", "False", "no"])
def test_a_quoted_switch_in_nvidias_environment_is_refused(word):
    finding = configs.refusal({"nvcf.environment.addons.llm.enabled": word}, configs.PLATFORM)
    assert (finding.key, finding.allowed) == ("nvcf.environment.addons.llm.enabled", "true or false, with no quotes")


@pytest.mark.tools
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_we_read_what_pulumi_reads(tmp_path, encoding):
    (tmp_path / "Pulumi.yaml").write_text("name: gpu-platform\nruntime: python\n")
    env = os.environ | {
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
        "PULUMI_HOME": str(tmp_path / "home"),
        "PULUMI_CONFIG_PASSPHRASE": "a",
    }
    programs.run("pulumi", ["stack", "init", "s"], env=env, cwd=tmp_path)
    file = tmp_path / "Pulumi.s.yaml"
    file.write_bytes((file.read_text() + TRICKY).replace("\n", "\r\n").encode(encoding))
    ours = parsing.read_raw(file)
    theirs = json.loads(programs.run("pulumi", ["config", "--json"], env=env, cwd=tmp_path))
    assert ours == parsing.own_keys({key: entry["objectValue"] for key, entry in theirs.items()})


def test_an_empty_section_of_nvidias_environment_changes_nothing():
    plane = configs.PLATFORM["nvcf"] | {"environment": {"global": None, "cassandra": None}}
    assert configs.plan({}, configs.PLATFORM | {"nvcf": plane}).releases == configs.plan({}, configs.PLATFORM).releases
