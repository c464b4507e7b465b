"""Downloading one chart from an HTTPS or OCI repository. A login never reaches an argument list."""

import base64
import hashlib
import json
import pathlib
import re
import urllib.parse

import yaml

from .. import cache, downloads, errors, trees, versions
from ..tools import programs

Login = tuple[str, str]


def host(url: str) -> str:
    return urllib.parse.urlsplit(url).netloc


def download(repository: str, name: str, version: str, login: Login | None, target: pathlib.Path) -> None:
    with cache.scratch() as scratch:
        pull = _pull_oci if repository.startswith("oci://") else _pull_https
        target.write_bytes(pull(repository.rstrip("/"), name, version, login, scratch).read_bytes())


def offered(repository: str, name: str, login: Login | None) -> list[str]:
    repository = repository.rstrip("/")
    with cache.scratch() as scratch:
        if not repository.startswith("oci://"):
            return list(_index(repository, name, login, scratch))
        shown = _helm(["show", "chart", f"{repository}/{name}"], repository, login, scratch)
        return re.findall(r"^version: (\S+)", shown, re.MULTILINE)


def _index(repository: str, name: str, login: Login | None, scratch: pathlib.Path) -> dict[str, trees.Tree]:
    downloads.save(f"{repository}/index.yaml", scratch / "index.yaml", login=login)
    try:
        index = yaml.load((scratch / "index.yaml").read_bytes(), yaml.CBaseLoader)
        return {entry["version"]: entry for entry in trees.get(index, ["entries", name], [])}
    except (yaml.YAMLError, TypeError, KeyError):
        raise errors.FetchError(f"{repository}/index.yaml is not a Helm index. Check the address.") from None


def _pull_https(repository: str, name: str, version: str, login: Login | None, scratch: pathlib.Path) -> pathlib.Path:
    entries = _index(repository, name, login, scratch)
    entry = next((entry for listed, entry in entries.items() if versions.same(listed, version)), None)
    if not entry or not entry.get("urls"):
        raise errors.FetchError(
            f"{repository} has no {name} {version} (it lists {', '.join(list(entries)[:10]) or 'none'}). "
            "Choose a version that is there."
        )
    url = urllib.parse.urljoin(f"{repository}/", entry["urls"][0])
    archive = scratch / "chart.tgz"
    downloads.save(url, archive, login=login if url.startswith(f"https://{host(repository)}/") else None)
    if entry.get("digest") and entry["digest"] != hashlib.sha256(archive.read_bytes()).hexdigest():
        raise errors.FetchError(f"{url} does not have the digest that its index gives. Run again.")
    return archive


def _pull_oci(repository: str, name: str, version: str, login: Login | None, scratch: pathlib.Path) -> pathlib.Path:
    _helm(
        ["pull", f"{repository}/{name}", f"--version={version}", f"--destination={scratch}"], repository, login, scratch
    )
    return next(scratch.glob("*.tgz"))


def _helm(arguments: list[str], repository: str, login: Login | None, scratch: pathlib.Path) -> str:
    # Without a login of ours, Helm's own logins and Docker's credential helpers apply.
    if login:
        auth = base64.b64encode(":".join(login).encode()).decode()
        (scratch / "login.json").write_text(json.dumps({"auths": {host(repository): {"auth": auth}}}))
        arguments.append(f"--registry-config={scratch / 'login.json'}")
    try:
        return programs.run("helm", arguments)
    except errors.ToolError as error:
        raise errors.FetchError(
            f"Cannot read {repository}: {error}. Check the version, and the entry for {host(repository)} in `logins`."
        ) from None
