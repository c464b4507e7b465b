"""What the scenarios of all three driver back ends share."""

from gpu_platform.cluster import client, conditions, kinds
from gpu_platform.rollouts import driver_pods

ROLL_BACK = ("rollback", "--yes", "--no-backup")


def ready_drivers(site, selector, count):
    def look():
        pods = driver_pods.by_node(site.cluster, None, selector)
        return pods if sum(pod.ready for pod in pods.values()) == count else None

    return client.wait(look, seconds=30, failure=lambda: "the driver pods did not start")


def changed(site, selector, before):
    """The version on each node whose driver pod is no longer the same one."""
    now = driver_pods.by_node(site.cluster, None, selector)
    return {name: now[name].version for name in now if now[name].uid != before[name].uid}


def all_schedulable(site):
    return all(map(conditions.schedulable, site.cluster.items(kinds.NODE)))


def fail_kill_resume_and_roll_back(site, selector, key, old, new, window):
    """`window` is three of four nodes."""
    before = ready_drivers(site, selector, 4)
    site.configure({key: new, "consent.nodes": window})
    site.inject(unpullable=[f":{new}-"])
    output = site.up(fails=True)
    assert "3 of 4 nodes change, 1 first, then 2 at a time" in output
    assert f"{window[0]} failed (" in output
    assert "cannot be pulled" in output
    assert changed(site, selector, before) == {window[0]: new}
    site.gpuctl(*ROLL_BACK)
    assert changed(site, selector, before) == {window[0]: old}
    assert all_schedulable(site)

    before = ready_drivers(site, selector, 4)
    site.configure({key: new})
    site.inject(slow_pods={f"{before[window[0]].namespace}/{before[window[0]].name[:-5]}": 600})
    site.kill_when(lambda: changed(site, selector, before))
    assert changed(site, selector, before) == {window[0]: new}
    site.inject()
    canary = ready_drivers(site, selector, 4)[window[0]]
    assert f"Changing the driver on {window[1]}, {window[2]}" in site.up()
    assert changed(site, selector, before) == dict.fromkeys(window, new)
    assert ready_drivers(site, selector, 4)[window[0]] == canary

    site.gpuctl(*ROLL_BACK)
    assert changed(site, selector, before) == dict.fromkeys(window, old)
    assert all_schedulable(site)
    site.up("--expect-no-changes")


SMOKE_TEST = {"image": "registry.invalid/smoke:1", "command": ["sh", "-c", "echo $$ $(nvidia-smi -L)"]}


def smoke_test_fails(site, canary, namespace, resource):
    """The next update changes the canary, and stops at its smoke test."""
    site.inject(failing_jobs=[f"{namespace}/smoke-test-{canary}"])
    output = site.up(fails=True)
    assert f"{canary} failed (its smoke test failed: it exited with 1)" in output
    (pod,) = site.cluster.items(kinds.POD, labelSelector="gpu-platform/smoke-test")
    assert f"simulated pod {pod['metadata']['name']} failed" in output
    (container,) = pod["spec"]["containers"]
    assert (pod["spec"]["nodeName"], container["resources"]["limits"]) == (canary, {resource: "1"})
    assert container["command"][-1] == "echo $$$$ $$(nvidia-smi -L)"
    site.inject()
