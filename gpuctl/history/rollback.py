"""Which update to go back to, and the config that takes the stack there."""

from collections.abc import Sequence

from gpu_platform import catalog
from gpu_platform.data import late, trees, versions
from gpu_platform.problems import errors
from gpu_platform.settings import _by_component

from . import _safety, updates

# Where the stack runs, how updates reach it and are checked, its secrets, and what someone agreed to for one occasion.
NEVER_RESTORED = ("cluster", "deployments", "promotion", "verify", "secrets", "allow", "consent")


def restored(
    current: trees.Tree, earlier: trees.Tree, only: str | None = None, *, in_force: trees.Tree | None = None
) -> trees.Tree:
    """The config to deploy: `earlier`, or its key `only`, with today's exempt settings and safety settings.

    `current` is the stack file's config, and `in_force` that of the last good update.
    """
    return _safety.kept(_taken(current, earlier, only), current, in_force or {}, only)


def _taken(current: trees.Tree, earlier: trees.Tree, only: str | None) -> trees.Tree:
    def is_taken(key: str) -> bool:
        # History may have masked `addons` whole.
        return trees._is_within(key, only) or trees._is_within(only, key) if only else key not in NEVER_RESTORED

    config = {key: value for key, value in _by_component.flat(current).items() if not is_taken(key)}
    taken = {key: value for key, value in _by_component.flat(earlier).items() if is_taken(key)}
    return _by_component.nested(config | taken)


def _kept(wanted: trees.Tree, earlier: trees.Tree, only: str | None) -> list[updates.Edit]:
    """Where the result of `restored` differs from the config that it goes back to."""
    return list(updates.edits(_taken(wanted, earlier, only), wanted))


def _own(update: updates.Update, only: str | None) -> trees.Tree:
    """The settings by which rollback tells updates apart. `nvcf.protect` is a consent, so it is left out."""
    config = _taken({}, update.config, only)
    if isinstance(config.get("nvcf"), dict):
        config["nvcf"] = {key: value for key, value in config["nvcf"].items() if key != "protect"}
    return config


def holding_data(wanted: trees.Tree, in_force: trees.Tree) -> trees.Tree:
    """`wanted`, with Cassandra, OpenBao and NATS exactly as the config in force has them."""
    nvcf = in_force.get("nvcf") or {}
    if not _crosses_release(in_force, wanted):
        raise errors.invalid(
            "--hold-data",
            found=f"this would take NVCF from {_nvcf_state(in_force)} to {_nvcf_state(wanted)}",
            allowed="going from one finished NVCF version to an older one",
            next_step="Leave --hold-data out, choose another update with --to, "
            "or finish the upgrade with `gpuctl upgrade nvcf` first.",
        )
    held: trees.Tree = {"environment": {}, "releases": {}} | {
        name: nvcf[name] for name in ("version", "bundle", "bundleSha256", "environment", "releases") if name in nvcf
    }
    if "bundle" in wanted["nvcf"]:
        held.setdefault("bundle", catalog.nvcf().archive.format(version=nvcf["version"]))
    # These were written into the data, and stay with it.
    kept = {name: nvcf[name] for name in ("cassandra", "sidecarLogin") if name in nvcf}
    return wanted | {"nvcf": wanted["nvcf"] | kept | {"hold": nvcf.get("hold") or held}}


def _crosses_release(in_force: trees.Tree, earlier: trees.Tree) -> bool:
    current, older = (trees.get(config, "nvcf.version") for config in (in_force, earlier))
    midway = any(trees.get(config, "nvcf.step") for config in (in_force, earlier))
    return bool(current and older) and not midway and versions.parse(older) < versions.parse(current)


def _nvcf_state(config: trees.Tree) -> str:
    version, step = trees.get(config, "nvcf.version", "no version"), trees.get(config, "nvcf.step")
    return f"the step `{step}` of {version}" if step else str(version)


def choose(
    history: Sequence[updates.Update],
    to: int | None,
    only: str | None,
    *,
    across_nvcf: bool = False,
    in_force: bool = True,
) -> updates.Update:
    """`in_force` is false if the cluster is not as the last good update left it, whatever history says."""
    good = [update for update in history if update.good]
    if across_nvcf and to is None:
        # An upgrade may end with an update of the compute plane alone, so the one before is not far enough.
        to = next((each.number for each in reversed(good) if _crosses_release(good[-1].config, each.config)), None)
    target = _default(history, good, only, in_force) if to is None else _numbered(history, good, to)
    if hidden := [key for key, value in _own(target, only).items() if value == late.MASK]:
        raise errors.invalid(
            hidden[0],
            found=f"this key held an encrypted value in update {target.number}, so history does not show it",
            allowed="an update that kept its secrets under `secrets`",
            next_step="Choose another update with --to, or edit the stack file by hand.",
        )
    return target


def _numbered(history: Sequence[updates.Update], good: Sequence[updates.Update], to: int) -> updates.Update:
    found = next((update for update in history if update.number == to), None)
    if found and found.good:
        return found
    if not found:
        what = "is not in this stack's history"
    elif found.kind != "update":
        what = f"is a {found.kind}, which applies no config"
    else:
        what = "touched only some resources (--target)" if found.partial else f"has the result {found.result}"
    numbers = ", ".join(str(update.number) for update in good[-10:]) or "there is none yet"
    raise errors.invalid(
        "--to",
        found=f"update {to} {what}",
        allowed=f"a whole update that succeeded ({numbers})",
        next_step="Pick an update from `gpuctl history`.",
    )


def _disturbed(history: Sequence[updates.Update]) -> bool:
    """Whether history shows that something changed the cluster after the last good update."""
    last = updates._last_change(history)
    return not (last and last.good)


def _default(
    history: Sequence[updates.Update], good: Sequence[updates.Update], only: str | None, in_force: bool
) -> updates.Update:
    if good:
        if not in_force or _disturbed(history):
            return good[-1]
        # Updates that changed nothing are not a step back.
        latest = _own(good[-1], only)
        for update in reversed(good):
            # Nor is a runbook walked backwards once it is finished.
            midway = trees.get(update.config, "nvcf.step") and not trees.get(good[-1].config, "nvcf.step")
            if _own(update, only) != latest and not midway:
                return update
    raise errors.PlatformError(
        f"There is nothing to roll back to: no earlier update succeeded with another {only or 'config'}. "
        "See `gpuctl history`."
    )
