"""Finding a bundle, checking it, and reading the files of one of its stacks."""

import dataclasses
import functools
import hashlib
import pathlib
import posixpath
from collections.abc import Callable

from .. import catalog
from ..files import archives, cache, downloads
from ..problems import errors
from ..settings import fields
from . import products, requests

# A user's working copy also holds their credentials and outputs, which we never read.
_LEFT_OUT = {".git", "secrets", "out", "bin", "tests", "testdata"}
_STACKS = ("self-managed", "nvcf-compute-plane", "observability")


@dataclasses.dataclass(frozen=True)
class Bundle:
    stack: str
    # The stack and its sibling `observability`, by paths that start with their names.
    files: archives.Files = dataclasses.field(repr=False)
    # Set if it was downloaded and nothing vouched for it.
    unpinned_sha256: str | None = None


def load(request: requests.Request) -> Bundle:
    """Raise FetchError if it cannot be had, and RefusedError if it is not what it should be."""
    args, key, facts = request.args, request.key, catalog.nvcf()
    version = (args.version or "").removeprefix("v")
    published = facts.products[version].sha256 if version in facts.products else None
    if not args.bundle and products.canonical(version) and not published:
        raise errors.FetchError(
            f"NVIDIA published no archive of NVCF {version}. Set {key}.bundle to a folder with its stacks."
        )
    try:
        location = fields.locate(args.bundle or facts.archive.format(version=version), f"{key}.bundle")
    except errors.RefusedError as unset:
        raise errors.FetchError(f"{unset.findings[0].found} ({unset.findings[0].next_step})") from None
    expected = args.bundle_sha256 or published
    remote = location.startswith(("https://", "http://"))
    path = _download(location, expected, key) if remote else fields.resolve(location, request.project)
    for versioned in (path / f"nvcf-{version}", path / f"nvcf-{version}.tar.gz"):
        path = versioned if versioned.exists() else path
    if not path.exists():
        raise errors.FetchError(f"{path} does not exist. Correct {key}.bundle.")

    stack = facts.plane(request.plane).stack
    try:
        if path.is_dir():
            return Bundle(stack, _from_folder(path.resolve(), stack, key))
        if not remote and not args.bundle_sha256 and _is_one_stack(archives.read(path)):
            expected = None  # the catalog's digest is of the whole product's archive
        digest = _verify(path, expected, key)
    except OSError as error:
        raise archives._unreadable(error) from None
    return Bundle(stack, _from_archive(path, stack, key), digest if remote and not expected else None)


def _download(url: str, expected: str | None, key: str) -> pathlib.Path:
    if "@" in url.split("/")[2] or (url.startswith("http://") and not expected):
        raise errors.invalid(
            f"{key}.bundle",
            found="the URL has a login in it, or is plain HTTP with no digest",
            allowed=f"an https:// URL, or {key}.bundleSha256 beside it, because a bundle's templates can run commands",
            next_step="Use such a URL, or download the archive yourself and give its path.",
        )

    def fill(into: pathlib.Path) -> None:
        downloads.save(url, into / "bundle.tar.gz", as_stored=True)
        _verify(into / "bundle.tar.gz", expected, key)
        archives.read(into / "bundle.tar.gz")

    def checked(kept: pathlib.Path) -> pathlib.Path:
        archive = kept / "bundle.tar.gz"
        if expected:
            _verify(archive, expected, key)
        else:
            archives.read(archive)
        return archive

    return cache._read_folder(f"bundles/{expected or cache.fingerprint(url)}", fill, checked)


def _verify(archive: pathlib.Path, expected: str | None, key: str) -> str:
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if expected and digest != expected:
        raise errors.invalid(
            f"{key}.bundle",
            found=f"the archive has SHA-256 {digest}",
            allowed=expected,
            next_step=f"Download NVIDIA's archive again. If you changed it on purpose, set {key}.bundleSha256.",
        )
    return digest


def _pick(candidates: list[str], where: pathlib.Path, stack: str, key: str) -> str:
    if len(candidates) != 1:
        raise errors.invalid(
            f"{key}.bundle",
            found=f"{where} holds {len(candidates)} stacks called {stack}",
            allowed=f"an archive or folder with one {stack}/helmfile.d, or a folder of nvcf-VERSION folders",
            next_step=f"Point {key}.bundle at one bundle, or set {key}.version to a version that is there.",
        )
    return candidates[0]


def _with_sibling(own: str, stack: str, read: Callable[[str], archives.Files]) -> dict[str, bytes]:
    places = {stack: own, "observability": posixpath.join(posixpath.dirname(own), "observability")}
    return {f"{name}/{path}": data for name, place in places.items() for path, data in read(place).items()}


def _is_one_stack(files: archives.Files) -> bool:
    """NGC has an archive of each stack, with the stack's files at the root."""
    return any(name.startswith("helmfile.d/") for name in files)


def _inside(files: archives.Files, place: str) -> archives.Files:
    inside = archives.below(files, f"{place}/" if place else "")
    return {name: data for name, data in inside.items() if name.split("/")[0] not in _LEFT_OUT}


def _from_archive(archive: pathlib.Path, stack: str, key: str) -> dict[str, bytes]:
    files = archives.read(archive)
    if _is_one_stack(files):
        # Only its name tells which stack it is.
        other = next((each for each in _STACKS if each != stack and archive.name.startswith(_ngc_name(each))), None)
        if other:
            raise errors.invalid(
                f"{key}.bundle",
                found=f"{archive} holds the stack {other}",
                allowed=f"NGC's {_ngc_name(stack)}, or the product's archive",
                next_step=f"Set {key}.bundle to one of those archives.",
            )
        return {f"{stack}/{name}": data for name, data in _inside(files, "").items()}
    stacks = {name.partition("/helmfile.d/")[0] for name in files if "/helmfile.d/" in name}
    own = _pick([name for name in stacks if stack in posixpath.basename(name)], archive, stack, key)
    return _with_sibling(own, stack, functools.partial(_inside, files))


def _from_folder(folder: pathlib.Path, stack: str, key: str) -> dict[str, bytes]:
    if (folder / "helmfile.d").is_dir():
        return _with_sibling(str(folder), stack, _read_folder)
    names = (stack, _ngc_name(stack))
    patterns = (f"{'*/' * depth}{name}/helmfile.d" for depth in range(4) for name in names)
    nearest = next(filter(None, (list(folder.glob(pattern)) for pattern in patterns)), [])
    if not nearest and _ngc_archives(folder, stack):
        files: dict[str, bytes] = {}
        for name in (stack, "observability"):
            if found := _ngc_archives(folder, name):
                files |= _from_archive(pathlib.Path(_pick(found, folder, name, key)), name, key)
        return files
    return _with_sibling(_pick([str(found.parent) for found in nearest], folder, stack, key), stack, _read_folder)


def _ngc_name(stack: str) -> str:
    return f"nvcf-{stack.removeprefix('nvcf-')}-stack"


def _ngc_archives(folder: pathlib.Path, stack: str) -> list[str]:
    """NGC's command line puts each in a folder of its own."""
    return [str(path) for above in ("", "*/") for path in folder.glob(f"{above}{_ngc_name(stack)}-*.tar.gz")]


def _read_folder(place: str) -> archives.Files:
    files = {}
    if pathlib.Path(place).is_dir():
        for parent, folders, names in archives._walk(place):
            folders[:] = [name for name in folders if parent != place or name not in _LEFT_OUT]
            for path in (pathlib.Path(parent, name) for name in names):
                if path.is_file():
                    files[path.relative_to(place).as_posix()] = path.read_bytes()
    return files
