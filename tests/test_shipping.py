"""The package as users get it, installed outside the checkout."""

import os
import pathlib
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import sites

pytestmark = [pytest.mark.tools, pytest.mark.slow]
UV = pathlib.Path(sys.prefix, "uv/bin/uv")


def run(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(source):
    run(UV, "build", "--wheel", cwd=source)
    (wheel,) = (source / "dist").glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"gpu_platform", "gpuctl"}
    return wheel


def as_git_url(source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", "--all", cwd=source)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-qm",
        "all",
        "--no-gpg-sign",
        cwd=source,
    )
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_init_makes_a_project_that_deploys(tmp_path, package):
    junk = shutil.ignore_patterns(".git", ".venv", ".sandbox", ".charts", ".backups", ".*_cache", "__pycache__", "dist")
    source = shutil.copytree(sites.CHECKOUT, tmp_path / "source", ignore=junk)
    run(UV, "venv", "--python", sys.executable, tmp_path / "env")
    locked = ["--constraint", source / "requirements.txt", "--compile-bytecode"]
    run(UV, "pip", "install", "--python", tmp_path / "env", *locked, package(source), cwd=tmp_path)
    shutil.rmtree(source)

    gpuctl, project = tmp_path / "env/bin/gpuctl", tmp_path / "a project"
    run(gpuctl, "init", project)
    assert "gpu-platform[cgpu,deployments] @ " in (project / "requirements.txt").read_text()
    try:
        run(gpuctl, "sandbox", "up", cwd=project)
        script = f'eval "$({gpuctl} sandbox env)"; pulumi up --yes --skip-preview; gpuctl verify --wait 30'
        assert "nvca-backend" in run("sh", "-ec", script, cwd=project)
    finally:
        run(gpuctl, "sandbox", "down", cwd=project)
