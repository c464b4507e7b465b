import re

import pytest

from gpuctl.sandbox import layout
from tests.support import sites

pytestmark = [pytest.mark.tools, pytest.mark.slow]


def test_the_documented_program_deploys_one_component_alone(site):
    (program,) = re.findall(r"```python\n(.*?)```", (sites.CHECKOUT / "docs/architecture.md").read_text(), re.DOTALL)
    here = f"site.Cluster(context={layout.CONTEXT!r}), charts=site.Charts(folder={str(site.sandbox.charts)!r})"
    (site.root / "__main__.py").write_text(program.replace('site.Cluster(context="staging")', here))
    site.up()
    site.up("--expect-no-changes")
    assert site.revisions() == {"cert-manager/cert-manager": 1}
