"""A program that was written against a release's components."""

import shutil

import pytest

from gpuctl.sandbox import layout

pytestmark = [pytest.mark.tools, pytest.mark.slow]


def test_the_releases_example_runs_on_todays_components_and_is_guarded(old_site):
    site = old_site
    main = shutil.copyfile(site.released / "examples/own_program/__main__.py", site.root / "__main__.py")
    settings = {"context": layout.CONTEXT, "charts": site.sandbox.charts}
    site.pulumi("config", "set-all", *(f"--plaintext=example:{key}={value}" for key, value in settings.items()))
    with site.as_released():
        site.up()
    site.gpuctl("init", ".", "--force")
    site.up("--expect-no-changes")
    assert site.revisions() == dict.fromkeys(site.outputs()["releases"], 1)
    assert len(site.revisions()) == 2

    main.write_text(main.read_text().replace("v1.20.2", "v1.18.6"))
    assert "[upgrade-path] certManager.version" in site.up(fails=True)
