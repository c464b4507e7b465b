import hashlib
import io
import re
import subprocess
import tarfile
import tempfile

import pytest

from gpu_platform.problems import errors
from gpu_platform.tools import _on_path, programs
from tests.support import configs, servers


@pytest.fixture
def package(monkeypatch):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        archive.addfile(tarfile.TarInfo("bin/tool"), io.BytesIO())
    with servers.running(servers.ChartServer()) as server:
        server.files["/channel/linux-64/tool-1-0.tar.bz2"] = packed.getvalue()
        monkeypatch.setenv("GPU_PLATFORM_CONDA_CHANNEL", f"http://{server.host}/channel")
        yield {"file": "tool-1-0.tar.bz2", "megabytes": 1, "sha256": hashlib.sha256(packed.getvalue()).hexdigest()}


@pytest.fixture
def look(tmp_path, monkeypatch):
    """Looks for helm on a platform with no pins, with one of this version on the PATH."""

    def look(version):
        (tmp_path / "helm").write_text(f"#!/bin/sh\necho {version}\n")
        (tmp_path / "helm").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr("platform.machine", lambda: "riscv64")
        return programs._find.__wrapped__("helm")

    return look


def test_a_pinned_package_is_unpacked_with_progress(tmp_path, package, capsys):
    programs.install([package], tmp_path)
    assert (tmp_path / "bin/tool").is_file()
    assert "Downloading tool-1-0" in capsys.readouterr().err


def test_a_wrong_checksum_unpacks_nothing(tmp_path, package):
    with pytest.raises(errors.ToolError, match="not the pinned"):
        programs.install([package | {"sha256": "0" * 64}], tmp_path)
    assert not (tmp_path / "bin").exists()


def test_a_suitable_program_on_the_path_is_used(tmp_path, look):
    assert look("v3.20.1+g1234") == tmp_path / "helm"


def test_a_platform_without_pins_is_told_what_to_install(look):
    with pytest.raises(errors.ToolError, match=r"Install helm \(version 3\.18 or newer"):
        look("v3.2.0")


LAPTOPS = {"darwin-arm64": "darwin-arm64", "darwin-x86_64": "darwin-(amd64|x64)", "linux-aarch64": "linux-arm64"}
# As their makers pack them.
RELEASES = {
    "pulumi": ["pulumi/pulumi", "pulumi/pulumi-language-python", "pulumi/pulumi-resource-pulumi-python"],
    "helm": ["{system}/helm", "{system}/LICENSE"],
    "helmfile": ["helmfile", "README.md"],
    "kubectl": [],
}


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("name", RELEASES)
@pytest.mark.parametrize("system", LAPTOPS)
def test_a_laptop_with_helm_4_gets_its_own_build_of_the_tested_version(system, name, tmp_path, monkeypatch):
    """The download is a stand-in with the real one's layout."""
    (pin,) = programs._PINS["packages"][system][name]
    version = re.search(r"\d+\.\d+\.\d+", programs._PINS["packages"]["linux-x86_64"][name][0]["file"])[0]
    assert version in pin["url"]
    assert re.search(LAPTOPS[system].replace("-", "[-_/]"), pin["url"])

    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for member in RELEASES[name]:
            folder = system.replace("x86_64", "amd64").replace("aarch64", "arm64")
            archive.add(script(tmp_path / "program", "echo ours"), member.format(system=folder))
    content = packed.getvalue() if RELEASES[name] else b"#!/bin/sh\necho ours\n"
    script(tmp_path / "bin/helm", "echo v4.2.0+g1")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("GPU_PLATFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(programs, "_system", lambda: system)
    with servers.running(servers.ChartServer()) as server:
        server.files[path := f"/{pin['url'].rpartition('/')[2]}"] = content
        monkeypatch.setitem(pin, "url", f"http://{server.host}{path}")
        with pytest.raises(errors.ToolError, match="not the pinned"):
            programs._find.__wrapped__(name)
        monkeypatch.setitem(pin, "sha256", hashlib.sha256(content).hexdigest())
        found = programs._find.__wrapped__(name)
    assert subprocess.run([found], capture_output=True, timeout=10).stdout == b"ours\n"
    assert len(list(found.parent.iterdir())) == (3 if name == "pulumi" else 1)


def test_helm_3_further_down_the_path_is_found_and_any_newer_kubectl_serves(tmp_path, monkeypatch):
    script(tmp_path / "a/helm", "echo v4.2.0")
    older, kubectl = script(tmp_path / "b/helm", "echo v3.20.0"), script(tmp_path / "a/kubectl", "echo Client Version: v1.39.0")  # fmt: skip
    monkeypatch.setenv("PATH", f"{tmp_path}/a:{tmp_path}/b")
    assert [programs._find.__wrapped__(name) for name in ("helm", "kubectl")] == [older, kubectl]


@pytest.mark.parametrize("manager", ["asdf", "mise"])
@pytest.mark.parametrize(("name", "version"), [("pulumi", "v3.277.0"), ("helmfile", "1.7.4")])
def test_the_program_behind_a_shim_is_used(manager, name, version, tmp_path, monkeypatch):
    """asdf's shims are scripts and mise's are links to it. Both need the user's environment."""
    real = script(tmp_path / "installs" / name, f"echo {version}")
    script(tmp_path / "installs/pulumi-language-python", "")
    command = script(tmp_path / "bin" / manager, '[ "$1" = which ] && echo "${INSTALLS:?}/$2"')
    shim = script(tmp_path / "shims" / name, f'exec asdf exec "{name}" "$@"')
    if manager == "mise":
        shim.unlink()
        shim.symlink_to(command)
    monkeypatch.setenv("INSTALLS", str(real.parent))
    monkeypatch.setenv("PATH", f"{tmp_path}/shims:{tmp_path}/bin")
    assert programs._find.__wrapped__(name) == real


def test_a_helmfile_that_needs_the_users_environment_is_passed_over(tmp_path, monkeypatch):
    script(tmp_path / "helmfile", 'test "$HOME" && echo 1.7.4')
    monkeypatch.setenv("PATH", str(tmp_path))
    assert _on_path.find("helmfile", programs._PINS["programs"]["helmfile"]) is None


def test_tools_env_leaves_a_users_own_programs_alone(gpuctl, tmp_path, monkeypatch):
    versions = {"helm": "v4.2.0", "kubectl": "v1.30.0", "pulumi": "v3.277.0", "pulumi-language-python": ""}
    for name, version in versions.items():
        script(tmp_path / name, f"echo {version}")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_find", programs._find.__wrapped__)
    assert gpuctl("tools", "env") == (0, 'export PATH="$PATH"\n', "")


@pytest.mark.tools
def test_helmfile_runs_nothing_from_the_temporary_folder(stand_in_bundles, tmp_path, monkeypatch):
    """That folder may be mounted noexec, so nothing in it has the right to run here."""
    run = programs.run

    def run_without_exec(name, arguments, **options):
        for path in (path for path in (tmp_path / "tmp").rglob("*") if path.is_file()):
            path.chmod(0o600)
        names.append(name)
        return run(name, arguments, **options)

    names = []
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(programs, "run", run_without_exec)
    plan = configs.plan({"nvcf.environment.global.domain": "noexec.example.com"}, configs.with_bundle(stand_in_bundles))
    assert (plan.parts["nvcf"].complete, "helmfile" in names) == (True, True)
