"""Seeded properties of version parsing, the values merge and secret masking."""

import base64
import copy
import json
import random

import pytest

from gpu_platform.data import idle, trees, versions
from gpu_platform.diffs import fields, masking, reports


@pytest.fixture
def chance():
    return random.Random(9)


def test_versions_order_as_their_numbers_however_they_are_spelt(chance):
    def spelt(numbers):
        shown = numbers[:2] if numbers[2] == 0 and chance.random() < 0.5 else numbers
        return (
            chance.choice(["", " "]) + chance.choice(["", "v"]) + ".".join(map(str, shown)) + chance.choice(["", " \n"])
        )

    for _ in range(500):
        one, other = ([chance.choice([0, 1, 2, 9, 10, 20]) for _ in range(3)] for _ in range(2))
        assert versions.parse(spelt(one)).compare(versions.parse(spelt(other))) == (one > other) - (one < other)
        assert versions.line(spelt(one)) == tuple(one[:2])
        assert versions.parse("{}.{}.{}-rc.1".format(*one)) < versions.parse(spelt(one))


def test_any_other_text_is_a_version_or_a_value_error(chance):
    refused = 0
    for _ in range(1000):
        text = "".join(chance.choices("v019.-+x ^é", k=chance.randrange(9)))
        try:
            parsed = versions.parse(text)
        except ValueError:
            refused += 1
        else:
            assert versions.parse(str(parsed)) == parsed
    assert 0 < refused < 1000


def tree(chance, depth=3):
    def value():
        return (
            tree(chance, depth - 1)
            if depth and chance.random() < 0.5
            else chance.choice([0, 1, "", "a", False, [], [1], [{"a": 1}]])
        )

    return {key: value() for key in chance.sample(["a", "b", "c.d"], chance.randrange(4))}


def test_the_merge_follows_helms_rule_and_changes_no_layer(chance):
    for _ in range(500):
        layers = under, over = tree(chance), tree(chance)
        untouched, merged = copy.deepcopy(layers), trees.merge(under, over)
        assert layers == untouched
        assert trees.merge(merged, over) == trees.merge(merged, {}) == trees.merge({}, merged) == merged
        for path in idle.settings(over):
            assert trees.get(merged, path) == trees.get(over, path)
        for path in idle.settings(under):
            covered = trees.get(over, path) is not None or any(
                path[: len(other)] == other for other in idle.settings(over)
            )
            assert covered or trees.get(merged, path) == trees.get(under, path)
        assert set(idle.settings(merged)) <= {*idle.settings(under), *idle.settings(over)}


def test_no_form_of_a_secret_shows_in_a_diff_or_a_log(chance):
    for _ in range(300):
        old, new = (
            "Zq" + "".join(chance.choices(['"', "\\", "é", "$", " ", "a", "7", ":"], k=12)) + "Zq" for _ in range(2)
        )
        prefix = "user:"[: chance.randrange(6)]
        encode = chance.choice([str, json.dumps, lambda text: base64.b64encode(text.encode()).decode()])
        place = chance.choice(
            [
                lambda text: text,
                lambda text: ["x", text],
                lambda text: f"a\n{text}\nb",
                lambda text: [{"name": "n", "v": text}],
            ]
        )
        secrets = masking.Secrets([old, new])
        texts = [encode(prefix + secret) for secret in (old, new)]
        before, after = (secrets.hide({"kind": "ConfigMap", "data": {"key": place(text)}}) for text in texts)
        shown = [reports.field(field) for field in fields.compare(before, after)]
        assert shown
        for line in (*shown, *map(secrets.scrub, texts)):
            assert "Zq" not in line
            assert not any(text[8:-8] in line for text in texts if len(text) > 22)
