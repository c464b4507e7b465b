import contextlib
import os
import pathlib

import pytest

from gpuctl import cli
from gpuctl.sandbox.standins import bundles
from tests.support import sites


def pytest_addoption(parser):
    parser.addoption("--real-charts", help="a folder of the vendors' charts, for tests marked `real`")
    parser.addoption("--real-bundles", help="a folder of NVIDIA's NVCF bundles, named nvcf-VERSION")
    parser.addoption("--real-operators", help="a folder of NVIDIA's operators, for tests marked `operators`")
    parser.addoption("--model-seeds", default="1-2", help="the series of the model test, as N or FIRST-LAST")
    parser.addoption("--model-steps", type=int, default=4, help="the steps of each")


def pytest_generate_tests(metafunc):
    """The simulator plays every version of the GPU Operator alike."""
    if "gpu_operator" in metafunc.fixturenames:
        is_real = metafunc.config.getoption("--real-operators")
        metafunc.parametrize("gpu_operator", ["v26.3.3", "v26.7.0"] if is_real else ["v26.3.3"])


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Programs come from the user's cache. Nothing else is shared with the user's shell or cache."""
    private = sites.own_cache(tmp_path_factory.mktemp("cache"))
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PULUMI_", "GPU_PLATFORM_SANDBOX", "HELM_", "PYTHONDONTWRITEBYTECODE")):
                patch.delenv(name)
        patch.setenv("GPU_PLATFORM_CACHE", str(private))
        patch.setenv("DOCKER_CONFIG", str(private / "no-docker-config"))
        patch.setenv("KUBECONFIG", str(private / "no-kubeconfig"))
        patch.setenv("PULUMI_SKIP_UPDATE_CHECK", "true")
        patch.setenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
        # Two sandboxes keep two cores busy. These spare Go's programs a third of their work, for more memory.
        patch.setenv("GOGC", "400")
        patch.setenv("GOMAXPROCS", "1")
        yield


@pytest.fixture
def new_site(tmp_path):
    """Makes copies of the project, each with a running sandbox of its own."""
    with contextlib.ExitStack() as cleanup:

        def make(name="site", *arguments):
            made = sites.Site(tmp_path / name)
            cleanup.callback(made.gpuctl, "sandbox", "down")
            made.gpuctl("sandbox", "up", *arguments)
            return made

        yield make


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def operated_site(request, new_site):
    """Under NVIDIA's own operators where they are given, and otherwise under the simulators."""
    if request.config.getoption("--real-operators") is None:
        return new_site()
    charts, operators = (_given_folder(request, f"--real-{name}") for name in ("charts", "operators"))
    return new_site("site", "--charts", charts, "--operators", operators)


@pytest.fixture
def gpuctl(capsys):
    """Runs the command line in this process, and returns its status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exited:
            cli.main([str(argument) for argument in arguments])
        return (exited.value.code, *capsys.readouterr())

    return run


def _given_folder(request, option):
    if not (folder := request.config.getoption(option)):
        pytest.fail(f"{option} is needed; see docs/sandbox.md")
    return pathlib.Path(folder).resolve()


@pytest.fixture
def real_charts(request):
    return _given_folder(request, "--real-charts")


@pytest.fixture
def real_bundles(request):
    return _given_folder(request, "--real-bundles")


@pytest.fixture
def reference():
    """Recordings of upstream's files, which live beside the checkout or nowhere."""
    folder = sites.CHECKOUT.parent / "shared/reference"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def stand_in_bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    bundles.write(folder)
    return folder
