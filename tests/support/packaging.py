"""The package as users get it, installed outside the checkout."""

import os
import pathlib
import shutil
import subprocess
import sys

from tests.support import sites

UV = pathlib.Path(sys.prefix, "uv/bin/uv")


def run(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(source):
    run(UV, "build", "--out-dir", source.parent / "dist", cwd=source)
    (wheel,) = (source.parent / "dist").glob("*.whl")
    return wheel


def as_git_url(source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", "--all", cwd=source)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", *identity, "commit", "-qm", "all", "--no-gpg-sign", cwd=source)
    return f"git+{source.as_uri()}"


def install(folder, package):
    """A new environment with the package in it, and no source to fall back on."""
    junk = shutil.ignore_patterns(".git", ".venv", ".sandbox", ".charts", ".backups", ".*_cache", "__pycache__", "dist")
    source = shutil.copytree(sites.CHECKOUT, folder / "source", ignore=junk)
    run(UV, "venv", "--python", sys.executable, folder / "env")
    locked = ["--constraint", source / "requirements.txt"]
    run(UV, "pip", "install", "--python", folder / "env", *locked, package(source), cwd=folder)
    shutil.rmtree(source)
    return folder / "env"
