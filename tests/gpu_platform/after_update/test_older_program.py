import pytest

from gpu_platform.reviews import _fitness, review
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from tests.support import configs


@pytest.mark.parametrize(("is_on", "can_verify", "refusals"), [(True, False, 1), (True, True, 0), (False, False, 0)])
def test_a_program_that_would_ignore_the_key_is_refused(monkeypatch, is_on, can_verify, refusals):
    monkeypatch.setattr(_fitness, "of_cluster", lambda *_: ())
    # With no bundle at hand, a review reads no cluster.
    space = workspace.Workspace(parsing.parse(configs.PLATFORM | {"verify": {"afterUpdate": is_on}}))
    if can_verify:
        space._has_current_program = True
    found = [finding for finding in review.review(space, {}).errors if finding.key == "verify.afterUpdate"]
    assert ["gpuctl init . --force" in finding.next_step for finding in found] == [True] * refusals


def test_a_program_that_would_ignore_a_fingerprint_is_refused(monkeypatch):
    monkeypatch.setenv("GPU_PLATFORM_APPROVED", "any")
    space = workspace.Workspace(parsing.parse(configs.OPERATORS))
    assert [finding.key for finding in _fitness.of_program(space)] == ["GPU_PLATFORM_APPROVED"]
