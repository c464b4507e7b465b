"""Helmfile and this program in turn, on NVCF's control plane: same sandbox, registry, bundle and files.

python -m benchmarks.against_helmfile [--charts DIR --bundles DIR --version 0.8.0]
"""

import argparse
import collections
import itertools
import os
import pathlib
import statistics
import sys
import tempfile
import time

from gpu_platform.files import cache
from tests.support import helmfiles, sites

# Our work, Helmfile's, and the most that the ratio may be.
ROWS = {
    "First install": ("first sync", 0.9),
    "Nothing changed": ("sync again", 0.25),
    "One setting changed": ("sync one change", 0.4),
    "Preview, warm": ("template", 1.5),
    "gpuctl --help": ("import pydantic", 3),
    "gpuctl check, warm": ("import pydantic", 6),
}


class Bench:
    def __init__(self, options, site, copy):
        self.options, self.site, self.copy = options, site, copy
        self.seconds = collections.defaultdict(list)
        self.replicas = itertools.count(2)

    def time(self, label, work, *arguments):
        started = time.perf_counter()
        work(*arguments)
        self.seconds[label].append(time.perf_counter() - started)
        print(f"  {label}: {self.seconds[label][-1]:.2f} s", file=sys.stderr)

    def empty_cluster(self):
        self.site.gpuctl("sandbox", "down")
        self.site.gpuctl("sandbox", "up", *real_inputs(self.options))
        helmfiles.gateway_quickstart(self.site)
        self.site.inject(slow_pods={"": self.options.pod_seconds})

    def helmfile(self):
        self.empty_cluster()
        self.copy.forget_charts()
        self.time("first sync", self.copy.run, "sync")
        for _ in range(self.options.repeats):
            self.time("sync again", self.copy.run, "sync")
            self.copy.configure({"rateLimiter.replicaCount": next(self.replicas)})
            self.time("sync one change", self.copy.run, "sync")
            self.time("template", self.copy.run, "template", "--output-dir", self.site.root.parent / "rendered")

    def program(self, private_cache):
        site = self.site
        self.empty_cluster()
        site.env["GPU_PLATFORM_CACHE"] = str(private_cache)
        site.configure({"nvcf.environment": self.copy.environment})
        self.time("First install", site.up)
        for _ in range(self.options.repeats):
            revisions, downloads = site.revisions(), len(self.copy.server.requests)
            self.time("Nothing changed", site.up)
            assert (site.revisions(), len(self.copy.server.requests)) == (revisions, downloads)
            site.configure({"nvcf.environment.rateLimiter.replicaCount": next(self.replicas)})
            self.time("One setting changed", site.up)
            assert site.upgraded_since(revisions) == {"nvcf/ratelimiter"}
            self.time("Preview, warm", site.pulumi, "preview")
        check = ("check", "--config", site.file, "--kubernetes", "1.35")
        site.gpuctl(*check)
        for _ in range(5):
            self.time("import pydantic", site.run, sys.executable, "-c", "import pydantic")
            self.time("gpuctl --help", site.gpuctl, "--help")
            self.time("gpuctl check, warm", site.gpuctl, *check)

    def report(self):
        print("| Work | Ours | Against | Theirs | Ratio | Target |\n|---|---|---|---|---|---|")
        for work, (other, target) in ROWS.items():
            ours, theirs = (statistics.median(self.seconds[label]) for label in (work, other))
            print(f"| {work} | {ours:.2f} s | {other} | {theirs:.2f} s | {ours / theirs:.2f} | {target} |")


def real_inputs(options):
    return ("--charts", options.charts.resolve(), "--bundle", options.bundles.resolve()) if options.charts else ()


def empty_cache(folder):
    """It has the programs, and no chart or evaluation."""
    folder.mkdir()
    for name in ("tools", "plugins"):
        (folder / name).symlink_to(cache.root() / name)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--charts", type=pathlib.Path, help="real charts; by default stand-ins")
    parser.add_argument("--bundles", type=pathlib.Path, help="a folder of real bundles, named nvcf-VERSION")
    parser.add_argument("--version", default="1.1.1")
    parser.add_argument("--rounds", type=int, default=3, help="installs by each")
    parser.add_argument("--repeats", type=int, default=1, help="of the other work, after each install")
    parser.add_argument("--pod-seconds", type=float, default=2, help="from a pod's creation until it is ready")
    options = parser.parse_args()
    if bool(options.charts) != bool(options.bundles):
        parser.error("give both --charts and --bundles, or neither")
    os.environ.update(PULUMI_SKIP_UPDATE_CHECK="true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        site = sites.Site(folder / "site")
        try:
            site.gpuctl("sandbox", "up", *real_inputs(options))
            site.keep_only("nvcf")
            settings = {
                "charts": None,
                "gateway.external": True,
                "nvcf.version": options.version,
                "nvcf.environment": None,
            }
            if options.version == "0.8.0":
                settings["nvcf.releases.nats-auth-callout-service.values"] = helmfiles.CALLOUT
            site.configure(settings)
            with helmfiles.working_copy(site, folder / "copy", options.version) as copy:
                bench = Bench(options, site, copy)
                for number in range(options.rounds):
                    bench.helmfile()
                    bench.program(empty_cache(folder / f"cache-{number}"))
            kind = "real charts" if options.charts else "stand-in charts"
            print(f"Medians, {kind}, {os.cpu_count()} cores, simulated pods ready in {options.pod_seconds:g} s.\n")
            bench.report()
        finally:
            site.gpuctl("sandbox", "down")


if __name__ == "__main__":
    main()
