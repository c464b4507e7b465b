import os
import pty
import subprocess
import sys

import pytest

from tests.support import sites

GPUCTL = [sys.executable, "-c", "from gpuctl import cli; cli.main()"]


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
