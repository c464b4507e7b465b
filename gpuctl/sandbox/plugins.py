"""Pulumi's provider plugins, for the sandbox's own PULUMI_HOME.

The official ones are used where they can be downloaded. The fallbacks never reach the user's PULUMI_HOME.
"""

import os
import pathlib
import shlex
import shutil
import sys

from gpu_platform.files import cache, downloads
from gpu_platform.tools import programs

KUBERNETES = "4.25.0"
RANDOM = "4.21.4"
_PROVIDER_MODULE = "github.com/pulumi/pulumi-kubernetes/provider/v4"


def install() -> dict[str, pathlib.Path]:
    """Install the plugins, and return each one's folder in the cache by the name that Pulumi looks for."""
    getters = {f"resource-kubernetes-v{KUBERNETES}": _get_kubernetes, f"resource-random-v{RANDOM}": _get_random}
    return {name: cache.folder(f"plugins/{name}", get) for name, get in getters.items()}


def link_into(home: pathlib.Path) -> None:
    for name, cached in install().items():
        folder = home / "plugins" / name
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(cached, folder, copy_function=os.symlink)
    random = home / f"plugins/resource-random-v{RANDOM}/pulumi-resource-random"
    if not random.exists():
        module = "gpuctl.sandbox.standins.random_provider"
        random.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m {module} "$@"\n')
        random.chmod(0o700)


def _download(name: str, version: str, into: pathlib.Path) -> bool:
    # Pulumi retries for long where it has no route, so look first.
    if os.environ.get("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION") in ("true", "1") or not (
        downloads.reachable(f"https://github.com/pulumi/pulumi-{name}/releases/tag/v{version}")
    ):
        return False
    programs.report(f"Downloading Pulumi's {name} plugin {version}")
    with cache.scratch() as home:
        env = {**os.environ, "PULUMI_HOME": str(home), "PULUMI_SKIP_UPDATE_CHECK": "true"}
        programs.run("pulumi", ["plugin", "install", "resource", name, version], env=env, timeout=900)
        shutil.copytree(home / "plugins" / f"resource-{name}-v{version}", into, dirs_exist_ok=True)
    return True


def _get_random(into: pathlib.Path) -> None:
    if not _download("random", RANDOM, into):
        programs.report("Pulumi's random plugin cannot be downloaded here; the sandbox uses a stand-in for it.")


def _get_kubernetes(into: pathlib.Path) -> None:
    if _download("kubernetes", KUBERNETES, into):
        return
    programs.report(
        "Pulumi's Kubernetes plugin cannot be downloaded here, so it is built from its Go module.\n"
        "That takes about 4 minutes on 2 cores, once."
    )
    env = {
        **os.environ,
        "CGO_ENABLED": "0",
        "GOGC": "400",
        "GOFLAGS": "-mod=mod -modcacherw -buildvcs=false",
        "GOTOOLCHAIN": "local",
        "GOWORK": "off",
        # Kept until the build succeeds, so that an interrupted one resumes.
        "GOCACHE": str(cache.root() / "go/build"),
        "GOMODCACHE": str(cache.root() / "go/modules"),
    }
    env.pop("GOROOT", None)
    with cache.scratch() as scratch:
        source = shutil.copytree(pathlib.Path(__file__).with_name("provider_build"), scratch / "source")
        programs.report("  1/2 downloading the module")
        programs.run("go", ["mod", "download", _PROVIDER_MODULE], env=env, cwd=source, timeout=900)
        listing = ["list", "-m", "-f", "{{.Dir}}", _PROVIDER_MODULE]
        module = pathlib.Path(programs.run("go", listing, env=env, cwd=source, timeout=900).strip())
        # Our go.sum pins the module, and the module's own pins everything it imports.
        with (source / "go.sum").open("a") as sums:
            sums.write((module / "go.sum").read_text())
        programs.report("  2/2 compiling")
        flags = f"-ldflags=-s -w -X {_PROVIDER_MODULE}/pkg/version.Version=v{KUBERNETES}"
        output = into / "pulumi-resource-kubernetes"
        build = ["build", "-trimpath", "-gcflags=all=-dwarf=false", flags, "-o", str(output), "."]
        programs.run("go", build, env=env, cwd=source, timeout=2400)
    shutil.rmtree(cache.root() / "go", ignore_errors=True)
