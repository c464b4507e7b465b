"""A value arrives as it was written, or is refused by its key."""

import json

import pytest

from gpu_platform.data import late
from gpu_platform.problems import errors
from gpu_platform.settings import parsing
from tests.support import configs, situations


def read(values, secrets=None, **more):
    config = {"certManager": {"version": "v1.20.3", "values": values}, "secrets": secrets or {}, **more}
    return parsing.from_pulumi({key: json.dumps(value) for key, value in config.items()}, ["secrets"])[0]


def refusal(*arguments, **more):
    with pytest.raises(errors.RefusedError) as refused:
        read(*arguments, **more)
    (finding,) = refused.value.findings
    return finding


@pytest.mark.parametrize("number", [2**53 + 1, -(2**53) - 1, 2**60, 1.2345678901234567e19, 10**400])
def test_a_number_that_would_be_rounded_is_refused(number):
    found = refusal({"ids": [number]})
    assert (found.key, "in quotes" in found.next_step) == ("certManager.values.ids[0]", True)


def test_the_largest_exact_number_and_a_quoted_one_pass():
    values = {"exact": 2**53, "quoted": str(2**53 + 1)}
    assert read(values).cert_manager.values == values


def test_a_large_number_that_a_bundle_makes_from_text_is_refused():
    now = situations.of()
    assert not situations.found("config", now)
    now.wanted["api"].values["limit"] = 2**53 + 1
    assert [finding.key for finding in situations.found("config", now)] == ["nvcf.releases.api.values.limit"]


@pytest.mark.parametrize("text", [late.secret("key"), f"to {late.GATEWAY_ADDRESS}/", late.encoded("text")])
def test_text_that_spells_a_token_is_refused_by_its_key(text):
    assert refusal({"note": text}, {"key": "marker"}).key == "certManager.values.note"
    found = refusal({"note": {"secretRef": "key"}}, {"key": text})
    assert found.key == "secrets.key"
    assert text not in str(found)


def test_text_that_only_resembles_a_token_stays():
    assert read({"note": "late0secret0zzx"}, {"unused": late.secret("a")}).cert_manager.values["note"]


def test_a_program_may_give_a_token():
    settings = parsing.parse({"certManager": {"version": "v1.20.3", "values": {"url": f"a:{late.secret('key')}@b"}}})
    assert late.find(settings.cert_manager.values) == {late.Token("secret", "key")}


def test_an_admin_token_that_fits_no_header_is_refused_before_a_client_quotes_it():
    nvca = configs.PLATFORM["nvca"] | {"registrar": {"adminToken": {"secretRef": "admin"}}}
    assert read({}, {"admin": "marker.a-b_c="}, nvca=nvca).nvca
    found = refusal({}, {"admin": "marker\n"}, nvca=nvca)
    assert found.key == "secrets.admin"
    assert "marker" not in str(found)
