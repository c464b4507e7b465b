"""The cluster that components deploy to, and what they share there."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform._ledger import model
from gpu_platform.cluster import namespaces
from gpu_platform.data import late, trees
from gpu_platform.desired import registries
from gpu_platform.releases import ordering, preparation
from gpu_platform.runs import workspace

from .steps import base, namespace


class Target:
    """Make one per program, and hand it to every component."""

    def __init__(self, space: workspace.Workspace) -> None:
        self.workspace = space
        self.settings = space.settings
        self.access = space.access
        self.releases: dict[str, k8s.helm.v3.Release] = {}
        self._prepared: list[preparation.Prepared] = []
        self._late: dict[late.Token, pulumi.Input[str]] = dict(space.known)
        self._namespaces: dict[str, list[pulumi.Resource]] = {}
        self._objects: list[model.Declared] = []

    @functools.cached_property
    def provider(self) -> k8s.Provider:
        # Empty, not absent: the SDK would otherwise store this machine's KUBECONFIG in state.
        kubeconfig = self.access.kubeconfig or ""
        return k8s.Provider(
            "cluster",
            context=self.access.context,
            kubeconfig=pulumi.Output.secret(kubeconfig) if self.access.inline else kubeconfig,
            # Constant, so that a new endpoint or CA never replaces every release.
            cluster_identifier="gpu-platform",
        )

    def namespace(self, name: str) -> list[pulumi.Resource]:
        """The namespace and our pull secrets in it, registered on first use."""
        if name not in self._namespaces:
            made = namespace.Namespace(name, self.access, labels=namespaces.claim(pulumi.get_stack()))
            self._namespaces[name] = [made]
            for secret in self.settings.pull_secrets:
                if secret.login:
                    self._declare({"kind": "Secret", "metadata": {"name": secret.name, "namespace": name}})
                    self._namespaces[name].append(
                        k8s.core.v1.Secret(
                            f"{name}/{secret.name}",
                            metadata={"name": secret.name, "namespace": name},
                            type="kubernetes.io/dockerconfigjson",
                            string_data=self.resolve({".dockerconfigjson": registries.docker_config(secret.login)}),
                            opts=pulumi.ResourceOptions(provider=self.provider, depends_on=[made]),
                        )
                    )
        return self._namespaces[name]

    def _declare(self, manifest: trees.Tree, parent: str = "", *, protect: bool = False) -> None:
        """Note an object for the ledger, with the type that its URN has."""
        version, kind, metadata = manifest.get("apiVersion", "v1"), manifest["kind"], manifest["metadata"]
        own_type = f"kubernetes:{version if '/' in version else f'core/{version}'}:{kind}"
        place = {"name": metadata["name"], "namespace": metadata.get("namespace")}
        self._objects.append(
            model.Declared(api_version=version, kind=kind, type=parent + own_type, protect=protect, **place)
        )

    def provide(self, values: Mapping[late.Token, pulumi.Input[str]]) -> None:
        """Give late values to all components, those registered earlier included."""
        self._late.update(values)

    def resolve(self, tree: Any) -> Any:
        """Substitute leaf by leaf, so that a secret masks its own leaf and no more."""
        return trees.map_leaves(tree, lambda _, leaf: self._fill(leaf) if late.find(leaf) else leaf)

    def add(self, prepared: preparation.Prepared, release: k8s.helm.v3.Release) -> None:
        self._prepared.append(prepared)
        self.releases[prepared.release.id] = release

    def needed_by(self, prepared: preparation.Prepared) -> pulumi.Output[list[pulumi.Resource]]:
        return _once_composed(lambda: [self.releases[name] for name in self._order[prepared.release.id]])

    @functools.cached_property
    def _order(self) -> dict[str, list[str]]:
        return ordering.predecessors(self._prepared)

    def _fill(self, text: str) -> pulumi.Output[str]:
        tokens = list(late.find(text))

        def values() -> pulumi.Output[list[str]]:
            if missing := [str(token) for token in tokens if token not in self._late]:
                raise pulumi.RunError(f"No component or secret provides {late.describe(missing[0])}.")
            return pulumi.Output.all(
                *(base._or_unknown(pulumi.Output.from_input(self._late[token])) for token in tokens)
            )

        filled = _once_composed(values).apply(lambda got: late.fill(text, dict(zip(tokens, got, strict=True))))
        return pulumi.Output.secret(filled) if late.holds_secret(text) else filled


def _once_composed(compute: Callable[[], Any]) -> pulumi.Output[Any]:
    """An apply runs when the program yields, by which time all components exist, in whatever order."""
    return pulumi.Output.from_input(True).apply(lambda _: compute())
