"""What is loaded when, each in a process of its own."""

import subprocess
import sys

from tests.support import sites


def loaded_by(module):
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    done = subprocess.run(command, cwd=sites.CHECKOUT, capture_output=True, text=True, timeout=60, check=True)
    return set(done.stdout.split())


def test_a_step_is_loaded_with_the_official_client():
    """A refresh runs steps side by side, and two threads that import the client together can fail."""
    assert "kubernetes.config" in loaded_by("components.steps.base")


def test_the_slow_imports_wait_until_the_steps_process_has_been_asked_for():
    assert not {"pydantic", "kubernetes", "pulumi_kubernetes"} & loaded_by("stacks.program")
