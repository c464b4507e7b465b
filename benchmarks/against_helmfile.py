"""Helmfile and this program in turn, on NVCF's control plane: same sandbox, registry, bundle and files.

python -m benchmarks.against_helmfile [--charts DIR --bundles DIR --version 0.8.0] [--helm-diff DIR] [--was COMMIT]
"""

import argparse
import collections
import itertools
import os
import pathlib
import shutil
import statistics
import sys
import tempfile
import time

from gpu_platform.charts import store
from tests.support import helmfiles, sites

from . import earlier

# Our work, Helmfile's, and the most that the ratio may be. A row is left out if Helmfile's work was not timed.
ROWS = [
    ("First install", "first sync", 0.75),
    ("Nothing changed", "sync again", 0.13),
    ("Nothing changed", "apply again", 0.3),
    ("One setting changed", "sync one change", 0.4),
    ("One setting changed", "apply one change", 0.35),
    ("Preview, warm", "template", 1.2),
    ("Preview, warm", "diff", 0.3),
    ("gpuctl --help", "import pydantic", 3),
    ("gpuctl check, warm", "import pydantic", 6),
]
# Work that takes a few seconds is noisy, so it is timed this many times in each repeat.
SHORT_RUNS = 3


class Times:
    def __init__(self, name):
        self.name = name
        self.seconds = collections.defaultdict(list)

    def take(self, label, work, *arguments):
        started = time.perf_counter()
        work(*arguments)
        self.seconds[label].append(time.perf_counter() - started)
        print(f"  {self.name}, {label}: {self.seconds[label][-1]:.2f} s", file=sys.stderr)


class Bench:
    def __init__(self, options, site, copy):
        self.options, self.site, self.copy = options, site, copy
        self.theirs = Times("theirs")
        self.replicas = itertools.count(2)

    def empty_cluster(self):
        self.site.gpuctl("sandbox", "down")
        self.site.gpuctl("sandbox", "up", *real_inputs(self.options))
        helmfiles.gateway_quickstart(self.site)
        self.site.inject(slow_pods={"": self.options.pod_seconds})

    def helmfile(self):
        copy, times = self.copy, self.theirs
        self.empty_cluster()
        copy.forget_charts()
        times.take("first sync", copy.run, "sync")
        for _ in range(self.options.repeats):
            times.take("sync again", copy.run, "sync")
            copy.configure({"rateLimiter.replicaCount": next(self.replicas)})
            times.take("sync one change", copy.run, "sync")
            for _ in range(SHORT_RUNS):
                times.take("template", copy.run, "template", "--output-dir", self.site.root.parent / "rendered")
            if self.options.helm_diff:
                self.helmfile_with_diff()

    def helmfile_with_diff(self):
        site, copy, times = self.site, self.copy, self.theirs
        revisions = site.revisions()
        times.take("apply again", copy.run, "apply")
        if upgraded := site.upgraded_since(revisions):
            print(f"  With nothing changed, `helmfile apply` upgraded {', '.join(sorted(upgraded))}.", file=sys.stderr)
        revisions = site.revisions()
        copy.configure({"rateLimiter.replicaCount": next(self.replicas)})
        times.take("apply one change", copy.run, "apply")
        assert "nvcf/ratelimiter" in site.upgraded_since(revisions)
        times.take("diff", copy.run, "diff")

    def program(self, site, times, private_cache):
        """`site` is a project that uses the benchmark's sandbox."""
        self.empty_cluster()
        site.env |= {"GPU_PLATFORM_CACHE": str(private_cache), "SSL_CERT_FILE": self.site.env["SSL_CERT_FILE"]}
        shutil.rmtree(site.root / store.FOLDER, ignore_errors=True)
        site.file.write_bytes(self.site.file.read_bytes())
        site.configure({"nvcf.environment": self.copy.environment})
        site.pulumi("stack", "select", "dev")
        times.take("First install", site.up)
        for _ in range(self.options.repeats):
            revisions, downloads = site.revisions(), len(self.copy.server.requests)
            for _ in range(SHORT_RUNS):
                times.take("Nothing changed", site.up)
            assert (site.revisions(), len(self.copy.server.requests)) == (revisions, downloads)
            site.configure({"nvcf.environment.rateLimiter.replicaCount": next(self.replicas)})
            times.take("One setting changed", site.up)
            assert site.upgraded_since(revisions) == {"nvcf/ratelimiter"}
            for _ in range(SHORT_RUNS):
                times.take("Preview, warm", site.pulumi, "preview")
        check = ("check", "--config", site.file, "--kubernetes", "1.35")
        site.gpuctl(*check)
        for _ in range(5):
            self.theirs.take("import pydantic", site.run, sys.executable, "-c", "import pydantic")
            times.take("gpuctl --help", site.gpuctl, "--help")
            times.take("gpuctl check, warm", site.gpuctl, *check)

    def report(self, times):
        print("| Work | Ours | Against | Theirs | Ratio | Target |\n|---|---|---|---|---|---|")
        for work, other, target in ROWS:
            if other in self.theirs.seconds:
                ours, theirs = statistics.median(times.seconds[work]), statistics.median(self.theirs.seconds[other])
                print(f"| {work} | {ours:.2f} s | {other} | {theirs:.2f} s | {ours / theirs:.2f} | {target} |")


