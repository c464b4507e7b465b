import random

import pytest

from gpu_platform.data import trees
from gpu_platform.settings import parsing
from gpuctl import config_file

FILE = """\
# Production.
encryptionsalt: v1:abc
config:
  aws:region: us-east-1
  # Held back on purpose.
  gpu-platform:gpuOperator:
    version: "v26.7.0"  # see the change ticket
    driver: {version: '580.126.20'}
  allow:
  - one
  gpu-platform:secrets:
    key:
      secure: v1:cipher
"""


def rewrite(path, change):
    wanted = trees.merge(parsing.read_raw(path), change)
    path.write_bytes(config_file.rewritten(path, wanted))
    assert parsing.read_raw(path) == wanted


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_only_the_changed_value_changes(tmp_path, encoding, newline):
    text = FILE.replace("\n", newline)
    (tmp_path / "f").write_bytes(text.encode(encoding))
    rewrite(tmp_path / "f", {"gpuOperator": {"version": "v26.3.3"}})
    assert (tmp_path / "f").read_bytes() == text.replace("v26.7.0", "v26.3.3").encode(encoding)


def test_the_other_user_of_an_anchor_keeps_its_value(tmp_path):
    (tmp_path / "f").write_text("config:\n  certManager: {values: &v {a: 1}}\n  nimOperator: {values: *v}\n")
    rewrite(tmp_path / "f", {"certManager": {"values": {"a": 2}}})
    assert parsing.read_raw(tmp_path / "f")["nimOperator"] == {"values": {"a": 1}}


def test_any_tree_reads_back_as_written(tmp_path):
    chance = random.Random(2)
    scalars = ["1.20", "true", "no", "", "010", "a: b", "#x", "é\n", "2024-01-01", "null", 1, 1.5, True, None]

    def tree(depth):
        if depth == 0 or chance.random() < 0.3:
            return chance.choice(scalars)
        children = {key: tree(depth - 1) for key in chance.sample(["a", "b", "c.d", "1"], chance.randrange(4))}
        return children if chance.random() < 0.7 else list(children.values())

    (tmp_path / "f").write_text(FILE)
    for _ in range(100):
        rewrite(tmp_path / "f", {"gpuOperator": {"values": tree(3)}})
    assert "# see the change ticket" in (tmp_path / "f").read_text()
