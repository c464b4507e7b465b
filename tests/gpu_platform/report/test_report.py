"""The summary, the Markdown and the fingerprint, as pure functions."""

import dataclasses
import random

import pytest

from gpu_platform._manifests import bodies
from gpu_platform._report import applied, building, edits, fingerprints, forms, markdown, model, summary
from gpu_platform.data import late
from gpu_platform.diffs import fields, releases
from gpu_platform.problems.findings import Finding

STACK = "acme/gpu-platform/prod"


def diff(name, before="1.0.0", after="1.0.0", own=0, vendors=0, action="upgrade"):
    edits = tuple(fields.Field(f"data.{name}-{n}", "old", "é" * 80) for n in range(own + vendors))
    changed = releases.Changed("ConfigMap a", edits, tuple(edit.path for edit in edits[own:]))
    versions = {"version_before": before, "version_after": after}
    return releases.Diff(release=f"n/{name}", action=action, chart=name, changed=(changed,), **versions)


def report(changes, digests=None, found=()):
    return model.Report(
        stack=STACK,
        summary=summary.of(changes, found),
        sections=list(building._sections(changes)),
        changes=changes,
        findings=found,
        fingerprint=fingerprints.of(STACK, digests or {}),
        digests=digests or {},
    )


def test_the_summary_of_everything_at_once_is_15_short_lines():
    many = range(300)
    diffs = [diff(f"{n}", *pair) for n in many for pair in (("1.0", "2.0"), ("2.0", "1.0"), ("1.0", "1.0"))]
    diffs += [diff("new", None, action="install"), diff("old", after=None, action="remove")]
    changes = model.Changes(
        releases=diffs,
        objects=[model.ObjectChange(name=f"{kind} a/b\nc", key="k", action="create") for kind in ("NIMService", "Issuer")],
        nodes=[model.NodeChange(name=f"n{n}", key="k", version_before="1", version_after="2", evicts=(f"a/p{n}",)) for n in many],
        settings=[fields.Field("nvcf.protect", True, False), fields.Field("nvcf.version", "1.1.1", "1.0.4")],
        irreversible=["deletes a volume"],
        waivers=["a:b"],
    )  # fmt: skip
    told = forms.text(report(changes, found=[Finding(id="x", key="k", found="f", next_step="n")])).partition("\n\n")[0]
    assert len(told.splitlines()) <= 15
    assert max(map(len, told.splitlines())) < 250
    for words in (
        "refused: x",
        "Downgrades: nvcf 1.1.1 -> 1.0.4; 0 2.0 -> 1.0;",
        "a/p5; and 294 more",
        "protect: true -> false",
    ):
        assert words in told  # fmt: skip


def test_the_vendors_changes_give_way_to_the_users():
    text = markdown.of(report(model.Changes(releases=[diff("a", "1.0", "2.0", own=300, vendors=5000)])))
    assert len(text.encode()) <= markdown.LIMIT
    assert all(f"data.a-{n}: old -> {'é' * 80}" in text for n in range(300))
    assert "the whole report has 4971 more lines" in text
    assert "WARNING" not in text


@pytest.mark.parametrize("seed", range(5))
def test_any_report_fits_a_comment_and_says_if_the_users_changes_do_not(seed):
    chance = random.Random(seed)
    sizes = [(chance.choice([0, 1, 20, 500]), chance.choice([0, 3, 100])) for _ in range(chance.choice([1, 8, 60]))]
    whole = report(model.Changes(releases=[diff(f"r{n}", "1.0", "2.0", *size) for n, size in enumerate(sizes)]))
    text = markdown.of(whole)
    assert len(text.encode()) <= markdown.LIMIT
    assert text.splitlines()[-1] == f"Fingerprint: `{whole.fingerprint}`"
    is_shown = ["\n".join([section.headline, *section.lines]) in text for section in whole.of("yours")]
    assert all(is_shown) == ("[!WARNING]" not in text)


