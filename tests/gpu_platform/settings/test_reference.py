import json
import re

import jsonschema
import pytest

from gpu_platform.data import documents
from gpu_platform.settings import reference
from tests.support import sites

STACKS = [sites.CHECKOUT / "Pulumi.dev.yaml", *sorted(sites.CHECKOUT.glob("examples/stacks/*.yaml"))]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(reference.schema())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_generated_files_are_current():
    assert (sites.CHECKOUT / "stack.schema.json").read_text() == reference.schema(), "run `make docs`"
    assert (sites.CHECKOUT / "docs/reference.md").read_text() == reference.markdown(), "run `make docs`"


def test_each_description_is_whole_sentences():
    """No test knows a sentence, but the usual fragments are short, or begin with one of these words."""
    rows = [line.strip("| ").split(" | ") for line in reference.markdown().splitlines() if line.startswith("| `")]
    assert len(rows) > 200
    for key, *_, description in rows:
        assert description.endswith("."), key
        assert len(description.partition(". ")[0].split()) >= 5, key
        assert not re.search(r"^Its |(^|\. )(Of|Where|Whether|How|Seconds|In place of|Unset:) ", description), key


@pytest.mark.parametrize("file", STACKS, ids=lambda file: file.name)
def test_our_stack_files_fit_the_schema(validator, file):
    assert [error.message for error in validator.iter_errors(documents.read_mapping(file))] == []


@pytest.mark.parametrize(
    ("config", "fits"),
    [
        ({"aws:region": "a", "gpu-platform:gpuOperator": {"driver": {"version": 580}}}, True),
        ({"gpu-platform:gpuOperater": {}}, False),
        ({"gpu-platform:certManager": {"verison": "v1.20.3"}}, False),
        ({"gpu-platform:certManager": {"version": 1.2}}, False),
        ({"gpu-platform:nim": {"apiKey": "typed in"}}, False),
        ({"gpu-platform:nim": {"services": {"a": {"gpu": 1}}}}, False),
    ],
)
def test_the_schema_catches_typing_mistakes(validator, config, fits):
    assert validator.is_valid({"config": config}) == fits
