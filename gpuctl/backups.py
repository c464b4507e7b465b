"""A stack's backups, with their keys sealed by the stack's own secrets provider."""

import collections
import datetime
import json
import pathlib
import re

from gpu_platform._ledger import memory, model
from gpu_platform.data import documents, trees
from gpu_platform.files import cache
from gpu_platform.nvcf import openbao, passwords
from gpu_platform.operations import backup_files, snapshots
from gpu_platform.plans import whole
from gpu_platform.problems import _wording, errors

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
    held = chosen._holdings(space)
    records = [space.histories[name].baseline for name in held.own]
    # An uninstall leaves keys behind, and a purge deletes them.
    homes = [each.namespace or "" for each in held.memory.own.created if each.kind == "Secret"]
    content = snapshots.take(space.cluster, records, homes)
    content["memo"] = memory.for_guards(held.memory.own, model.Facts()).as_tree()
    lacks = _lacks(whole.attempt(space.settings, chosen.root)[0], content)
    about = {
        "stack": chosen.name,
        "clusterUid": space.cluster_uid,
        "created": now.isoformat(timespec="seconds"),
        "objects": dict(collections.Counter(item["kind"] for item in content["objects"])),
        "releases": sorted(content["values"]),
        "lacks": lacks,
    }
    backup_files.write(path, about, content, lambda key: _seal(chosen, key))
    terminal.say(f"Saved {len(content['objects'])} objects and {len(content['values'])} releases' values in {path}.")
    terminal.say("\n".join([NOT_INCLUDED, *(f"It also lacks {each}." for each in lacks)]))
    return {"file": str(path), **about, "volumesIncluded": False}


def _lacks(plan: whole.Plan, content: trees.Tree) -> list[str]:
    absent = [release for release in plan.releases if release.id not in content["values"]]
    found = []
    if absent:
        names = _wording.listed([release.id for release in absent], 3)
        found.append(f"the values of {names}, which this stack has not installed")
    if any(release.role == "cassandra" for release in absent) and passwords.generated(plan.parts["nvcf"]):
        found.append("Cassandra's generated passwords, which only Pulumi's state may have")
    secrets = {item["metadata"]["name"]: item.get("data") for item in content["objects"] if item["kind"] == "Secret"}
    has_key = any(any((secrets.get(name) or {}).values()) for name in (f"{openbao.NAME}-unseal", openbao.RECOVERY_KEYS))
    if not has_key and any(release.role == openbao.NAME for release in plan.releases):
        found.append("OpenBao's unseal or recovery keys, which are not in the cluster")
    return found


def _listed(chosen: stack.Stack) -> dict[pathlib.Path, trees.Tree]:
    """Return the manifest of each of the stack's backups in the project. The paths sort by age."""
    name = re.escape(chosen.name.rpartition("/")[2])
    paths = [path for path in (chosen.root / FOLDER).glob("*.tgz") if re.fullmatch(rf"{name}-\d+T[\d.]+", path.stem)]
    return {path: backup_files._manifest(path) for path in paths}


def read(chosen: stack.Stack, path: pathlib.Path) -> tuple[trees.Tree, trees.Tree]:
    return backup_files.read(path, lambda sealed: _unseal(chosen, sealed))


def _seal(chosen: stack.Stack, key: str) -> trees.Tree:
    """Encrypt the key with the stack's secrets provider, and return a stack file that holds only that key."""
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
