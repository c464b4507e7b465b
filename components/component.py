"""The base of all components: it turns a planned part into resources."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.data import trees
from gpu_platform.desired import specs
from gpu_platform.problems import errors
from gpu_platform.releases import changes
from gpu_platform.runs import workspace

from . import target as targets
from .steps import _first_crds, base, crds, namespace

_NVCF_GROUPS = ("NvcfDependencies", "NvcfServices", "NvcfIngress", "NvcfObservability")


class Component(pulumi.ComponentResource):
    # By `namespace/name`: chart, version, revision and status, as Helm reported them.
    deployed: dict[str, dict[str, pulumi.Output[object]]]

    def __init__(self, kind: str, name: str, target: targets.Target, opts: pulumi.ResourceOptions | None) -> None:
        super().__init__(f"gpu-platform:index:{kind}", name, None, opts)
        self._kind = kind
        self._target = target
        self.releases: dict[str, k8s.helm.v3.Release] = {}
        self.resources: list[pulumi.CustomResource] = []
        self.deployed = {}
        self._descriptions: dict[str, str] = {}

    def _deploy(self, part: specs.Part, after: Sequence[pulumi.Resource] = (), *, protect: bool = False) -> None:
        """`protect` covers the part's stateful releases."""
        if not part.complete:
            raise errors.RefusedError(part.notes)
        first = list(after)
        for name, labels in part.namespace_labels.items():
            first.append(
                namespace.Namespace(
                    name,
                    self._target.access,
                    owner=self._kind,
                    labels=self._target.resolve(labels),
                    opts=pulumi.ResourceOptions(parent=self, depends_on=self._target.namespace(name)),
                )
            )
        first += [self._object(manifest) for manifest in part.objects]
        for change in self._target.workspace.decide(part.releases):
            self._release(change, first, protect and change.prepared.release.stateful)
        for manifest in part.resources:
            self.resources.append(self._object(manifest, [*first, *self.releases.values(), *self.resources]))

    def _landed(self) -> pulumi.Output[bool]:
        """Whether all of it is as this run wants it. Unknown if some of it failed or was left out."""
        described = pulumi.Output.all(**{name: release.description for name, release in self.releases.items()})
        # A resource that failed to update still has its ID.
        outputs = [getattr(each, "context" if isinstance(each, base.Step) else "metadata") for each in self.resources]
        return pulumi.Output.all(described, *outputs).apply(lambda got: (got[0] or {}) == self._descriptions)

    def _finish(self, **outputs: pulumi.Input[object]) -> None:
        self.register_outputs({"releases": self.deployed, **outputs})

    def _object(
        self, manifest: trees.Tree, after: Sequence[pulumi.Resource] = (), *, protect: bool = False
    ) -> pulumi.CustomResource:
        place = manifest["metadata"].get("namespace")
        name = "/".join(filter(None, [place, manifest["metadata"]["name"]]))
        opts = pulumi.ResourceOptions(
            parent=self,
            provider=self._target.provider,
            protect=protect or None,
            depends_on=[*after, *(self._target.namespace(place) if place else [])],
        )
        self._target._declare(manifest, f"gpu-platform:index:{self._kind}$", protect=protect)
        body = self._target.resolve(manifest)
        match manifest["kind"]:
            case "ResourceQuota":
                return k8s.core.v1.ResourceQuota(name, metadata=body["metadata"], spec=body["spec"], opts=opts)
            case "PodDisruptionBudget":
                return k8s.policy.v1.PodDisruptionBudget(name, metadata=body["metadata"], spec=body["spec"], opts=opts)
            case "Secret":
                data = {"type": body["type"], "string_data": body["stringData"]}
                return k8s.core.v1.Secret(name, metadata=body["metadata"], opts=opts, **data)
        return k8s.apiextensions.CustomResource(
            name, body["apiVersion"], body["kind"], body["spec"], body["metadata"], opts=opts
        )

    def _release(self, change: changes.Change, after: Sequence[pulumi.Resource], protect: bool) -> None:
        target, prepared, spec = self._target, change.prepared, change.prepared.release
        first = [*after, *target.namespace(spec.namespace)]
        if spec.crds != "helm":
            first.append(crds.Crds(prepared, target.access, pulumi.ResourceOptions(parent=self)))
        if prepared.survey.get("first"):
            first.append(_first_crds.FirstCrds(prepared, target.access, pulumi.ResourceOptions(parent=self)))
        release = k8s.helm.v3.Release(
            spec.id,
            name=spec.name,
            namespace=spec.namespace,
            chart=prepared.chart.relative_path,
            version=prepared.chart.content.version,
            description=change.description,
            values=target.resolve(prepared.values),
            # Without these, empty values keep the old ones and [] keeps a chart's default.
            reset_values=True,
            allow_null_values=True,
            skip_crds=spec.crds != "helm",
            atomic=workspace._is_atomic(change),
            wait_for_jobs=True,
            timeout=spec.timeout,
            max_history=10,
            opts=pulumi.ResourceOptions(
                parent=self,
                provider=target.provider,
                protect=protect or None,
                aliases=_earlier_urns(self._kind, spec.id),
                # Helm has one release of a name.
                delete_before_replace=True,
                depends_on=target.needed_by(prepared).apply(lambda needed: [*first, *needed]),
            ),
        )
        target.add(prepared, release)
        self.releases[spec.id] = release
        self._descriptions[spec.id] = change.description
        status = base._or_unknown(release.status)
        self.deployed[spec.id] = {field: getattr(status, field) for field in ("chart", "version", "revision", "status")}


def _earlier_urns(kind: str, name: str) -> list[str]:
    """An adopted release has no parent yet, and a bundle may move one to another group. Neither may uninstall it."""
    others = [other for other in _NVCF_GROUPS if other != kind] if kind in _NVCF_GROUPS else []
    parents = ["", *(f"gpu-platform:index:{other}$" for other in others)]
    prefix = f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::"
    return [f"{prefix}{parent}kubernetes:helm.sh/v3:Release::{name}" for parent in parents]
