import shutil

import pytest

from gpuctl.sandbox import layout
from tests.support import sites

pytestmark = [pytest.mark.tools, pytest.mark.slow]


def test_the_example_uses_components_directly(site):
    shutil.copy(sites.CHECKOUT / "examples/own_program/__main__.py", site.root)
    site.pulumi(
        "config",
        "set-all",
        f"--plaintext=example:context={layout.CONTEXT}",
        f"--plaintext=example:charts={site.sandbox.charts}",
    )
    site.up()
    site.up("--expect-no-changes")
    assert site.revisions() == dict.fromkeys(site.outputs()["releases"], 1)
    assert len(site.revisions()) == 2
    assert "self-signed" in site.run("kubectl", "get", "clusterissuers")
