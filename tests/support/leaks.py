"""Looking for secrets where they must not be."""

import base64
import gzip

from gpu_platform.files import cache


def forms(secret):
    """The secret, and the part of its base64 that is the same at each of the three alignments."""
    encoded = (base64.b64encode(b"x" * shift + secret.encode()).decode()[4:-4] for shift in range(3))
    return [secret, *encoded]


def find(site, secrets):
    """Where any of them shows: in output, history, state, its backups, the project or the cache."""
    site.pulumi("stack", "history", "--json", "--page-size=100")
    site.gpuctl("history", "--json")
    site.gpuctl("releases", "--json")
    return stored(site, secrets)


def stored(site, secrets):
    """The same, in what has been printed and written so far."""
    texts = {"output": site.transcript.encode(), "stack file": site.file.read_bytes()}
    folders = [site.sandbox.folder / "backend", site.root / ".charts", site.root / ".backups"]
    folders += [folder for folder in cache.root().iterdir() if not folder.is_symlink()]
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        data = path.read_bytes()
        texts[str(path)] = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    wanted = [form for secret in secrets for form in forms(secret)]
    return [(place, form) for place, text in texts.items() for form in wanted if form.encode() in text]