def real_inputs(options):
    return ("--charts", options.charts.resolve(), "--bundle", options.bundles.resolve()) if options.charts else ()


def empty_cache(folder):
    """It has the programs, and no chart or evaluation."""
    folder.mkdir()
    return sites.own_cache(folder)


def plugins_with(plugin, folder):
    """A folder for HELM_PLUGINS that holds this plugin and no other."""
    folder.mkdir()
    (folder / "helm-diff").symlink_to(plugin.resolve())
    return folder


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--charts", type=pathlib.Path, help="real charts; by default stand-ins")
    parser.add_argument("--bundles", type=pathlib.Path, help="a folder of real bundles, named nvcf-VERSION")
    parser.add_argument("--version", default="1.1.1")
    parser.add_argument("--rounds", type=int, default=3, help="installs by each")
    parser.add_argument("--repeats", type=int, default=1, help="of the other work, after each install")
    parser.add_argument("--pod-seconds", type=float, default=2, help="from a pod's creation until it is ready")
    parser.add_argument("--helm-diff", type=pathlib.Path, help="that plugin's folder; adds `helmfile apply` and `diff`")
    parser.add_argument("--was", type=earlier.commit, metavar="COMMIT", help="measure this commit too, in turn")
    options = parser.parse_args()
    if bool(options.charts) != bool(options.bundles):
        parser.error("give both --charts and --bundles, or neither")
    if options.helm_diff and not (options.helm_diff / "plugin.yaml").is_file():
        parser.error(f"--helm-diff: {options.helm_diff} has no plugin.yaml. Give the folder of the installed plugin.")
    return options


def main():
    options = parse_options()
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
            if options.helm_diff:
                site.env["HELM_PLUGINS"] = str(plugins_with(options.helm_diff, folder / "plugins"))
            ours = Times("ours")
            programs = {ours: site}
            if options.was:
                earlier.recompress(site.sandbox.charts)
                was = Times(options.was)
                programs[was] = earlier.site(options.was, folder, site.sandbox)
            with helmfiles.working_copy(site, folder / "copy", options.version) as copy:
                bench = Bench(options, site, copy)
                for number in range(options.rounds):
                    bench.helmfile()
                    for times, project in programs.items():
                        bench.program(project, times, empty_cache(folder / f"cache-{number}-{project.root.name}"))
            kind = "real charts" if options.charts else "stand-in charts"
            print(f"Medians, {kind}, {os.cpu_count()} cores, simulated pods ready in {options.pod_seconds:g} s.\n")
            bench.report(ours)
            if options.was:
                print(f"\nThe same for {options.was}.\n")
                bench.report(was)
        finally:
            site.gpuctl("sandbox", "down")


if __name__ == "__main__":
    main()
