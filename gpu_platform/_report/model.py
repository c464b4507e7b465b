"""The report as plain data. Text, Markdown and JSON all show this and nothing else. All of it is safe to show."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Literal

from ..diffs import fields, releases
from ..problems import findings

Part = Literal["yours", "nodes", "findings", "vendor", "details"]
# In the order in which they are shown.
HEADINGS: dict[Part, str] = {
    "yours": "Your changes",
    "nodes": "Nodes",
    "findings": "Findings",
    "vendor": "The vendor's changes",
    "details": "Details",
}


@dataclasses.dataclass(frozen=True)
class Section:
    part: Part
    # What it is about: a release, an object, a config key, or a finding's id.
    subject: str
    headline: str
    lines: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Fact:
    """One line of the summary."""

    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class ObjectChange:
    """To an object outside any release: a NIM workload, a manifest, or one that a component makes."""

    # As `Kind namespace/name`.
    name: str
    # The config key that it comes from.
    key: str
    action: Literal["create", "update", "replace", "delete", "leave"]
    fields: tuple["fields.Field", ...] = ()
    # Of one that is created, as YAML.
    content: str = ""
    restarts: bool = False
    # The data that is lost with it.
    loses: str | None = None
    # Why one that leaves the config stays in the cluster.
    stays: str | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class NodeChange:
    name: str
    # The config key of its driver.
    key: str
    version_before: str | None
    version_after: str | None
    # The new MIG layout or sharing, if that changes.
    devices: str | None = None
    evicts: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Changes:
    releases: Sequence["releases.Diff"] = ()
    objects: Sequence[ObjectChange] = ()
    nodes: Sequence[NodeChange] = ()
    # Settings that act outside any release or object, such as `nvcf.protect`.
    settings: Sequence[fields.Field] = ()
    irreversible: Sequence[str] = ()
    consents: Sequence[str] = ()
    waivers: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.releases or self.objects or self.nodes or self.settings)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Report:
    # As ORGANIZATION/PROJECT/NAME.
    stack: str
    summary: Sequence[Fact]
    sections: Sequence[Section]
    changes: Changes
    findings: Sequence["findings.Finding"]
    # None for a plan that is refused, or that is not wholly known.
    fingerprint: str | None
    # By subject, a digest of what changes there.
    digests: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def of(self, part: Part) -> list[Section]:
        return [section for section in self.sections if section.part == part]
