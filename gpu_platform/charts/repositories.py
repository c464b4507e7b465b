"""Downloading one chart from an HTTPS or OCI repository. A login never reaches an argument list."""

import base64
import contextlib
import hashlib
import json
import pathlib
import urllib.parse
from collections.abc import Mapping

import yaml

from ..data import trees, versions
from ..files import cache, downloads
from ..problems import errors
from ..tools import _logins, programs

Login = tuple[str, str]


def host(url: str) -> str:
    return urllib.parse.urlsplit(url).netloc


def download(
    repository: str,
    name: str,
    version: str,
    login: Login | None,
    target: pathlib.Path,
    other_logins: Mapping[str, Login] | None = None,
) -> None:
    """`login` is the repository's. Its index may send us to another host, which gets its own from `other_logins`."""
    repository = repository.rstrip("/")
    logins = {**(other_logins or {}), **({host(repository): login} if login else {})}
    with cache.scratch() as scratch:
        if repository.startswith("oci://"):
            archive = _pull_oci(f"{repository}/{name}", version, login, scratch)
        else:
            archive = _pull_listed(repository, name, version, logins, scratch)
        cache.write_atomically(target, archive.read_bytes())


def offered(repository: str, name: str, login: Login | None) -> list[str]:
    repository = repository.rstrip("/")
    if repository.startswith("oci://"):
        return _tags(f"{repository}/{name}", login)
    with cache.scratch() as scratch:
        return list(_index(repository, name, login, scratch))


def _tags(address: str, login: Login | None) -> list[str]:
    """Helm cannot be asked: it skips every tag that starts with a `v`."""
    from ..images import registry

    where = host(address)
    if not login:
        helms_own = programs.run("helm", ["env", "HELM_REGISTRY_CONFIG"]).strip()
        # As Helm does. A public chart needs no login, so one that cannot be read is no reason to stop.
        with contextlib.suppress(errors.FetchError):
            login = _logins.saved(where, helms_own) or _logins.saved(where)
    # OCI tags have no `+`, so Helm writes `_` for it. Others, such as `latest` or a signature's, are no versions.
    tags = [tag.replace("_", "+") for tag in registry.tags(where, address.removeprefix(f"oci://{where}/"), login)]
    return [tag for tag in tags if versions.Version.is_valid(tag.removeprefix("v"))]


def _index(repository: str, name: str, login: Login | None, scratch: pathlib.Path) -> dict[str, trees.Tree]:
    """Return the chart's entries by version. Like Helm, it skips a broken entry and takes the first of two."""
    downloads.save(f"{repository}/index.yaml", scratch / "index.yaml", login=login)
    entries: dict[str, trees.Tree] = {}
    try:
        index = yaml.load((scratch / "index.yaml").read_bytes(), yaml.CBaseLoader)
        for entry in trees.get(index["entries"], [name], []):
            if isinstance(entry, dict) and entry.get("version"):
                entries.setdefault(entry["version"], entry)
    except (yaml.YAMLError, TypeError, KeyError):
        raise errors.FetchError(f"{repository}/index.yaml is not a Helm index. Check the address.") from None
    return entries


def _pull_listed(
    repository: str, name: str, version: str, logins: Mapping[str, Login], scratch: pathlib.Path
) -> pathlib.Path:
    entries = _index(repository, name, logins.get(host(repository)), scratch)
    alike = (entry for listed, entry in entries.items() if versions.same(listed, version))
    entry = entries.get(version) or next(alike, None)
    if not entry or not entry.get("urls"):
        raise errors.FetchError(
            f"{repository} has no {name} {version} (it lists {', '.join(list(entries)[:10]) or 'none'}). "
            "Choose a version that is there."
        )
    try:
        url = urllib.parse.urljoin(f"{repository}/", entry["urls"][0])
    except (ValueError, TypeError, KeyError):
        raise errors.FetchError(f"{repository}/index.yaml has no valid address for {name} {version}.") from None
    login = _logins.find(logins, host(url))
    if url.startswith("oci://"):
        # Helm checks what it pulls against the registry's digests. The index's may be the manifest's or the archive's.
        is_pinned = ":" in url.rpartition("/")[2]
        return _pull_oci(url, "" if is_pinned else entry["version"], login, scratch)
    archive = scratch / "chart.tgz"
    downloads.save(url, archive, login=login if url.startswith("https://") else None, as_stored=True)
    digest = str(entry.get("digest", "")).lower().removeprefix("sha256:")
    if digest and digest != hashlib.sha256(archive.read_bytes()).hexdigest():
        raise errors.FetchError(f"{url} does not have the digest that its index gives. Run again.")
    return archive


def _pull_oci(address: str, version: str, login: Login | None, scratch: pathlib.Path) -> pathlib.Path:
    arguments = ["pull", address, f"--version={version}", f"--destination={scratch}"]
    # Without a login of ours, Helm's own logins and Docker's credential helpers apply.
    if login:
        auth = base64.b64encode(":".join(login).encode()).decode()
        (scratch / "login.json").write_text(json.dumps({"auths": {_logins.key(host(address)): {"auth": auth}}}))
        arguments.append(f"--registry-config={scratch / 'login.json'}")
    try:
        with programs._verdict("helm", f"pull {address}"):
            programs.run("helm", arguments)
    except errors.ToolError as error:
        raise errors.FetchError(
            f"Cannot read {address}: {error}. Check the version, and the entry for {host(address)} in `logins`."
        ) from None
    return next(scratch.glob("*.tgz"))
