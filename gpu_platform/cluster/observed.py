"""What guards know of a cluster, as plain data."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Literal

from ..data import trees
from . import _crd_decisions, _replies


@dataclasses.dataclass(frozen=True, kw_only=True)
class Resource:
    # As `Kind namespace/name`.
    name: str
    # The Helm release that made it, as `namespace/name`.
    release: str | None = None
    has_owner: bool = False
    body: trees.Tree = dataclasses.field(default_factory=dict, repr=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Node:
    labels: Mapping[str, str]
    schedulable: bool = True
    # Allocatable less requested, by resource. Empty where nothing needed it read.
    free: Mapping[str, float] = dataclasses.field(default_factory=dict)
    name: str = ""
    # As the kubelet reports them, such as "Ubuntu 24.04.3 LTS".
    os_image: str = ""
    kernel: str = ""
    # Whether a device plugin has announced NVIDIA GPUs on it.
    offers_gpus: bool = False
    # What device plugins have announced, healthy or not, by resource.
    _devices: Mapping[str, float] = dataclasses.field(default_factory=dict)
    _taints: Sequence[trees.Tree] = ()


@dataclasses.dataclass(frozen=True)
class Queues:
    # The number of messages in each of NATS's memory streams.
    messages: Mapping[str, int]
    # Why the counts may be incomplete.
    doubt: str | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class OpenBao:
    members: int = 3
    outdated: int = 0
    has_root_token: bool = True
    has_recovery_keys: bool = False
    has_unseal_secret: bool = False


@dataclasses.dataclass(frozen=True)
class HandChange:
    # The revision's number, kind, version and time.
    what: str
    # The paths of the values in which it differs from the config.
    values: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Nim:
    resources: Sequence[Resource] = ()
    # By kind, the schema of its spec in the operator version that the config declares.
    schemas: Mapping[str, trees.Tree] = dataclasses.field(default_factory=dict, repr=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Supplies:
    """What a cluster offers to NIM workloads. A part that no workload asks for is not read, and is empty."""

    # The labels of the workloads' namespace, or None if it does not exist yet.
    namespace_labels: Mapping[str, str] | None = None
    # The names of each Secret's keys, and never their values.
    secrets: Mapping[str, frozenset[str]] = dataclasses.field(default_factory=dict)
    # The spec of each volume claim.
    claims: Mapping[str, trees.Tree] = dataclasses.field(default_factory=dict)
    storage_classes: Sequence[trees.Tree] = ()
    # The class of each volume that waits for a claim. It is empty text for a volume with none.
    spare_volumes: frozenset[str] = frozenset()
    nodes: Sequence[Node] = ()
    has_cluster_autoscaler: bool = False
    # The spec of each Gateway, by `namespace/name`.
    gateways: Mapping[str, trees.Tree] = dataclasses.field(default_factory=dict)
    # Objects of which only the name matters, as `Kind name`.
    named: frozenset[str] = frozenset()
    # The versions of `resource.k8s.io` that are served.
    dra_versions: frozenset[str] = frozenset()
    # When the oldest running container of the NIM Operator started, as the API writes times.
    operator_started: str | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cluster:
    # Served now or shipped by the plan, as `group/Kind`.
    kinds: frozenset[str] = frozenset()
    crds: Mapping[str, Resource] = dataclasses.field(default_factory=dict)
    namespace_labels: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    namespaces_with_volumes: frozenset[str] = frozenset()
    # Each storage class, and whether it is the default.
    storage_classes: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    # Read only when the NVCA operator changes.
    csi_drivers: frozenset[str] | None = None
    nodes: Sequence[Node] = ()
    # Helm releases with a wanted release's name and namespace that this stack did not install.
    foreign_releases: frozenset[str] = frozenset()
    # The releases that belong to another stack, each with that stack's name.
    elsewhere: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # Releases that the stack is known to have deployed, whether Helm still has their records or not.
    claimed: frozenset[str] = frozenset()
    # Our releases that Pulumi's state lacks, and releases in the state that Helm no longer has.
    unrecorded: frozenset[str] = frozenset()
    vanished: frozenset[str] = frozenset()
    # `unread`: those two are only suspected. `old`: the cluster has had updates that the state knows nothing of.
    state: Literal["read", "unread", "old"] = "unread"
    # By release, a revision that someone's own Helm made.
    by_hand: Mapping[str, HandChange] = dataclasses.field(default_factory=dict)
    # By release that is being restored, the volume claims that it still lacks.
    missing_volumes: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    # By release, the log of each hook Job that failed.
    failed_hooks: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    # By release, the API path of each hook object that would fail its next run.
    leftover_hooks: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    # By the name of each pull secret, the namespaces that have it, and whether Pulumi made it there.
    pull_secrets: Mapping[str, Mapping[str, bool]] = dataclasses.field(default_factory=dict)
    nim: Nim = Nim()
    # Read only when NIM workloads are declared.
    _supplies: _Supplies | None = None
    openbao: OpenBao = OpenBao()
    # Read only when NATS is about to restart.
    queues: Queues | None = None
    # Deployments of the operators that we know, whoever installed them, by their app label.
    operators: Mapping[str, Sequence[Resource]] = dataclasses.field(default_factory=dict)
    # Workloads of releases about to be upgraded.
    workloads: Sequence[Resource] = ()
    # By CRD that will be replaced, its objects.
    instances: Mapping[str, Sequence[Resource]] = dataclasses.field(default_factory=dict)
    # By release that will be removed, the objects that need it.
    dependants: Mapping[str, Sequence[Resource]] = dataclasses.field(default_factory=dict)
    # By release, what becomes of its CRDs, where the update may write any.
    crd_decisions: Mapping[str, Sequence[_crd_decisions.Decision]] = dataclasses.field(default_factory=dict)
    # By release, objects that it would make and that exist without Helm's mark of that release.
    taken: Mapping[str, Sequence[Resource]] = dataclasses.field(default_factory=dict)
    # What the dry runs turned up.
    objections: Sequence[_replies.Objection] = ()


def resource(kind: str, body: trees.Tree) -> Resource:
    metadata = body["metadata"]
    notes = metadata.get("annotations") or {}
    owner = [notes.get(f"meta.helm.sh/release-{part}") for part in ("namespace", "name")]
    return Resource(
        name=f"{kind} " + "/".join(filter(None, [metadata.get("namespace"), metadata["name"]])),
        release="{}/{}".format(*owner) if all(owner) else None,
        has_owner=bool(metadata.get("ownerReferences")),
        body=body,
    )
