"""An earlier commit of this repository, as a project that a benchmark can time beside today's."""

import argparse
import compileall
import gzip
import subprocess

from tests.compatibility import releases
from tests.support import sites


def commit(name):
    """The type of a command-line option."""
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    if subprocess.run(command, cwd=sites.CHECKOUT, capture_output=True, timeout=60).returncode:
        raise argparse.ArgumentTypeError(f"this checkout has no commit {name}. Check it with `git log`.")
    return name


def code(name, folder):
    """The commit's files, compiled as an install leaves them. Put the result on PYTHONPATH."""
    found = releases.extract(name, folder / "earlier-code")
    compileall.compile_dir(found, quiet=1)
    return found


def recompress(charts):
    """Drop the extra field of Helm's gzip header, which the first release misreads. Every side gets these archives."""
    for archive in charts.glob("*.tgz"):
        archive.write_bytes(gzip.compress(gzip.decompress(archive.read_bytes())))


def site(name, folder, sandbox):
    """It runs that commit's program and `gpuctl`, with today's locked packages, on the given sandbox."""
    found = code(name, folder)
    made = sites.Site(folder / "earlier-site", sandbox, found)
    made.env["PYTHONPATH"] = str(found)
    return made
