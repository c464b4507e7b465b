import pytest

from tests.support import configs

HOME = "oci://registry.example.com/charts"
MIRROR = "mirror.example.com"


def addon(**settings):
    return {"repository": HOME, "version": "1.2.0", **settings}


def test_any_chart_becomes_a_release_with_just_the_users_values():
    given = addon(
        chart="Other.chart", version="v1.2.0+a", namespace="tools", releaseName="r", timeout=5, values={"a": 1}
    )
    release = configs.release("r", {"addons.agent": given})
    assert (release.id, release.key, release.group, release.timeout) == ("tools/r", "addons.agent", "addons", 5)
    assert (release.chart.name, release.chart.version, release.chart.repository) == ("Other.chart", "v1.2.0+a", HOME)
    assert (release.values, release.crds) == ({"a": 1}, "upgrade")


@pytest.mark.parametrize(
    ("stack", "own", "expected"),
    [
        ({}, None, "oci://registry.k8s.io/lws/charts"),
        ({"charts.repository": "https://all.example.com"}, None, "https://all.example.com"),
        ({"charts.repository": "https://all.example.com"}, HOME, HOME),
        ({"mirror": MIRROR}, HOME, f"oci://{MIRROR}/charts"),
        ({"mirror": f"{MIRROR}/gpu"}, f"oci://{MIRROR}/team", f"oci://{MIRROR}/team"),
    ],
)
def test_where_its_chart_comes_from(stack, own, expected):
    assert configs.release("lws", stack | {"addons.lws": addon(repository=own)}).chart.repository == expected


@pytest.mark.parametrize(
    ("version", "owner"),
    [("0.9.15", "nvidia"), ("0.9.16", "kai-scheduler"), ("0.10.2", "nvidia"), ("0.13.1", "kai-scheduler")],
)
def test_kai_is_spelt_and_fetched_as_that_version_was_published(version, owner):
    chart = configs.release("kai-scheduler", {"addons.kai-scheduler.version": version}).chart
    assert (chart.version, chart.repository) == (f"v{version}", f"oci://ghcr.io/{owner}/kai-scheduler")


@pytest.mark.parametrize(
    ("settings", "root", "gives_gpus"),
    [
        ({}, "/run/nvidia/driver", False),
        ({"gpuOperator.driver.enabled": False}, "/", False),
        ({"gpuOperator.driver.enabled": False, "cluster.platform": "gke"}, "/home/kubernetes/bin/nvidia", False),
        ({"gpuOperator.values.devicePlugin.enabled": False}, "/run/nvidia/driver", True),
        ({"addons.dra.values.gpuResourcesEnabledOverride": True}, "/run/nvidia/driver", True),
    ],
)
def test_the_dra_driver_fits_the_gpu_operator(settings, root, gives_gpus):
    values = configs.release(
        "dra", {"addons.dra": {"chart": "dra-driver-nvidia-gpu", "version": "0.4.0"}} | settings
    ).values
    assert (values["nvidiaDriverRoot"], values["resources"]["gpus"]["enabled"]) == (root, gives_gpus)


def test_the_network_operator_runs_node_discovery_only_where_the_gpu_operator_does_not():
    settings = {"addons.network-operator.version": "v26.4.1", "pullSecrets": [{"name": "ngc"}]}
    assert configs.release("network-operator", settings).values["nfd"] == {"enabled": False}
    assert configs.release("network-operator", settings, {}).values == {
        "upgradeCRDs": False,
        "imagePullSecrets": ["ngc"],
    }


def test_the_adapter_reads_the_stacks_own_prometheus():
    prometheus = {"chart": "kube-prometheus-stack", "version": "88.5.3", "namespace": "obs"}
    settings = {"addons": {"metrics": prometheus, "prometheus-adapter": {"version": "5.3.0"}}}
    assert configs.release("prometheus-adapter", settings).values == {
        "prometheus": {"url": "http://prometheus-operated.obs.svc"}
    }


