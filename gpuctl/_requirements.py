"""A project's requirements.txt: this package as it is installed here, and the versions that it was tested with."""

import importlib.metadata
import json
import pathlib
import re

from gpu_platform.problems import errors

from . import _shipped, _wheel

FILE = "requirements.txt"
VENDOR = "vendor"
_EXTRAS = "[cgpu,deployments]"
_LOCKS = ("requirements.txt", "requirements-cgpu.txt", "requirements-deployments.txt")
_BEGIN = "# gpu-platform: `gpuctl init` renews this block. Put your own lines after it; they win over these.\n"
_END = "# gpu-platform: end\n"
_BLOCK = re.compile(rf"(?ms)^{re.escape(_BEGIN)}.*?^{re.escape(_END)}")
# The first release wrote one line, and no block.
_ONE_LINE = re.compile(r"(?m)^gpu-platform(\[.*?\])? *(@|==).*\n?")


def renewed(folder: pathlib.Path, *, for_runners: bool) -> dict[str, bytes]:
    """Return the files to write. A requirements.txt without our block gets one only if a CI runner needs it."""
    text = _read(folder)
    if not (for_runners or not text or _BEGIN in text or _is_local(text)):
        return {}
    own = _ONE_LINE.sub("", _BLOCK.sub("", text))
    files, source = {}, _source()
    # A runner's token reads only its own repository.
    if for_runners or not source or f"./{VENDOR}/gpu_platform-" in text:
        name, content = _wheel.packed()
        files[f"{VENDOR}/{name}"] = content
        source = f"./{VENDOR}/{name}{_EXTRAS}"
    locked = b"".join(_shipped.files(*_LOCKS).values()).decode()
    pins = sorted(re.findall(r"(?m)^([a-z0-9].*==.*?)(?: \\)?$", locked))
    taken = {_project_of(line) for line in own.splitlines()}
    lines = [source, *(pin for pin in pins if _project_of(pin) not in taken)]
    return files | {FILE: "".join([_BEGIN, *(f"{line}\n" for line in lines), _END, own]).encode()}


def drop_older_wheels(folder: pathlib.Path) -> None:
    for wheel in (folder / VENDOR).glob("gpu_platform-*+g*.whl"):
        if wheel.name not in _read(folder):
            wheel.unlink()


def _read(folder: pathlib.Path) -> str:
    try:
        return (folder / FILE).read_text(encoding="utf-8-sig") if (folder / FILE).exists() else ""
    except UnicodeDecodeError:
        raise errors.invalid(FILE, found="the file is not UTF-8 text", next_step="Save it as UTF-8.") from None


def _source() -> str | None:
    """Return a requirement for this installation's source, or None if another machine cannot reach that source."""
    ours = importlib.metadata.distribution("gpu-platform")
    origin = json.loads(ours.read_text("direct_url.json") or "{}")
    if not origin:
        return f"gpu-platform{_EXTRAS}=={ours.version}"
    if origin["url"].startswith("file:"):
        return None
    vcs = origin.get("vcs_info")
    return f"gpu-platform{_EXTRAS} @ " + (f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"])


def _is_local(text: str) -> bool:
    return any("file://" in line[0] for line in _ONE_LINE.finditer(text))


def _project_of(line: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", line.strip())[0].lower())
