"""Each chart is fetched once and kept in the project as .charts/<name>-<digest>.tgz.

That path is what Pulumi stores. So a moved checkout or a rotated registry key changes nothing,
and changed content is a change.
"""

import contextlib
import dataclasses
import functools
import hashlib
import pathlib
from collections.abc import Mapping

from ..data import late, versions
from ..desired import specs
from ..files import _disk, archives, cache
from ..problems import errors
from ..settings import fields, stack
from ..tools import _logins
from . import content, folders, repositories

FOLDER = ".charts"


@dataclasses.dataclass(frozen=True)
class Stored:
    content: content.Content
    project: pathlib.Path
    # Manifests that `rendering` may hand out once more in this run, by what they were rendered from.
    _spare: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def relative_path(self) -> str:
        return f"{FOLDER}/{self.content.name}-{self.content.digest[:16]}.tgz"

    @property
    def path(self) -> pathlib.Path:
        return self.project / self.relative_path


def _keep(chart: content.Content, project: pathlib.Path) -> Stored:
    stored = Stored(chart, project)
    if not _is_intact(stored):
        cache.write_atomically(stored.path, archives.pack(chart.files, chart.name))
    return stored


def _is_intact(stored: Stored) -> bool:
    """Whether the project's archive has the chart's files. Another zlib packs the same files differently."""
    top = f"{stored.content.name}/"

    def unpack() -> str:
        return archives.digest(archives.below(archives.read(stored.path), top))

    try:
        # Unpacking takes twenty times as long as this checksum.
        key = cache.fingerprint(top, hashlib.sha256(stored.path.read_bytes()).hexdigest())
        # A read-only cache only makes this slower.
        with contextlib.suppress(_disk.WriteError):
            return bool(cache.remembered(f"packed/{key}", unpack) == stored.content.digest)
        return unpack() == stored.content.digest
    except (errors.FetchError, OSError):
        return False


def _repository(chart: specs.Chart) -> str:
    if not chart.repository:
        raise errors.FetchError(f"The catalog does not know the chart {chart.name}. Set its `repository` or `folder`.")
    return chart.repository


@dataclasses.dataclass(frozen=True)
class Store:
    project: pathlib.Path
    settings: stack.Stack
    secrets: Mapping[late.Token, str] = dataclasses.field(repr=False)

    def get(self, chart: specs.Chart) -> Stored:
        found = self._read(chart)
        if found.name != chart.name or not versions.same(found.version, chart.version):
            raise errors.FetchError(
                f"Asked for {chart.name} {chart.version}, but its Chart.yaml says "
                f"{found.name} {found.version}. Correct the version, or the chart."
            )
        pinned = self.settings.chart_digests.get(f"{found.name}@{found.version}")
        if pinned and pinned != f"sha256:{found.digest}":
            raise errors.invalid(
                f'chartDigests["{found.name}@{found.version}"]',
                found=f"the chart that was fetched has the digest sha256:{found.digest}",
                allowed=f"{pinned}, which is what was promoted",
                next_step="Find out why the two sources differ for this version. To accept it, remove this entry.",
            )
        return _keep(found, self.project)

    def versions(self, chart: specs.Chart) -> list[str]:
        """Return the versions of the chart that its source offers."""
        if folder := self._folder(chart):
            return [found.version for _, found in folders.charts_in(folder) if found.name == chart.name]
        return repositories.offered(_repository(chart), chart.name, self._login(chart))

    def _read(self, chart: specs.Chart) -> content.Content:
        if chart.files:
            return content.Content(chart.files)
        if folder := self._folder(chart):
            return folders.find(folder, chart.name, chart.version)
        key = cache.fingerprint(_repository(chart), chart.name, chart.version)
        download = functools.partial(self._download, chart)
        return cache._read_folder(f"charts/{key[:32]}", download, lambda kept: content.read(kept / "chart.tgz"))

    def _download(self, chart: specs.Chart, into: pathlib.Path) -> content.Content:
        archive, logins = into / "chart.tgz", _logins.filled(self.settings.logins, self.secrets)
        repositories.download(_repository(chart), chart.name, chart.version, self._login(chart), archive, logins)
        return content.read(archive)  # a login page served with status 200 must not be cached

    def _folder(self, chart: specs.Chart) -> pathlib.Path | None:
        location, key = chart._folder or (self.settings.charts.folder, "charts.folder")
        folder = fields.resolve(fields.locate(location, key), self.project) if location else None
        if folder and not folder.is_dir():
            raise errors.FetchError(f"{folder} is not a folder. Correct `{key}`.")
        return folder

    def _login(self, chart: specs.Chart) -> repositories.Login | None:
        if chart.login:
            user, password = late.fill(list(chart.login), self.secrets)
            return None if late.find(password) else (user, password)
        logins = _logins.filled(self.settings.logins, self.secrets)
        return _logins.find(logins, repositories.host(chart.repository or ""))
