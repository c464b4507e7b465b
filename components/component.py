"""The base of all components: it turns a planned part into resources."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as k8s

from gpu_platform.data import trees
from gpu_platform.desired import specs
from gpu_platform.problems import errors
from gpu_platform.releases import changes
from gpu_platform.runs import workspace

from . import _alone, _waits
from . import target as targets
from .steps import _aggregation, _first_crds, base, crds, namespace

_NVCF_GROUPS = ("NvcfDependencies", "NvcfServices", "NvcfIngress", "NvcfObservability")


class Component(pulumi.ComponentResource):
    # By `namespace/name`: chart, version, revision and status, as Helm reported them.
    deployed: dict[str, dict[str, pulumi.Output[object]]]

    def __init__(self, kind: str, name: str, target: targets.Target, opts: pulumi.ResourceOptions | None) -> None:
        super().__init__(f"gpu-platform:index:{kind}", target._name(name), None, target._shared().merge(opts))
        self._kind, self._own_name, self._prefix = kind, name, target._name("")
        self._target, self._narrator = target, _waits.narrator(target)
        self.releases: dict[str, k8s.helm.v3.Release] = {}
        self.resources: list[pulumi.CustomResource] = []
        self.deployed = {}
        self._descriptions: dict[str, str] = {}
        # The outputs that this component adds to the platform's.
        self._exports: dict[str, pulumi.Output[str]] = {}

    def _part(self, key: str, args: object) -> specs.Part:
        """Return the reviewed part for this config key. A component that is used alone is reviewed here."""
        if self._target._reviewed.get(key, (None,))[0] != args:
            _alone.review(self._target, key, args, self._own_name)
        self._target._made.setdefault(key, []).append(self)
        return self._target._reviewed[key][1]

    def _deploy(self, part: specs.Part, after: Sequence[pulumi.Resource] = (), *, protect: bool = False) -> None:
        """Register the part's resources after those in `after`. `protect` applies to its stateful releases."""
        if not part.complete:
            raise errors.RefusedError(part.notes)
        first = [*after, *self._target._inputs.sources]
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
        for release in part.releases:
            self._release(self._target._changes[release.id], first, protect and release.stateful)
        for manifest in part.resources:
            self.resources.append(self._object(manifest, [*first, *self.releases.values(), *self.resources]))

    def _landed(self) -> pulumi.Output[bool]:
        """Whether every resource is as this run wants it. The result is unknown if one failed or was left out."""
        described = pulumi.Output.all(**{name: release.description for name, release in self.releases.items()})
        # A resource that failed to update still has its ID.
        outputs = [getattr(each, "context" if isinstance(each, base.Step) else "metadata") for each in self.resources]
        return pulumi.Output.all(described, *outputs).apply(lambda got: (got[0] or {}) == self._descriptions)

    def _finish(self, **outputs: pulumi.Input[object]) -> None:
        self.register_outputs({"releases": self.deployed, **outputs})

    def _object(
        self,
        manifest: trees.Tree,
        after: Sequence[pulumi.Resource] = (),
        *,
        protect: bool = False,
        needs_manifests: bool = False,
    ) -> pulumi.CustomResource:
        place = manifest["metadata"].get("namespace")
        name = self._target._name("/".join(filter(None, [place, manifest["metadata"]["name"]])))
        first = [*after, *(self._target.namespace(place) if place else [])]
        needed = self._target._needed_by_object(manifest) if needs_manifests else None
        opts = pulumi.ResourceOptions(
            parent=self,
            provider=self._target.provider,
            protect=protect or None,
            depends_on=first if needed is None else needed.apply(lambda steps: [*first, *steps]),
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
        opts = pulumi.ResourceOptions(
            parent=self,
            provider=target.provider,
            protect=protect or None,
            aliases=self._earlier_urns(target._name(spec.id)),
            # Helm allows only one release of each name.
            delete_before_replace=True,
            # A new timeout is for the next change. By itself it would make a revision, and run the hooks again.
            ignore_changes=["timeout"] if change.action == "none" else None,
            depends_on=target.needed_by(prepared).apply(lambda needed: [*first, *needed]),
        )
        release = k8s.helm.v3.Release(
            target._name(spec.id),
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
            opts=opts,
        )
        self._narrator.follow_release(release, change, opts)
        if spec._is_addon and prepared.survey.get("aggregates"):
            after_release = pulumi.ResourceOptions(parent=self, depends_on=[release])
            _aggregation.Aggregation(spec.id, target.workspace._owner, target.access, after_release)
        target.add(prepared, release)
        self.releases[spec.id] = release
        self._descriptions[spec.id] = change.description
        status = base._or_unknown(release.status)
        self.deployed[spec.id] = {field: getattr(status, field) for field in ("chart", "version", "revision", "status")}

    def _earlier_urns(self, name: str) -> list[pulumi.Input[str]]:
        """Return the URNs that this release may have had, so that a change of parent does not uninstall it.

        An adopted release has no parent, and a new NVCF bundle may move a release to another group.
        """
        ending = f"kubernetes:helm.sh/v3:Release::{name}"

        def under(kind: str) -> pulumi.Output[str]:
            return self.urn.apply(lambda urn: f"{urn.partition(f':index:{self._kind}::')[0]}:index:{kind}${ending}")

        others = [other for other in _NVCF_GROUPS if other != self._kind] if self._kind in _NVCF_GROUPS else []
        return [f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{ending}", *map(under, others)]
