import subprocess

import pytest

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
