"""A release's Python names, config keys, flags and JSON fields are still there."""

import importlib
import json
import sys

import pytest

from tests.compatibility import promises, releases
from tests.support import sites

TODAY = sites.CHECKOUT
# It has a finding, whose fields are then compared too.
STACK_FILE = """
config:
  gpu-platform:certManager: {version: v1.20.3}
"""


def test_python_names(released):
    assert promises.python_breaks(released, TODAY) == []


def test_import_paths(released):
    """Griffe reads what type checkers see. This is what Python finds."""
    files = [file.relative_to(released) for file in (released / "gpu_platform").rglob("[!_]*.py")]
    assert len(files) > 100
    for file in files:
        module = importlib.import_module(".".join(file.with_suffix("").parts))
        assert module is sys.modules[module.__spec__.name]
        assert getattr(sys.modules[".".join(file.parent.parts)], file.stem) is module


def test_config_keys(released):
    assert promises.config_breaks(promises.described(released)["schema"], promises.described(TODAY)["schema"]) == []


def test_commands_and_flags(released):
    assert promises.command_breaks(promises.described(released)["gpuctl"], promises.described(TODAY)["gpuctl"]) == []


@pytest.mark.tools
@pytest.mark.parametrize(("command", "listing"), [("releases", "releases"), ("check", "findings")])
def test_reports_that_need_no_cluster(released, tmp_path, command, listing):
    (file := tmp_path / "Pulumi.dev.yaml").write_text(STACK_FILE)
    gpuctl = ("-c", "from gpuctl import cli; cli.main()", command, "--config", file, "--json")
    before, after = (json.loads(releases.python(code, *gpuctl)) for code in (released, TODAY))
    assert before[listing]
    assert promises.json_breaks(before, after) == []
