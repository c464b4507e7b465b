"""What ten add-ons add to a no-op update of the full platform, on simulated nodes and stand-in charts.

python -m benchmarks.addons [ROUNDS]

Each round adds the add-ons and removes them again, so that a change in the machine's load falls on both sides.
"""

import os
import pathlib
import statistics
import sys
import tempfile
import time

from tests.support import sites

COUNT = 10
RUNS = 3
# Of the time without them.
LIMIT = 0.25


def packaged(site):
    """The settings of add-ons, each with a chart of its own."""
    names = [f"addon-{number}" for number in range(COUNT)]
    for name in names:
        site.run("helm", "create", name)
        site.run("helm", "package", name, "--destination=charts")
    return {name: {"folder": "charts", "version": "0.1.0", "values": {"replicaCount": 1}} for name in names}


def no_ops(site, addons):
    """The seconds of a few updates that change nothing, once the stack has these add-ons."""
    site.configure({"addons": addons})
    site.up()
    seconds = []
    for _ in range(RUNS):
        started = time.perf_counter()
        site.up("--expect-no-changes")
        seconds.append(time.perf_counter() - started)
    print(f"{len(addons or ())} add-ons:", ", ".join(f"{each:.1f}" for each in seconds), file=sys.stderr)
    return seconds


def main(rounds):
    os.environ.update(PULUMI_SKIP_UPDATE_CHECK="true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    plain, extended = [], []
    with tempfile.TemporaryDirectory() as folder:
        site = sites.Site(pathlib.Path(folder) / "site")
        try:
            site.gpuctl("sandbox", "up")
            addons = packaged(site)
            site.up()
            for _ in range(rounds):
                plain += no_ops(site, None)
                extended += no_ops(site, addons)
        finally:
            site.gpuctl("sandbox", "down")
    without, with_them = statistics.median(plain), statistics.median(extended)
    print(f"| `pulumi up`, nothing changed | Median of {len(plain)} |\n|---|---|")
    print(f"| The full platform | {without:.1f} s |")
    print(f"| With {COUNT} add-ons | {with_them:.1f} s ({with_them / without - 1:+.0%}) |")
    return int(with_them > without * (1 + LIMIT))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
