"""What is asked of one plane, and the environment file that follows from it."""

import dataclasses
import pathlib

from .. import catalog
from ..data import idle, trees
from ..desired import registries
from ..problems import errors
from ..settings import nvcf, stack
from . import products


@dataclasses.dataclass(frozen=True)
class Request:
    plane: products.PlaneName
    args: nvcf.Plane
    settings: stack.Stack
    project: pathlib.Path
    # Where its settings are below the plane's key, as in `.previous`.
    place: str = ""

    @property
    def key(self) -> str:
        return products.KEYS[self.plane] + self.place


def environment(request: Request, defaults: trees.Tree) -> trees.Tree:
    """Return the user's environment file over what the rest of the stack's config implies."""
    # An empty section is null, and Helmfile would wipe all of its defaults for that.
    given = {name: section for name, section in request.args.environment.items() if section is not None}
    for path, leaf in trees.leaves(given):
        if isinstance(leaf, str) and "ref+" in leaf and "://" in leaf:
            raise errors.invalid(
                f"{request.key}.environment.{trees.spell(path)}",
                found="a Helmfile reference (ref+...) would be resolved outside the stack's history",
                allowed="the value itself, or {secretRef: NAME}",
                next_step="Replace it. To store a secret, run `pulumi config set --secret --path secrets.NAME`.",
            )
    shared = {"global.imagePullSecrets": registries.pull_secret_objects(request.settings)}
    implied = trees.nest(shared | defaults)
    # NVIDIA's base.yaml leaves blank what an environment must set, and people start from a copy of it.
    blank = [path for path, _ in trees.leaves(implied) if trees.get(given, path) == ""]
    merged = trees.merge(implied, idle.without(given, blank))
    if request.settings.mirror:
        host, _, path_in_host = registries.image(image_prefix(given), request.settings).partition("/")
        merged = trees.merge(merged, {"global": {"image": {"registry": host, "repository": path_in_host}}})
    sources = trees.get(merged, "global.helm.sources")
    if isinstance(sources, dict):
        # We fetch the charts, so the templates need no login.
        sources.pop("username", None)
        sources.pop("password", None)
    return merged


def image_prefix(given: trees.Tree) -> str:
    """Return where an environment file has NVIDIA's images; by default on NGC."""
    host, _, path = catalog.nvcf().images.partition("/")
    return f"{trees.get(given, 'global.image.registry') or host}/{trees.get(given, 'global.image.repository') or path}"
