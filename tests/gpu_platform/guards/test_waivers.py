import ast
import dataclasses
import pathlib

import pytest

import gpu_platform
from gpu_platform.data import late
from gpu_platform.guards import _waivers, verdict
from gpu_platform.problems.findings import Finding
from tests.support import situations

SHORT = "inline-credential:gpuOperator.values.password"
STANDING = {"gpuOperator.values.password": "not one"}
UPGRADED = STANDING | {"gpuOperator.version": "v26.7.0"}


def outcome(now, allow, bound=None, guard="inline-credential"):
    found = verdict.waive(verdict._conclude(now), allow, report_unused=True, bound=bound)
    return [finding for finding in found if finding.id in (guard, "unused-waiver")]


def subjects():
    """The id and the source text of the subject, for each finding that the package makes with one."""
    for file in sorted(pathlib.Path(gpu_platform.__file__).parent.rglob("*.py")):
        for call in ast.walk(ast.parse(file.read_text())):
            given = {each.arg: each.value for each in getattr(call, "keywords", []) if isinstance(call, ast.Call)}
            if {"id", "subject"} <= given.keys():
                yield getattr(given["id"], "value", "computed"), given["subject"]


def test_no_token_lacks_a_transition():
    now, made = situations.of(), list(subjects())
    assert len(made) > 50
    assert set(_waivers._END_IN_A_VERSION) <= {guard for guard, _ in made if isinstance(guard, str)}
    for guard, source in made:
        fixed = "x".join(str(node.value) for node in ast.walk(source) if isinstance(node, ast.Constant)) or "x"
        finding = Finding(id=str(guard), key="gpuOperator", found="", allowed="", next_step="", subject=fixed)
        token = verdict._conclude(now, [finding])[0].token
        assert ".." in token or "@" in token or guard in _waivers._END_IN_A_VERSION, token


@pytest.mark.parametrize(
    ("settings", "token"),
    [
        (STANDING, f"{SHORT}@26.3.3"),
        ({"certManager.values.env": {"a@b": {"token": "t"}}}, 'inline-credential:certManager.values.env["a@b"].token@1.20.3'),
        ({"nvca.region": "mars"}, "region:mars@1.1.1"),
        ({"gateway.loadBalancer.public": True}, "public-route:admin-issuer-proxy@1.1.1"),
    ],
)  # fmt: skip
def test_a_token_names_the_version_of_its_component(settings, token):
    assert token in [finding.token for finding in verdict.judge(situations.of(settings))]


def test_a_waiver_of_a_standing_condition_lasts_until_its_component_is_upgraded():
    allow = [f"{SHORT}@26.3.3"]
    for later in ({}, {"certManager.version": "v1.21.1"}, {"gpuOperator.values.other": 1}):
        assert [finding.severity for finding in outcome(situations.of(STANDING | later, STANDING), allow)] == [
            "warning"
        ]
    unused, refusal = outcome(situations.of(UPGRADED, STANDING), allow)
    assert (refusal.severity, refusal.token) == ("error", f"{SHORT}@26.7.0")
    assert f"put {refusal.token} in its place" in unused.next_step


def test_a_short_token_works_for_the_transition_that_it_is_first_used_for():
    now, later = situations.of(STANDING), situations.of(UPGRADED, STANDING)
    bound = verdict._bindings(verdict._conclude(now), [SHORT, "other:token"], {})
    assert bound == {SHORT: f"{SHORT}@26.3.3"}
    for remembered in ({}, bound):
        (waived,) = outcome(now, [SHORT], remembered)
        assert waived.severity == "warning"
        assert f"replace {SHORT} with {SHORT}@26.3.3" in waived.next_step
    assert [finding.severity for finding in outcome(later, [SHORT], bound)] == ["warning", "error"]
    assert verdict._bindings(verdict._conclude(later), [SHORT, f"{SHORT}@26.7.0"], bound) == bound


def test_a_short_token_keeps_every_finding_that_it_first_waived():
    one = Finding(id="storage-class", key="nvcf", found="", allowed="", next_step="", subject="default", at="1")
    found, allow = [one, dataclasses.replace(one, key="nvca", at="2")], ["storage-class:default"]
    bound = verdict._bindings(found, allow, {})
    assert [each.severity for each in verdict.waive(found, allow, report_unused=True, bound=bound)] == ["warning"] * 2


def downgrade(secret):
    pin, settings = "nvcf.releases.cassandra.version", {"nvcf.cassandra.superuserPassword": {"secretRef": "key"}}
    return situations.of(settings | {pin: "0.0.1"}, settings, known={late.Token("secret", "key"): secret})


@pytest.mark.parametrize("secret", ["cassandra", "version", "a", "1", "nvcf", "the", "cert-manager", "0.0.1"])
def test_a_secret_that_is_an_ordinary_word_garbles_no_finding(secret):
    found = verdict._conclude(downgrade(secret))
    assert "nvcf.releases.cassandra.version" in str([finding.next_step for finding in found])
    assert list(map(str, found)) == list(map(str, verdict._conclude(downgrade("marker-distinct"))))


def test_a_token_that_was_printed_with_a_mask_in_it_works():
    now = downgrade("cassandra")
    (refusal,) = outcome(now, [], guard="stateful-downgrade")
    (waived,) = outcome(now, [refusal.token.replace("cassandra", late.MASK)], guard="stateful-downgrade")
    assert (waived.severity, waived.next_step) == ("warning", "Nothing is needed, since `allow` waives this finding.")


@pytest.mark.parametrize("secret", ["q", "zq7", "swordfish", "marker-distinct"])
def test_a_setting_that_comes_from_a_secret_is_not_quoted(secret):
    key, known = "nvcf.environment.global.storageClass", {late.Token("secret", "key"): secret}
    now = situations.on_cluster({key: {"secretRef": "key"}}, {key: "fast"}, known=known)
    for release in now.plan.releases:
        release.values.update(now.values(release.role))
    (found,) = outcome(now, [], guard="storage-change")
    assert found.found.startswith("this setting changes from [secret] to [secret] for cassandra")
    assert secret not in str(found)
    (waived,) = outcome(now, [f"storage-change:global.storageClass:fast..{late.MASK}"], guard="storage-change")
    assert waived.severity == "warning"