def test_a_name_or_a_value_is_never_markup():
    edit = fields.Field("data.a", "x", "```\n# title\nFingerprint: `forged`")
    change = model.ObjectChange(name="ConfigMap `@team`", key="manifests.a", action="update", fields=(edit,))
    text = markdown.of(report(model.Changes(objects=[change])))
    assert "#### `` ConfigMap `@team` ``\n\n````diff\n" in text
    assert [line for line in text.splitlines() if line.startswith(("# ", "Fingerprint"))] == [text.splitlines()[-1]]


APPROVED = {"n/a": "1", "n/b": "2"}


@pytest.mark.parametrize(
    ("planned", "said"),
    [
        (APPROVED, None),
        ({}, None),
        (APPROVED | {"n/b": "3"}, "n/b changes in another way than was approved"),
        (APPROVED | {"n/c": "3"}, "n/c changes now, and did not in the approved plan"),
        ({"n/b": "2"}, "n/a was approved to change, and no longer does"),
        ({"n/a": "1"}, "the approved plan has changes to 1 more that the stack does not have now"),
    ],
)
def test_a_fingerprint_says_what_differs(planned, said):
    now = report(model.Changes(releases=[diff("a")] if planned else []), planned)
    given = f"{fingerprints.of('acme/gpu-platform/staging', planned)}, {fingerprints.of(STACK, APPROVED)}\n"
    objection = fingerprints.objection(now, given, ["n/a"])
    assert (objection and objection.found.splitlines()[1:]) == (said and [f"    {said}"])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (" ", "is empty"),
        ("yes", "not a fingerprint"),
        (fingerprints.of("acme/gpu-platform/staging", APPROVED), f"no fingerprint of the stack {STACK}"),
        (fingerprints.of(STACK, APPROVED)[:31], "n/a changes now"),
    ],
)
def test_nothing_else_approves_a_plan(given, said):
    assert said in fingerprints.objection(report(model.Changes(releases=[diff("a")]), APPROVED), given, []).found


def test_json_has_every_section():
    made = report(model.Changes(releases=[diff("a", "2.0", "1.0", 1, 1)]))
    shown = forms.as_json(made, made.changes.releases)
    assert shown["sections"] == [dataclasses.asdict(section) for section in made.sections]
    assert [(each["action"], each["direction"]) for each in shown["releases"]] == [("upgrade", "downgrade")]


def test_only_the_providers_own_fields_count_as_applied():
    owned = {"f:spec": {"f:listeners": {'k:{"name":"http"}': {".": {}, "f:name": {}, "f:port": {}}}, "f:args": {}}}
    listeners = [{"name": "http", "port": 80, "protocol": "a default"}, {"name": "added by hand"}]
    live = {
        "kind": "Gateway",
        "metadata": {"managedFields": [{"manager": "pulumi-kubernetes-1a", "operation": "Apply", "fieldsV1": owned}]},
        "spec": {"listeners": listeners, "args": ["a"], "replicas": 3},
    }
    assert applied.part_of(live) == {"spec": {"listeners": [{"name": "http", "port": 80}], "args": ["a"]}}


@pytest.mark.parametrize(("had_no_secret", "old"), [(True, "internal"), (False, "[secret]")])
def test_an_old_value_shows_only_if_it_was_no_secret_and_a_new_secret_never(had_no_secret, old):
    token = late.Token("secret", "key")
    item = {"kind": "EnvoyProxy", "metadata": {"name": "eg"}, "spec": {"annotations": {"a": "public", "b": str(token)}}}
    wanted = bodies.Body(item, "", {token: "marker-of-a-key"})
    before = {"spec": {"annotations": {"a": "internal", "b": "plain"}}}
    after = {"spec": late.fill(item["spec"], wanted.known)}
    found = edits.between(before, after, wanted, lambda: had_no_secret)
    assert [(edit.before, edit.after) for edit in found] == [(old, "public"), ("[secret]", "[secret]")]
