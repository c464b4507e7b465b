"""Each chart is fetched once and kept in the project as .charts/<name>-<digest>.tgz.

That path is what Pulumi stores. So a moved checkout or a rotated registry key changes nothing,
and changed content is a change.
"""

import dataclasses
import pathlib
from collections.abc import Mapping

from .. import archives, cache, errors, late, versions
from ..plans import specs
from ..settings import fields, stack
from . import content, folders, repositories

FOLDER = ".charts"


@dataclasses.dataclass(frozen=True)
class Stored:
    content: content.Content
    project: pathlib.Path

    @property
    def relative_path(self) -> str:
        return f"{FOLDER}/{self.content.name}-{self.content.digest[:16]}.tgz"

    @property
    def path(self) -> pathlib.Path:
        return self.project / self.relative_path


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
        stored = Stored(found, self.project)
        if not stored.path.is_file():
            cache.write_atomically(stored.path, archives.pack(found.files, found.name))
        return stored

    def _read(self, chart: specs.Chart) -> content.Content:
        if chart.files:
            return content.Content(chart.files)
        if location := self.settings.charts.folder:
            folder = fields.resolve(fields.locate(location, "charts.folder"), self.project)
            return folders.find(folder, chart.name, chart.version)
        repository = chart.repository
        assert repository

        def download(into: pathlib.Path) -> None:
            login = chart.login or self._login(repository)
            if login:
                login = late.fill(login[0], self.secrets), late.fill(login[1], self.secrets)
            repositories.download(repository, chart.name, chart.version, login, into / "chart.tgz")
            content.read(into / "chart.tgz")  # a login page served with status 200 must not be cached

        key = cache.fingerprint(repository, chart.name, chart.version)
        return content.read(cache.folder(f"charts/{key[:32]}", download) / "chart.tgz")

    def _login(self, repository: str) -> repositories.Login | None:
        for login in self.settings.logins:
            if login.host == repositories.host(repository):
                return login.username, login.password
        return None
