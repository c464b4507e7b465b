import zipfile

import pytest

from tests.support import packaging

pytestmark = [pytest.mark.tools, pytest.mark.slow]


def test_init_makes_a_thin_project_that_deploys(tmp_path):
    """From git. The wheel is the subject of components/test_library.py."""
    gpuctl, project = packaging.install(tmp_path, packaging.as_git_url) / "bin/gpuctl", tmp_path / "a project"
    packaging.run(gpuctl, "init", project)
    # That repository was on this machine, where no runner could reach it.
    (wheel,) = (project / "vendor").iterdir()
    assert f"./vendor/{wheel.name}[cgpu,deployments]" in (project / "requirements.txt").read_text()
    assert "gpuctl/template/examples/workflows/stack.yml" in zipfile.ZipFile(wheel).namelist()
    assert not (project / "components").exists()
    try:
        packaging.run(gpuctl, "sandbox", "up", cwd=project)
        script = f'eval "$({gpuctl} sandbox env)"; pulumi up --yes --skip-preview; gpuctl verify --wait 30'
        assert "nvca-backend" in packaging.run("sh", "-ec", script, cwd=project)
    finally:
        packaging.run(gpuctl, "sandbox", "down", cwd=project)
