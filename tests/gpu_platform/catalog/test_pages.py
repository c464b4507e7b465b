import copy
import pathlib

import pydantic
import pytest

from gpu_platform import catalog
from gpu_platform.data import trees
from gpu_platform.nvcf import passwords
from tests.compatibility import releases
from tests.support import sites

PAGES = sorted(path.stem for path in pathlib.Path(catalog.__file__).parent.glob("*.yaml"))


@pytest.mark.parametrize("name", PAGES)
def test_every_page_has_a_model_that_takes_it(name):
    assert getattr(catalog, name)()


@pytest.mark.parametrize(
    ("name", "misspelt"),
    [
        ("charts", {"gpuOperator.imageBefore": {}}),
        ("compatibility", {"certManager.avoids": {}}),
        ("compatibility", {"newestKubernets": "1.36"}),
        ("hazards", {"operators.releases.eg.ap": "gateway-helm"}),
        ("nim_needs", {"operator.since.eitherkey": "3.1.0"}),
    ],
)
def test_a_misspelt_key_is_an_error(monkeypatch, name, misspelt):
    page = trees.merge(copy.deepcopy(catalog.page(name)), trees.nest(misspelt))
    monkeypatch.setattr(catalog, "page", lambda _: page)
    with pytest.raises(pydantic.ValidationError, match=next(iter(misspelt)).rpartition(".")[2]):
        getattr(catalog, name).__wrapped__()


def test_the_pages_agree_on_the_names_of_components():
    assert catalog.compatibility().operators.keys() <= catalog.charts().keys()
    assert catalog.hazards().fixed.keys.keys() <= catalog.hazards().forwarded.keys.keys()


def test_importing_the_catalog_reads_no_page():
    script = "from gpu_platform import catalog; print(catalog.page.cache_info().currsize)"
    assert releases.python(sites.CHECKOUT, "-c", script).strip() == "0"


def test_a_credential_can_still_be_read_by_its_untyped_entry():
    for_cassandra, for_openbao, *_ = catalog.page("hazards")["credentials"]["entries"]
    values = trees.nest({"openbao.migrations.env": [{"name": "DEFAULT_CASSANDRA_PASSWORD", "value": 1234}]})
    assert passwords.credential(values, for_openbao) == "1234"
    assert passwords.credential(values, for_cassandra) == "ch@ng3m3"
