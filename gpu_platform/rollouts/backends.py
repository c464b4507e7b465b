"""From settings to a back end, by way of plain data that a step can store."""

from collections.abc import Mapping
from typing import Any, cast

from ..cluster import client
from ..data import late, trees
from ..desired import registries
from ..runs import workspace
from ..settings import drivers, operators, stack
from . import _driver, _smoke_tests, engine

# Released stacks have these as secret outputs of every rollout, whichever its back end.
SECRET_PROPS = ("accessKeyId", "accessKeySecret", "nodePassword")

# For MIG and sharing with no `rollout`: one node at a time, however many others are out of service.
_UNPACED = drivers.Rollout(max_unavailable="100%")

# The released back ends' settings. The functions here take those of any row with a back end.
Args = operators.GpuOperator | drivers.Ascend | drivers.Cgpu


def configured(settings: stack.Stack) -> dict[str, _driver.Settings]:
    """Return the components that pace their nodes, by config key."""
    found = {row.key: args for row, args in settings._components() if row.backend}
    return {key: args for key, args in found.items() if args.rollout and not getattr(args, "external", False)}


def _key(args: _driver.Settings) -> str:
    """Return the config key for these settings by their type. A component that is used alone has no stack config."""
    models: dict[str | None, Any] = {field.alias: field.annotation for field in stack._model().model_fields.values()}
    return next(key for key in _driver.by_key() if isinstance(args, models[key]))


def version(args: _driver.Settings) -> str:
    return _driver.by_key()[_key(args)].version_of(args)


def describe(args: _driver.Settings, space: workspace.Workspace) -> trees.Tree:
    """Return the props from which `make` builds the back end. Secrets in them are still tokens."""
    key, rollout = _key(args), args.rollout or _UNPACED
    shared: _driver.Props = {
        "backend": key,
        "version": version(args),
        "window": sorted(set(space.settings.consent.nodes)) if args.rollout else [],
        "policy": cast(_driver.Policy, rollout.model_dump(by_alias=True, exclude={"smoke_test"})),
    }
    if test := rollout.smoke_test:
        shared["smokeTest"] = {
            "image": registries._reference(test.image, space.settings),
            "command": list(test.command),
            "pullSecrets": registries.pull_secret_objects(space.settings) or [],
        }
    return dict(_driver.by_key()[key].describe(args, space, shared))


def _secret_props(key: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*SECRET_PROPS, *_driver.by_key()[key].secret_props]))


def make(cluster: client.Client, props: Mapping[str, Any]) -> engine.Backend:
    """Build the back end from the props that `describe` returned."""
    return _tested(_driver.by_key()[props["backend"]](cluster, props), cluster, props)


def _tested(backend: engine.Backend, cluster: client.Client, props: Mapping[str, Any]) -> engine.Backend:
    return _smoke_tests.Tested(backend, cluster, cast(_driver.Props, props)) if props.get("smokeTest") else backend


def of(args: _driver.Settings, space: workspace.Workspace) -> engine.Backend:
    props = describe(args, space) | _driver.by_key()[_key(args)]._details(args, space)
    return make(space.cluster, late.fill(props, space.known))
