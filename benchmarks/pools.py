"""Previews of 1,000 simulated nodes in 20 pools, against the same nodes with no pools.

python -m benchmarks.pools [NODES]
"""

import contextlib
import os
import pathlib
import statistics
import sys
import tempfile

from gpu_platform.cluster import client, kinds
from gpu_platform.plans import _pools
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpuctl.sandbox.simulator import daemons, nodes
from tests.support import sites

from . import at_scale

POOLS, ROUNDS, OLD, NEW = 20, 7, "580.126.20", "595.91.07"
KINDS = ({"mig": "all-3g.40gb"}, {"sharing": {"timeSlicing": 4}}, {"mig": "all-balanced"}, {})
SETTINGS = {
    f"p{number}": {"nodeSelector": {"pool": f"p{number}"}, "driver": {"version": OLD}, **KINDS[number % len(KINDS)]}
    for number in range(POOLS)
}
# By row, the edits without pools and those with them.
CHANGES = {
    "Nothing changed": ({}, {}),
    "A new driver on every node": (
        {"gpuOperator.driver.version": NEW},
        {f"gpuOperator.pools.{name}.driver.version": NEW for name in SETTINGS},
    ),
    "The same, and a new MIG layout in each pool": (
        {"gpuOperator.driver.version": NEW},
        {f"gpuOperator.pools.{name}.driver.version": NEW for name in SETTINGS}
        | {f"gpuOperator.pools.{name}.mig": "all-2g.20gb" for name in SETTINGS},
    ),
}


def grow(site, count, pools):
    """Nodes join with their pools' labels, as those of a cloud's node groups do."""
    site.keep_only("gpuOperator")
    site.configure({"gpuOperator.version": "v26.7.0", "gpuOperator.rollout.batchSize": 10, "gpuOperator.pools": pools})
    site.up()
    cluster, settings = site.cluster, parsing.read_file(site.file)
    labels = {pool.name: pool.labels for pool in _pools.describe(settings.gpu_operator, settings).pools}

    def add(number):
        pool = f"p{number % POOLS}"
        own = nodes._DISCOVERED | {daemons.FLEET: "nvidia", "pool": pool} | labels.get(pool, {})
        nodes.register(cluster, f"gpu-{number}", own, {"nvidia.com/gpu": "8"})

    def are_done():
        answered = cluster.items(kinds.NODE, metadata_only=True, labelSelector="nvidia.com/mig.config.state=success")
        return len(list(answered)) == count and {row["state"] for row in site.report("nodes")["nodes"]} == {"done"}

    workspace.in_parallel(add, range(1, count))
    client.wait(are_done, seconds=2400, failure=lambda: "the nodes did not settle")
    site.up()
    # The simulated controllers list every node, on the cores that are being measured.
    site.inject(unhealthy=["gpu-operator-lease", "gpu-operands"])


def row(pair, edits):
    """The two take turns, so that both meet the same noise."""
    files = [site.file.read_bytes() for site in pair]
    for site, edit in zip(pair, edits, strict=True):
        site.configure(edit)
    rounds = [[at_scale.sample(site, "pulumi", "preview") for site in pair] for _ in range(ROUNDS)]
    cells, medians = [], []
    for site, samples, file in zip(pair, zip(*rounds, strict=True), files, strict=True):
        paths = at_scale.api_paths(site)
        medians.append(statistics.median(seconds for seconds, _ in samples))
        assert not [path for path in paths if "/nodes/" in path]
        cells.append(f"{medians[-1]:.1f} s, {max(mb for _, mb in samples):.0f} MB, {len(paths)} API calls")
        site.file.write_bytes(file)
    return [*cells, f"{medians[1] / medians[0]:.2f}"]


def main(count=1000):
    os.environ.update(PULUMI_SKIP_UPDATE_CHECK="true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as cleanup:
        pair = [sites.Site(pathlib.Path(name) / folder) for folder in ("plain", "pooled")]
        for site, pools in zip(pair, (None, SETTINGS), strict=True):
            cleanup.callback(site.gpuctl, "sandbox", "down")
            site.gpuctl("sandbox", "up")
            grow(site, count, pools)
        print(f"| Preview of {count:,} nodes | No pools | {POOLS} pools | Ratio |\n|---|---|---|---|")
        for work, edits in CHANGES.items():
            print(f"| {' | '.join([work, *row(pair, edits)])} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
