"""This installation as a wheel, for a project whose runners cannot reach where it came from."""

import base64
import hashlib
import importlib.metadata
import io
import pathlib
import re
import tomllib
import zipfile

from gpu_platform.files import archives

_INSTALLED = pathlib.Path(__file__).parents[1]
_WHEEL = b"Wheel-Version: 1.0\nGenerator: gpuctl\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def packed() -> tuple[str, bytes]:
    """Return the wheel's file name and content. Its version holds a digest, or pip would keep an earlier wheel."""
    ours, files = importlib.metadata.distribution("gpu-platform"), _files()
    version = f"{ours.version.partition('+')[0]}+g{archives.digest(files)[:10]}"
    about = f"gpu_platform-{version}.dist-info"
    metadata = re.sub(r"(?m)^Version: .*", f"Version: {version}", ours.read_text("METADATA") or "", count=1)
    files[f"{about}/METADATA"] = metadata.encode()
    files[f"{about}/entry_points.txt"] = (ours.read_text("entry_points.txt") or "").encode()
    files[f"{about}/WHEEL"] = _WHEEL
    lines = [f"{name},sha256={_checksum(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{about}/RECORD"] = "".join([*lines, f"{about}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
        for name, data in files.items():
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return f"gpu_platform-{version}-py3-none-any.whl", content.getvalue()


def _files() -> dict[str, bytes]:
    places = {name: name for name in ("gpu_platform", "gpuctl", "gpu_platform_components")}
    if not (_INSTALLED / "gpuctl/template").is_dir():
        # This is a checkout, and its build settings say where each part goes.
        built = tomllib.loads((_INSTALLED / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
        places = {name: name for name in built["only-include"]} | built["sources"] | built["force-include"]
    files = {}
    for source, target in places.items():
        root = _INSTALLED / source
        for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
            if path.is_file() and "__pycache__" not in path.parts:
                files[(target / path.relative_to(root)).as_posix()] = path.read_bytes()
    return files


def _checksum(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
