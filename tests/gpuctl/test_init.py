import importlib.metadata
import json
import re
import shutil
import subprocess
import types

import pytest

from gpu_platform.tools import programs
from tests.compatibility import releases
from tests.support import sites


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".venv" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_new_project_is_thin_and_nothing_of_the_users_is_overwritten(gpuctl, tmp_path):
    assert gpuctl("init", tmp_path)[0] == 0
    assert [name for name in files(tmp_path) if name.endswith(".py")] == ["__main__.py"]
    imports = "import pip; from gpu_platform_components import GpuPlatform"
    subprocess.run([tmp_path / ".venv/bin/python", "-Bc", imports], cwd=tmp_path, check=True, timeout=60)
    for name in ("Pulumi.dev.yaml", "__main__.py"):
        (tmp_path / name).write_text("# mine\n")
    before = files(tmp_path)
    for flags in ([], ["--force"], ["--thin"]):
        status, _, err = gpuctl("init", tmp_path, *flags)
        assert (status, "__main__.py is as it was" in err, files(tmp_path)) == (0, True, before)


@pytest.fixture
def older(tmp_path):
    """A project as the first release's `gpuctl init` wrote it."""
    code = releases.extract(releases.COMMITS[0], tmp_path / "code")
    releases.python(code, "-c", "from gpuctl import cli; cli.main()", "init", tmp_path / "project")
    return tmp_path / "project"


def test_an_older_projects_copy_is_renewed_or_dropped_only_on_request(gpuctl, older):
    stock, mine = (older / "__main__.py").read_text(), "from components import target  # mine\n"
    (older / "__main__.py").write_text(mine)
    before = files(older)
    for flags, words in (([], "--thin to drop"), (["--thin"], "imports `components` or `stacks`")):
        status, _, err = gpuctl("init", older, *flags)
        assert (status, words in err, files(older)) == (1, True, before)
    assert gpuctl("init", older, "--thin", "--force")[0] == 2

    assert gpuctl("init", older, "--force")[0] == 0
    assert (older / "__main__.py").read_text() == mine
    for name in ("components/platform.py", "components/steps/base.py", "stacks/program.py"):
        assert (older / name).read_bytes() == (sites.CHECKOUT / name).read_bytes()

    (older / "__main__.py").write_text(stock)
    program = {name: data for name, data in files(older).items() if name.endswith(".py")}
    assert gpuctl("init", older, "--thin")[0] == 0
    (aside,) = (older / ".backups").iterdir()
    assert files(aside) == program
    assert "GpuPlatform.from_config()" in (older / "__main__.py").read_text()
    assert list(files(older / "components")) == ["__init__.py"]


def test_a_checkout_keeps_its_source(gpuctl, older):
    (older / "gpu_platform").mkdir()
    status, _, err = gpuctl("init", older, "--thin")
    assert (status, "is a checkout" in err, (older / "stacks").is_dir()) == (1, True, True)


@pytest.fixture
def installed_from(monkeypatch):
    def pretend(origin):
        ours = importlib.metadata.distribution("gpu-platform")
        files = {name: ours.read_text(name) for name in ("METADATA", "entry_points.txt")}
        files["direct_url.json"] = origin and json.dumps(origin)
        fake = types.SimpleNamespace(version=ours.version, read_text=files.get)
        monkeypatch.setattr(importlib.metadata, "distribution", lambda name: fake)

    return pretend


GIT = {"url": "https://git.example.com/gpu-platform", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "flags", "line"),
    [
        (GIT, [], "gpu-platform[cgpu,deployments] @ git+https://git.example.com/gpu-platform@abc"),
        (None, [], "gpu-platform[cgpu,deployments]==0.1.0"),
        (GIT, ["--ci", "github"], "./vendor/gpu_platform-0.1.0+g"),
        ({"url": "file:///home/ada/gpu_platform-0.1.0-py3-none-any.whl"}, [], "./vendor/gpu_platform-0.1.0+g"),
    ],
)
def test_the_requirements_are_pinned_and_name_nothing_on_this_machine(gpuctl, tmp_path, installed_from, origin, flags, line):  # fmt: skip
    installed_from(origin)
    assert gpuctl("init", tmp_path, *flags)[0] == 0
    package, *pins = (each for each in (tmp_path / "requirements.txt").read_text().splitlines() if each[0] != "#")
    assert (package.startswith(line), all("==" in pin for pin in pins)) == (True, True)
    assert {"pulumi-kubernetes==4.25.0", "pulumi-pulumiservice==1.5.0"} <= set(pins)
    assert (tmp_path / "vendor").exists() == ("vendor" in line)