@pytest.mark.parametrize(
    ("need", "settings", "expected"),
    [
        ("certManager", {}, ("cert-manager/cert-manager",)),
        ("certManager", {"certManager": {"external": True}}, ()),
        ("b", {}, ("b/b",)),
        ("addons.b", {}, ("b/b",)),
        (
            "gateway",
            {"gateway.version": "v1.5.4", "addons.gateway": addon()},
            ("envoy-gateway-system/eg", "gateway/gateway"),
        ),
    ],
)
def test_needs_become_releases(need, settings, expected):
    assert configs.release("a", {"addons.a": addon(needs=[need]), "addons.b": addon()} | settings).needs == expected


def test_nvcfs_own_cert_manager_serves_an_add_on():
    settings = {"certManager": None, "addons.a": addon(needs=["certManager"])}
    assert "cert-manager/cert-manager" in configs.release("a", settings, configs.PLATFORM).needs


def test_the_nim_operator_waits_for_what_it_looks_for_unless_that_waits_for_it():
    assert "lws-system/lws" in configs.release("nim-operator", {"addons.lws.version": "0.7.0"}).needs
    reversed_by_user = {"addons.lws": {"version": "0.7.0", "needs": ["a"]}, "addons.a": addon(needs=["nimOperator"])}
    assert "lws-system/lws" not in configs.release("nim-operator", reversed_by_user).needs


def test_add_ons_in_one_namespace_share_its_label_and_its_quota():
    shared = {"version": "26.4.1", "namespace": "nvidia"}
    addons = {"network-operator": shared | {"needs": ["dra-driver-nvidia-gpu"]}, "dra-driver-nvidia-gpu": shared}
    parts = configs.plan({"addons": addons, "cluster.platform": "gke"}).parts
    first, second = parts["addons.dra-driver-nvidia-gpu"], parts["addons.network-operator"]
    assert (list(first.namespace_labels), len(first.objects)) == (["nvidia"], 1)
    assert (second.namespace_labels, second.objects) == ({}, ())


@pytest.mark.parametrize(
    ("addons", "guard", "key", "words"),
    [
        ({"a": addon(needs=["certManger"])}, "needs", "addons.a.needs[0]", "did you mean certManager?"),
        ({"a": addon(needs=["cert-manager"])}, "needs", "addons.a.needs[0]", "did you mean certManager?"),
        ({"a": addon(needs=["nvcf"])}, "needs", "addons.a.needs[0]", "this stack does not have"),
        ({"a": addon(needs=["nim"])}, "needs", "addons.a.needs[0]", "no component with releases"),
        ({"a": addon(needs=["a"])}, "needs", "addons.a.needs", "a -> a"),
        ({x: addon(needs=[y]) for x, y in ("ab", "bc", "ca")}, "needs", "addons.a.needs", "a -> b -> c -> a"),
        ({"a": addon(), "b": addon(releaseName="a", namespace="a")}, "duplicate-release", "addons.b", "addons.a"),
        ({"gpu-operator": addon(chart="other")}, "duplicate-release", "addons.gpu-operator", "gpuOperator"),
        ({"my.agent": addon()}, "config", 'addons["my.agent"]', "lower-case letters"),
        ({"a" * 54: addon()}, "config", f"addons.{'a' * 54}", "up to 53"),
        ({"lws": {}}, "config", "addons.lws.version", "is missing"),
        ({"a": addon(version="^1.2")}, "config", "addons.a.version", "one exact version"),
        ({"a": addon(chart="bitnami/redis")}, "config", "addons.a.chart", "`repository`"),
        ({"a": addon(folder="charts")}, "config", "addons.a.folder", "one of them"),
        ({"a": addon(need=["b"])}, "config", "addons.a.need", "did you mean needs?"),
    ],
)
def test_refusals(addons, guard, key, words):
    finding = configs.refusal({"addons": addons})
    assert (finding.id, finding.key) == (guard, key)
    assert words in str(finding)
