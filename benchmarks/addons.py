"""What ten add-ons add to a no-op update of the full platform, on simulated nodes and stand-in charts.

python -m benchmarks.addons [ROUNDS]

Two sandboxes take turns, so that a change in the machine's load falls on both.
"""

import contextlib
import os
import pathlib
import statistics
import sys
import tempfile
import time

from tests.support import sites

COUNT = 10
# Of the time without them.
LIMIT = 0.25


def add_charts(site):
    for name in (f"addon-{number}" for number in range(COUNT)):
        site.run("helm", "create", name)
        site.run("helm", "package", name, "--destination=charts")
        site.configure({f"addons.{name}": {"folder": "charts", "version": "0.1.0", "values": {"replicaCount": 1}}})


def no_op(site):
    started = time.perf_counter()
    site.up("--expect-no-changes")
    return time.perf_counter() - started


def main(rounds):
    os.environ.update(PULUMI_SKIP_UPDATE_CHECK="true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        plain, extended = both = [sites.Site(pathlib.Path(folder) / name) for name in ("plain", "extended")]
        for site in both:
            cleanup.callback(site.gpuctl, "sandbox", "down")
            site.gpuctl("sandbox", "up")
        add_charts(extended)
        for site in both:
            site.up()
            # The second update learns what the first has generated, and fills the caches.
            site.up()
        times = [(no_op(plain), no_op(extended)) for _ in range(rounds)]
    without, with_them = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"| `pulumi up`, nothing changed | Median of {rounds} |\n|---|---|")
    print(f"| The full platform | {without:.1f} s |")
    print(f"| With {COUNT} add-ons | {with_them:.1f} s ({with_them / without - 1:+.0%}) |")
    print("Rounds:", ", ".join(f"{first:.1f} and {second:.1f}" for first, second in times), file=sys.stderr)
    return int(with_them > without * (1 + LIMIT))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 7))
