import json
import shutil
import subprocess

import pytest

from gpu_platform import documents
from gpu_platform.tools import programs
from tests.support import sites

pytestmark = pytest.mark.tools
EXAMPLES = sites.CHECKOUT / "examples"


def errors_of(file, bundles, version, gpuctl, tmp_path):
    document = documents.read_mapping(file)
    for plane in filter(None, (document["config"].get(f"gpu-platform:{key}") for key in ("nvcf", "nvca"))):
        plane.update(bundle=str(bundles), version=version or plane["version"])
    (tmp_path / file.name).write_text(json.dumps(document))
    _, out, _ = gpuctl("check", "--config", tmp_path / file.name, "--kubernetes", "1.35", "--json")
    return [
        f["message"] for f in json.loads(out)["findings"] if f["severity"] == "error" or f["id"] == "split-endpoints"
    ]


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("stacks/*.yaml")), ids=lambda file: file.name)
def test_an_example_stack_passes(file, stand_in_bundles, gpuctl, tmp_path):
    assert not errors_of(file, stand_in_bundles, None, gpuctl, tmp_path)


@pytest.mark.real
@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("stacks/*.yaml")), ids=lambda file: file.name)
def test_an_example_stack_passes_on_the_real_bundle(file, real_bundles, gpuctl, tmp_path):
    assert not errors_of(file, real_bundles, "0.8.0", gpuctl, tmp_path)


def test_the_workflows_pass_actionlint(tmp_path):
    shutil.copytree(EXAMPLES / "workflows", tmp_path / ".github/workflows")
    (tmp_path / ".git").mkdir()
    done = subprocess.run(
        [programs.find("actionlint"), "-verbose"], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert "Found 0 errors in 3 files" in done.stderr, done.stdout
