"""Time, memory and API calls at the usual size and at ten times that, on simulated nodes and stand-in charts.

python -m benchmarks.at_scale [--was COMMIT] [--status-only]
"""

import argparse
import contextlib
import os
import pathlib
import shutil
import statistics
import sys
import tempfile
import time
import unittest.mock

import psutil

from gpu_platform.cluster import client
from gpu_platform.reviews import review
from gpu_platform.rollouts import driver_pods
from gpu_platform.runs import workspace
from gpu_platform.settings import parsing
from gpuctl.sandbox import fleets
from tests.support import sites

from . import earlier

USUAL = {"nodes": 100, "NIMServices": 20, "stacks": 5, "history entries": 100}
# Quick to set up, for `--status-only`.
MANY_STACKS = {"nodes": 10, "NIMServices": 2, "stacks": 50, "history entries": 1000}
VOLUME = {"create": True, "size": "50Gi", "volumeAccessMode": "ReadWriteOnce"}


def grow(site, size):
    cluster = site.cluster

    def add_node(number):
        fleets.add_nvidia(cluster, f"gpu-{number}")

    def drivers_run():
        validators = driver_pods.by_node(cluster, "gpu-operator", "app=nvidia-operator-validator")
        return sum(pod.ready for pod in validators.values()) == size["nodes"]

    workspace.in_parallel(add_node, range(1, size["nodes"]))
    client.wait(drivers_run, seconds=2400, failure=lambda: "the driver pods did not start")
    service = {"image": "nvcr.io/nim/llm:1", "spec": {"storage": {"pvc": VOLUME}}}
    services = {f"llm-{number}": service for number in range(size["NIMServices"])}
    site.configure({"nim": {"parallel": 20, "services": services}, "gpuOperator.rollout.batchSize": 10})
    site.up()

    backend = site.sandbox.folder / "backend/.pulumi"
    for number in range(1, size["stacks"]):
        if not (file := site.root / f"Pulumi.s{number}.yaml").exists():
            shutil.copy(site.file, file)
            site.pulumi("stack", "init", f"s{number}", "--no-select")
    entries = sorted((backend / "history/gpu-platform/dev").glob("*.history.json"))
    for number in range(size["history entries"] - len(entries)):
        shutil.copy(entries[-1], entries[-1].with_name(f"dev-1{len(entries) + number:018}.history.json"))


def measure(site, *command):
    return "{:.1f} s, {:.0f} MB".format(*sample(site, *command))


def sample(site, *command):
    """Seconds, and the most memory that any one of its Python processes held, in MB."""
    started, peak = time.perf_counter(), 0
    with site.start("sh", "-c", 'exec "$@" >/dev/null', "sh", *command) as run:
        while run.poll() is None and time.perf_counter() < started + 900:
            with contextlib.suppress(psutil.Error):
                family = [parent := psutil.Process(run.pid), *parent.children(recursive=True)]
                ours = [each for each in family if each.name().startswith(("python", "gpuctl"))]
                peak = max([peak, *(each.memory_info().rss for each in ours)])
            time.sleep(0.1)
        assert run.poll() == 0, run.stdout.read()
    return time.perf_counter() - started, peak / 2**20


def api_paths(site):
    """Of everything that is read before the first resource."""
    environment = unittest.mock.patch.dict(os.environ, site.sandbox.environment())
    counting = unittest.mock.patch.object(client.Client, "send", autospec=True, side_effect=client.Client.send)
    with environment, counting as send:
        space = workspace.Workspace(parsing.read_file(site.file), {}, site.root, "dev")
        space._has_current_program = True
        assert not review.review(space, site.outputs()).errors
    return [call.args[2] for call in send.call_args_list]


def status_of_all(site, was):
    """`was` is the name and the code of an earlier commit, or None."""
    command = ("gpuctl", "status", "--all")
    if not was:
        return {"`gpuctl status --all`": measure(site, *command)}
    name, code = was
    turns = [(*sample(site, *command), sample(site, "env", f"PYTHONPATH={code}", *command)[0]) for _ in range(2)]
    seconds, megabytes, before = map(statistics.mean, zip(*turns, strict=True))
    return {
        "`gpuctl status --all`": f"{seconds:.1f} s, {megabytes:.0f} MB",
        f"The same at {name}, and our ratio to it": f"{before:.1f} s, {seconds / before:.2f}",
    }


def column(site, size, was, status_only):
    site.inject()
    grow(site, size)
    # The simulated operator lists every node ten times a second, on the cores that are being measured.
    site.inject(unhealthy=["gpu-operator-lease", "gpu-operands"])
    if status_only:
        return status_of_all(site, was)
    found = {
        "`pulumi up`, nothing changed": measure(site, "pulumi", "up", "--yes", "--skip-preview"),
        "`gpuctl nodes`": measure(site, "gpuctl", "nodes"),
        "`gpuctl history`": measure(site, "gpuctl", "history"),
        **status_of_all(site, was),
    }
    settled = site.file.read_bytes()
    site.configure({"gpuOperator.driver.version": "595.91.07"})
    found["`pulumi preview` of a new driver"] = measure(site, "pulumi", "preview")
    found["API calls for its guards and diffs"] = len(api_paths(site))
    site.file.write_bytes(settled)
    print(found, file=sys.stderr)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--was", type=earlier.commit, metavar="COMMIT", help="time this commit's `status --all` too")
    parser.add_argument("--status-only", action="store_true", help="time `status --all` alone, on few nodes")
    options = parser.parse_args()
    os.environ.update(PULUMI_SKIP_UPDATE_CHECK="true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sizes = [{name: count * factor for name, count in USUAL.items()} for factor in (1, 10)]
    if options.status_only:
        sizes = [MANY_STACKS]
    with tempfile.TemporaryDirectory() as name:
        site = sites.Site(pathlib.Path(name) / "site")
        was = (options.was, earlier.code(options.was, pathlib.Path(name))) if options.was else None
        try:
            site.gpuctl("sandbox", "up")
            site.keep_only("gpuOperator", "nimOperator")
            site.up()
            columns = [column(site, size, was, options.status_only) for size in sizes]
        finally:
            site.gpuctl("sandbox", "down")
    headings = (", ".join(f"{count:,} {name}" for name, count in size.items()) for size in sizes)
    print(f"| Work | {' | '.join(headings)} |\n|---|{'---|' * len(sizes)}")
    for work in columns[0]:
        print(f"| {work} | {' | '.join(str(each[work]) for each in columns)} |")


if __name__ == "__main__":
    main()
