"""The backup archive: a readable `manifest.json`, and `content.enc`, which is gzipped JSON under AES-256-GCM.

The manifest is authenticated along with the content. Its `key` is the archive's own key, as the stack's
secrets provider encrypted it.
"""

import gzip
import json
import os
import pathlib
from collections.abc import Callable

from cryptography import exceptions
from cryptography.hazmat.primitives.ciphers import aead

from ..data import trees
from ..files import archives, cache
from ..problems import errors

FORMAT = 1
_NONCE_BYTES = 12


def write(path: pathlib.Path, about: trees.Tree, content: trees.Tree, seal: Callable[[str], trees.Tree]) -> None:
    key, nonce = os.urandom(32), os.urandom(_NONCE_BYTES)
    manifest = json.dumps({"format": FORMAT, **about, "key": seal(key.hex())}, indent=2).encode()
    encrypted = aead.AESGCM(key).encrypt(nonce, gzip.compress(json.dumps(content).encode()), manifest)
    cache.write_atomically(path, archives.pack({"manifest.json": manifest, "content.enc": nonce + encrypted}, "backup"))
    path.chmod(0o600)


def _manifest(path: pathlib.Path) -> trees.Tree:
    """Return the archive's manifest without authenticating it, which would need the key."""
    try:
        return dict(json.loads(archives.below(archives.read(path), "backup/")["manifest.json"]))
    except (KeyError, TypeError, ValueError):
        raise errors.PlatformError(f"{path} is not a backup of gpuctl's, or it was altered. Move it away.") from None


def read(path: pathlib.Path, unseal: Callable[[trees.Tree], str]) -> tuple[trees.Tree, trees.Tree]:
    """Return the archive's manifest and its decrypted content. Raise PlatformError if either was altered."""
    files = archives.below(archives.read(path), "backup/")
    try:
        manifest = json.loads(files["manifest.json"])
        if manifest["format"] != FORMAT:
            raise errors.PlatformError(
                f"{path} has format {manifest['format']}, and this version reads {FORMAT}. Upgrade gpu-platform."
            )
        cipher, data = aead.AESGCM(bytes.fromhex(unseal(manifest["key"]))), files["content.enc"]
        packed = cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], files["manifest.json"])
    except (KeyError, TypeError, ValueError, exceptions.InvalidTag):
        raise errors.PlatformError(
            f"{path} is not a backup of gpuctl's, or it was altered. Use another backup."
        ) from None
    return manifest, json.loads(gzip.decompress(packed))
