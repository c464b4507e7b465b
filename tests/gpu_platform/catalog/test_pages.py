import pathlib

import pydantic
import pytest

from gpu_platform import catalog
from gpu_platform.data import trees
from gpu_platform.nvcf import passwords, products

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
        ("nvcf", {"control.stak": "self-managed"}),
    ],
)
def test_a_misspelt_key_is_an_error(monkeypatch, name, misspelt):
    page = trees.merge(catalog._read(name), trees.nest(misspelt))
    monkeypatch.setattr(catalog, "_read", lambda _: page)
    with pytest.raises(pydantic.ValidationError, match=next(iter(misspelt)).rpartition(".")[2]):
        getattr(catalog, name).__wrapped__()


def test_the_pages_agree_on_the_names_of_components():
    assert catalog.compatibility().operators.keys() <= catalog.charts().keys()
    assert catalog.hazards().fixed.keys.keys() <= catalog.hazards().forwarded.keys.keys()


def test_a_product_version_names_only_releases_that_a_stage_has():
    page = catalog._read("nvcf")
    page["products"]["1.1.1"]["control"]["casandra"] = "0.26.0"
    with pytest.raises(pydantic.ValidationError, match="has casandra, which no stage of control has"):
        type(catalog.nvcf()).model_validate(page)


def test_product_versions_are_published_ones_in_order_and_each_release_is_in_one():
    facts = catalog.nvcf()
    names = [name for version, product in facts.products.items() for name in (version, *product.also)]
    assert names == [version for version in catalog.compatibility().nvcf.published if version in names]
    for plane in products.KEYS:
        assert all(any(facts.versions_of(plane, name)) for name in facts.plane(plane).releases)


def test_the_untyped_page_still_lists_each_releases_versions_by_product():
    page = catalog.page("nvcf")
    ledger = next(entry for stage in page["control"]["stages"] for entry in stage if entry["name"] == "event-ledger")
    by_product = dict(zip(page["products"], ledger["versions"], strict=True))
    assert (by_product["1.0.4"], by_product["1.1.1"]) == (None, "0.10.2")


def test_a_credential_can_still_be_read_by_its_untyped_entry():
    for_cassandra, for_openbao, *_ = catalog.page("hazards")["credentials"]["entries"]
    values = trees.nest({"openbao.migrations.env": [{"name": "DEFAULT_CASSANDRA_PASSWORD", "value": 1234}]})
    assert passwords.credential(values, for_openbao) == "1234"
    assert passwords.credential(values, for_cassandra) == "ch@ng3m3"
