"""Settings with Outputs in them. No engine takes part."""

import asyncio
import json

import pulumi
import pytest
from pulumi import output

from components import _inputs
from gpu_platform.data import late
from gpu_platform.problems import errors
from gpu_platform.settings import operators, stack

KUBECONFIG = {"current-context": "east", "users": [{"user": {"token": "marker-0f-a-token"}}]}


@pytest.fixture(autouse=True)
def previewing(monkeypatch):
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: True)
    yield
    loop.run_until_complete(asyncio.sleep(0.01))
    loop.close()


def unknown():
    return pulumi.Output.from_input(output.UNKNOWN)


def with_values(**values):
    return {"certManager": {"version": "v1.20.3", "values": values}}


@pytest.mark.parametrize("is_typed", [False, True])
def test_each_kind_of_leaf(is_typed):
    values = {"number": pulumi.Output.from_input(2), "later": unknown(), "list": (pulumi.Output.secret("s3cret"), None)}
    typed = stack.Stack(cert_manager=operators.CertManager(version="v1.20.3", values=values), gateway=None)
    given = _inputs.Inputs()
    found = given.settings(typed if is_typed else with_values(**values)).cert_manager.values
    assert late.describe(found) == {"number": 2, "later": "[unknown]", "list": ["[secret]", None]}
    assert list(given.secrets.values()) == ["s3cret"]
    assert list(given.unknown.values()) == ["certManager.values.later"]


def test_a_credential_may_be_a_secret_output_or_name_one():
    logins = [{"host": "a.example", "username": "u", "password": p} for p in (pulumi.Output.secret("one"), {"secretRef": "two"}, {"secretRef": "three"})]  # fmt: skip
    given = _inputs.Inputs()
    settings = given.settings({"logins": logins, "secrets": {"two": pulumi.Output.secret("2"), "three": unknown()}})
    known = {late.Token("secret", name): text for name, text in given.secrets.items()}
    assert late.describe(late.fill([each.password for each in settings.logins], known)) == ["one", "2", "[secret]"]


@pytest.mark.parametrize(
    ("make", "key", "words"),
    [
        (lambda: with_values(port=pulumi.Output.secret(8443)), "certManager.values.port", "is secret and is not text"),
        (lambda: with_values(path=object()), "certManager.values.path", "is of type object"),
        (lambda: with_values(key={"secretRef": "absent"}), "certManager.values.key", "missing or empty"),
        (lambda: {"certManager": {"version": unknown()}}, "certManager.version", "[unknown]"),
        (lambda: {"certmanager": {}}, "certmanager", "did you mean certManager?"),
        (lambda: {"secrets": ["text"]}, "secrets", "is not text"),
        (lambda: pulumi.Output.from_input({}), "settings", "the Outputs go inside it"),
    ],
)
def test_a_mistake_is_named(make, key, words):
    with pytest.raises(errors.RefusedError) as refused:
        _inputs.Inputs().settings(make())
    (finding,) = refused.value.findings
    assert (finding.key, words in finding.message) == (key, True)


def test_an_update_goes_ahead_with_nothing_unknown(monkeypatch):
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: False)
    with pytest.raises(errors.RefusedError, match="kubeconfig: is unknown"):
        _inputs.Inputs().access(unknown(), None)


def test_a_kubeconfig_is_text_a_mapping_or_a_path(tmp_path):
    (file := tmp_path / "config").write_text(json.dumps(KUBECONFIG))
    for given in (KUBECONFIG, file.read_text(), str(file), pulumi.Output.secret(KUBECONFIG)):
        assert _inputs.Inputs().access(given, None).context == "east"
        assert _inputs.Inputs().access(given, "west").context == "west"
    assert _inputs.Inputs().access(unknown(), "west") == _inputs.UNKNOWN_ACCESS


@pytest.mark.parametrize(
    "given", ["", 5, "marker-0f-a-token", "{marker-0f-a-token: [", KUBECONFIG | {"current-context": ""}]
)
def test_a_bad_kubeconfig_is_refused_and_never_quoted(given):
    with pytest.raises(errors.RefusedError, match=r"\[config\] kubeconfig: ") as refused:
        _inputs.Inputs().access(given, None)
    assert "marker" not in str(refused.value)
