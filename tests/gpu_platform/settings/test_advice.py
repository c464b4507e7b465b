import pytest

from gpu_platform.settings import _advice


@pytest.mark.parametrize(
    ("advice", "elsewhere"),
    [
        ("pulumi config set --path a.b 1", "pulumi config set --path gpu-platform:a.b 1"),
        (
            "run `pulumi config set --secret --path secrets.NAME`",
            "run `pulumi config set --secret --path gpu-platform:secrets.NAME`",
        ),
        ("pulumi config set --path 'allow[0]' a:b", "pulumi config set --path 'gpu-platform:allow[0]' a:b"),
        (
            "pulumi config set-all --path --plaintext a=1 --plaintext b=2",
            "pulumi config set-all --path --plaintext gpu-platform:a=1 --plaintext gpu-platform:b=2",
        ),
        ("pulumi config rm --path gpu-platform:a\nls --path b", "pulumi config rm --path gpu-platform:a\nls --path b"),
    ],
)
def test_a_key_gets_our_namespace_in_another_project(advice, elsewhere):
    assert _advice.for_project(advice, "gpu-platform") == advice
    assert _advice.for_project(advice, "fleet") == elsewhere
