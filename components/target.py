"""The cluster that components deploy to, and what they share there."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform._ledger import model
from gpu_platform._manifests import order
from gpu_platform.cluster import namespaces
from gpu_platform.data import late, trees
from gpu_platform.desired import registries, specs
from gpu_platform.desired._manifests import Manifest
from gpu_platform.plans import whole
from gpu_platform.problems import findings
from gpu_platform.releases import changes, ordering, preparation
from gpu_platform.rollouts import model as rollouts
from gpu_platform.runs import _pulumi_state, workspace
from gpu_platform.settings import stack

from . import _failures, _references
from . import _inputs as inputs
from .steps import base, namespace

if TYPE_CHECKING:
    from . import component


class Target:
    """One cluster. Make one for each, and hand it to every component there."""

    def __init__(self, space: workspace.Workspace) -> None:
        self.workspace = space
        self.settings = space.settings
        self.access = space.access
        self.releases: dict[str, k8s.helm.v3.Release] = {}
        self._prepared: list[preparation.Prepared] = []
        self._order: dict[str, list[str]] = {}
        self._manifests: list[Manifest] = []
        self._manifest_steps: dict[str, pulumi.Resource] = {}
        self._manifest_order: dict[str, list[str]] = {}
        self._late: dict[late.Token, pulumi.Input[str]] = {}
        self._namespaces: dict[str, list[pulumi.Resource]] = {}
        self._objects: list[model.Declared] = []
        self._inputs = inputs.Inputs(secrets={t.name: text for t, text in space.known.items() if t.kind == "secret"})
        # The resource that messages go to, and the options of each resource that has no component above it.
        self._scope: pulumi.Resource | None = None
        self._options = pulumi.ResourceOptions()
        self._warned: set[findings.Finding] = set()
        # What has passed a review: by config key, the settings and the part; and by release, the change.
        self._reviewed: dict[str, tuple[Any, specs.Part]] = {}
        self._fleets: dict[str, rollouts.Fleet] = {}
        self._changes: dict[str, changes.Change] = {}
        # The `controlPlane` output of the stack that `nvca.controlPlane` names.
        self._remote: trees.Tree | None = None
        # By config key.
        self._made: dict[str, list[component.Component]] = {}

    @classmethod
    def of(
        cls,
        name: str,
        settings: Mapping[str, Any] | stack.Stack | None = None,
        opts: pulumi.ResourceOptions | None = None,
        *,
        kubeconfig: pulumi.Input[Any] | None = None,
    ) -> "Target":
        """For a program with several clusters, or with Outputs. `settings` are those that components share."""
        with _failures.plain_errors(is_in_config=False):
            given = inputs.Inputs()
            made = cls._with(given.settings(settings or {}), given, kubeconfig, opts, name)
            made._put_under(pulumi.ComponentResource("gpu-platform:index:Target", name, None, made._after(opts)))
            return made

    @classmethod
    def _with(
        cls,
        settings: stack.Stack,
        given: inputs.Inputs,
        kubeconfig: object,
        opts: pulumi.ResourceOptions | None,
        name: str | None,
    ) -> "Target":
        """With no name, it is the stack's own platform, whose resources have the names that gpuctl knows."""
        space = workspace.Workspace(settings, given.secrets, stack_name=pulumi.get_stack(), owner=_owner(name))
        space._prefix = f"{name}:" if name else ""
        context = settings.cluster and settings.cluster.context
        if kubeconfig is None and (provider := _provider_in(opts)):
            kubeconfig, context = getattr(provider, "kubeconfig", None), context or getattr(provider, "context", None)
        if kubeconfig is not None:
            space.access = given.access(kubeconfig, context)
        made = cls(space)
        made._inputs = given
        return made

    def _after(self, opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions:
        """Add the resources that the Outputs come from, so that a cluster is deleted after what is in it."""
        return pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(depends_on=list(self._inputs.sources)))

    def _put_under(self, scope: pulumi.Resource) -> None:
        vars(scope)["_prefix"] = self.workspace._prefix
        self._scope, self._options = scope, pulumi.ResourceOptions(parent=scope)
        # Guards are to see the cluster as the resources in `depends_on` leave it.
        inputs.wait(scope.urn.future())

    def _name(self, text: str) -> str:
        return self.workspace._prefix + text

    def _shared(self, **more: Any) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions.merge(self._options, pulumi.ResourceOptions(**more))

    @functools.cached_property
    def _exported(self) -> trees.Tree:
        """Return the stack's last outputs."""
        return inputs.wait(_references.own_outputs_among_others())

    def _accept(self, plan: whole.Plan, decided: Sequence[changes.Change], remote: trees.Tree | None) -> None:
        """From here on, components deploy this and plan nothing."""
        for row, args in plan.settings._components():
            self._reviewed[row.key] = args, plan.parts.get(row.key, specs.Part())
        self._changes |= {change.prepared.release.id: change for change in decided}
        self._remote = remote or self._remote

    @functools.cached_property
    def provider(self) -> k8s.Provider:
        # Empty, not absent: the SDK would otherwise store this machine's KUBECONFIG in state.
        kubeconfig = self.access.kubeconfig or ""
        return k8s.Provider(
            self._name("cluster"),
            context=self.access.context,
            kubeconfig=pulumi.Output.secret(kubeconfig) if self.access.inline else kubeconfig,
            # Constant, so that a new endpoint or CA never replaces every release.
            cluster_identifier="gpu-platform",
            opts=self._shared(version=_pulumi_state.KUBERNETES_PLUGIN),
        )

    def namespace(self, name: str) -> list[pulumi.Resource]:
        """Return the namespace and our pull secrets in it, registered on first use."""
        if name not in self._namespaces:
            labels = namespaces.claim(pulumi.get_stack())
            made = namespace.Namespace(name, self.access, labels=labels, opts=self._shared())
            self._namespaces[name] = [made]
            for secret in self.settings.pull_secrets:
                if secret.login:
                    self._declare({"kind": "Secret", "metadata": {"name": secret.name, "namespace": name}})
                    self._namespaces[name].append(
                        k8s.core.v1.Secret(
                            self._name(f"{name}/{secret.name}"),
                            metadata={"name": secret.name, "namespace": name},
                            type="kubernetes.io/dockerconfigjson",
                            string_data=self.resolve({".dockerconfigjson": registries.docker_config(secret.login)}),
                            opts=self._shared(provider=self.provider, depends_on=[made]),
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
        def needed() -> list[pulumi.Resource]:
            if prepared.release.id not in self._order:
                self._order = ordering.predecessors(self._prepared)
            releases = [self.releases[name] for name in self._order[prepared.release.id]]
            return [*releases, *self._ordered_with_manifests(prepared.release.id)]

        return _once_composed(needed)

    def _needed_by_manifest(self, manifest: Manifest) -> pulumi.Output[list[pulumi.Resource]]:
        """It waits for a namespace that a component deploys to, and asks for no other."""

        def needed() -> list[pulumi.Resource]:
            home = self._namespaces.get(manifest.namespace or "", [])
            return [*self._inputs.sources, *home, *self._ordered_with_manifests(manifest.id)]

        return _once_composed(needed)

    def _needed_by_object(self, item: trees.Tree) -> pulumi.Output[list[pulumi.Resource]]:
        return _once_composed(lambda: [self._manifest_steps[name] for name in order.needed_by(item, self._manifests)])

    def _ordered_with_manifests(self, name: str) -> list[pulumi.Resource]:
        if not self._manifests:
            return []
        if name not in self._manifest_order:
            self._manifest_order = order.waits(self._manifests, self._prepared, ordering.predecessors(self._prepared))
        return [self._manifest_steps.get(each) or self.releases[each] for each in self._manifest_order[name]]

    def _fill(self, text: str) -> pulumi.Output[str]:
        tokens = list(late.find(text))

        def values() -> pulumi.Output[list[str]]:
            known = self.workspace.known | dict.fromkeys(self._inputs.unknown) | self._late
            if missing := [str(token) for token in tokens if token not in known]:
                raise pulumi.RunError(f"No component or secret provides {late.describe(missing[0])}.")
            return pulumi.Output.all(*(base._or_unknown(pulumi.Output.from_input(known[token])) for token in tokens))

        filled = _once_composed(values).apply(lambda got: late.fill(text, dict(zip(tokens, got, strict=True))))
        return pulumi.Output.secret(filled) if late.holds_secret(text) else filled


def _owner(name: str | None = None) -> str:
    """Whose ledger it is. Each platform of a program has its own, since several may share a cluster."""
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    return f"{stack}:{name.replace('/', '-')}" if name else stack


def _provider_in(opts: pulumi.ResourceOptions | None) -> pulumi.ProviderResource | None:
    """Return the user's Kubernetes provider, which tells us the cluster. Resources go through one of our own."""
    if not opts:
        return None
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    inherited = opts.parent and opts.parent.get_provider("kubernetes:index:Provider")
    return next((each for each in (opts.provider, *listed, inherited) if isinstance(each, k8s.Provider)), None)


def _once_composed(compute: Callable[[], Any]) -> pulumi.Output[Any]:
    """An apply runs when the program yields, by which time the components made in one go exist, in any order."""
    return pulumi.Output.from_input(True).apply(lambda _: compute())