def test_a_second_init_renews_our_requirements_and_keeps_the_users(gpuctl, tmp_path):
    (file := tmp_path / "requirements.txt").write_text("gpu-platform[cgpu] @ file:///home/ada/x.whl\npulumi_kubernetes>=4.30\n")  # fmt: skip
    (tmp_path / "vendor").mkdir()
    for name in ("gpu_platform-0.1.0+g0ld-py3-none-any.whl", "mine.whl"):
        (tmp_path / "vendor" / name).touch()
    for _ in range(2):
        assert gpuctl("init", tmp_path)[0] == 0
        text = file.read_text()
        assert ("file://" in text, re.findall(r"pulumi.kubernetes.*", text)) == (False, ["pulumi_kubernetes>=4.30"])
        assert sorted(path.name for path in (tmp_path / "vendor").iterdir()) == [
            re.findall(r"vendor/(.*whl)", text)[0],
            "mine.whl",
        ]


def test_the_sandbox_is_suggested_only_where_it_runs_and_windows_is_sent_to_wsl(gpuctl, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "_system", lambda: "linux-x86_64")
    assert "gpuctl sandbox up" in gpuctl("init", tmp_path)[1]
    monkeypatch.setattr(programs, "_system", lambda: "darwin-arm64")
    assert "gpuctl sandbox" not in gpuctl("init", tmp_path)[1]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    status, _, err = gpuctl("sandbox", "up")
    assert (status, "this is darwin-arm64" in err, (tmp_path / ".sandbox").exists()) == (1, True, False)
    monkeypatch.setattr("sys.platform", "win32")
    assert "WSL 2" in gpuctl("check")[0]


def test_stacks_are_listed_in_the_order_of_deployment(gpuctl, tmp_path, monkeypatch):
    gpuctl("init", tmp_path)
    monkeypatch.chdir(tmp_path)
    for file in (sites.CHECKOUT / "examples/stacks").iterdir():
        shutil.copy(file, tmp_path)
    assert json.loads(gpuctl("stacks", "--json")[1])["stacks"] == [
        {"name": "staging", "contexts": ["staging"]},
        {"name": "prod-control", "contexts": ["prod-control"]},
        {"name": "prod-gpu-east", "contexts": ["prod-gpu-east", "prod-control"]},
    ]
    for after, words in (("prod-gpu-east", "leads in a circle"), ("prod-contrl", "did you mean prod-control?")):
        (tmp_path / "Pulumi.staging.yaml").write_text(f"config: {{promotion: {{after: [{after}]}}}}")
        status, _, err = gpuctl("stacks")
        assert (status, words in err) == (1, True)


def test_a_program_of_the_users_own_gets_the_relay_alone_and_its_own_plugins_stay(gpuctl, tmp_path):
    own = "name: infra\nruntime: {name: python, options: {virtualenv: my env}}\n"
    (file := tmp_path / "Pulumi.yaml").write_text(own)
    for _ in range(2):
        assert gpuctl("init", tmp_path, "--large-config")[0] == 0
    assert sorted(files(tmp_path)) == [".relay/pulumi-language-python", "Pulumi.yaml"]
    assert (file.read_text().count("path: .relay"), b"'my env/bin/python'" in files(tmp_path)[".relay/pulumi-language-python"]) == (1, True)  # fmt: skip

    file.write_text(own := f"{own}plugins: {{providers: []}}\n")
    status, _, err = gpuctl("init", tmp_path, "--large-config")
    assert (status, "merge this into Pulumi.yaml" in err, file.read_text()) == (1, True, own)
