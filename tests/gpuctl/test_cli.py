import os
import pty
import subprocess
import sys

import pytest

from tests.support import sites

GPUCTL = [sys.executable, "-c", "from gpuctl import cli; cli.main()"]


def test_init_writes_a_project_and_overwrites_nothing_of_the_users(gpuctl, tmp_path):
    assert gpuctl("init", tmp_path)[0] == 0
    assert (tmp_path / "components/steps/base.py").read_bytes() == (
        sites.CHECKOUT / "components/steps/base.py"
    ).read_bytes()
    subprocess.run(
        [tmp_path / ".venv/bin/python", "-c", "import stacks.program, pip"], cwd=tmp_path, check=True, timeout=60
    )
    for name in ("Pulumi.dev.yaml", "__main__.py"):
        (tmp_path / name).write_text("# mine\n")
    status, _, err = gpuctl("init", tmp_path)
    assert (status, "has its own __main__.py" in err) == (1, True)
    assert gpuctl("init", tmp_path, "--force")[0] == 0
    assert (tmp_path / "Pulumi.dev.yaml").read_text() == "# mine\n" != (tmp_path / "__main__.py").read_text()


@pytest.mark.parametrize(("typed", "offered"), [("gpuctl roll", ["rollback"]), ("gpuctl status --stack d", ["dev"])])
def test_shell_completion(typed, offered):
    env = {"_GPUCTL_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = subprocess.run(GPUCTL, env=os.environ | env, cwd=sites.CHECKOUT, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == offered


@pytest.mark.parametrize(("terminal", "no_color", "styled"), [(True, "", True), (True, "1", False), (False, "", False)])
def test_escape_codes_reach_only_a_terminal_that_wants_them(tmp_path, terminal, no_color, styled):
    (tmp_path / "f").write_text("config: {certManager: {version: v1.20.3}}")
    reader, writer = pty.openpty() if terminal else os.pipe()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([*GPUCTL, "releases", "--config", tmp_path / "f"], env=env, stdout=writer, check=True, timeout=60)
    printed = os.read(reader, 2**16)
    os.close(reader)
    os.close(writer)
    assert b"cert-manager" in printed
    assert (b"\x1b[" in printed) == styled
