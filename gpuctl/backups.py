"""A stack's backups, with their keys sealed by the stack's own secrets provider."""

import collections
import datetime
import json
import pathlib

from gpu_platform import cache, documents, errors, trees
from gpu_platform.operations import backup_files, snapshots

from . import config_file, stack, terminal

FOLDER = ".backups"
NOT_INCLUDED = "Database volumes (Cassandra, OpenBao, NATS) and model caches are NOT in it."
_NAME = "backup:key"


def take(chosen: stack.Stack, path: pathlib.Path | None = None) -> trees.Tree:
    now = datetime.datetime.now(datetime.UTC)
    path = path or chosen.root / FOLDER / f"{chosen.name.rpartition('/')[2]}-{now:%Y%m%dT%H%M%S.%f}.tgz"
    if path.exists():
        raise errors.PlatformError(f"{path} exists. Choose another name; a backup is never overwritten.")
    space = chosen.workspace()
    content = snapshots.take(space.cluster, chosen.records(space).values())
    about = {
        "stack": chosen.name,
        "clusterUid": space.cluster_uid,
        "created": now.isoformat(timespec="seconds"),
        "objects": dict(collections.Counter(item["kind"] for item in content["objects"])),
        "releases": sorted(content["values"]),
    }
    backup_files.write(path, about, content, lambda key: _seal(chosen, key))
    terminal.say(f"Saved {len(content['objects'])} objects and {len(content['values'])} releases' values in {path}.")
    terminal.say(NOT_INCLUDED)
    return {"file": str(path), **about, "volumesIncluded": False}


def read(chosen: stack.Stack, path: pathlib.Path) -> tuple[trees.Tree, trees.Tree]:
    return backup_files.read(path, lambda sealed: _unseal(chosen, sealed))


def _seal(chosen: stack.Stack, key: str) -> trees.Tree:
    """A stack file of its own, holding only the key."""
    header = config_file.header(chosen.file)
    with cache.scratch() as scratch:
        (file := scratch / "key.yaml").write_text(
            "".join(f"{name}: {json.dumps(value)}\n" for name, value in header.items())
        )
        chosen.config(file, "set", "--secret", _NAME, stdin=key)
        return documents.read_mapping(file)


def _unseal(chosen: stack.Stack, sealed: trees.Tree) -> str:
    with cache.scratch() as scratch:
        (file := scratch / "key.yaml").write_text(json.dumps(sealed))
        return chosen.config(file, "get", _NAME).strip()
