import re

from tests.support import sites

ROOT = sites.CHECKOUT


def test_every_guard_is_listed_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "gpu_platform").rglob("*.py"))
    catalog = (ROOT / "gpu_platform/catalog/hazards.yaml").read_text()
    ids = {*re.findall(r'\bid="([\w-]+)"', source), *re.findall(r"\bid: ([\w-]+)", catalog)}
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/guards.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`([\w-]+)`", " ".join(first_cells))) == ids


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert links
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]
