"""Config from the project's file and from ESC, with the real Pulumi CLI. ESC's service is a stand-in."""

import json
import os
import pathlib
import sys

import pytest

from gpu_platform.data import documents, trees
from gpu_platform.problems import errors
from gpu_platform.settings import _projects, _sharing
from gpu_platform.tools import programs
from gpuctl import _environments, stack
from gpuctl.sandbox import plugins
from tests.support import configs, pulumi_cloud, servers

pytestmark = pytest.mark.tools
HEAD = "name: gpu-platform\nruntime: {name: python, options: {virtualenv: .venv}}\n"
GPU = {"version": "v26.3.3", "driver": {"version": "580.126.20"}, "values": {"dcgm": {"enabled": True}}}
WHOLE = {"gpuOperator": {"value": GPU}}
BY_FIELD = {"gpuOperator.version": "v26.3.3", "gpuOperator.driver.version": "580.126.20", "gpuOperator.values": {"value": GPU["values"]}}  # fmt: skip
CERTS = {"certManager": {"version": "v1.20.3"}}


class Project:
    def __init__(self, root, cloud):
        self.root, self.cloud, self.file = root, cloud, root / "Pulumi.prod.yaml"
        self.write()
        self.pulumi("stack", "init", "acme/prod")

    def write(self, own=None, shared=None, environment=None, **more):
        """`environment` is the config of an ESC environment, and `more` the rest of its values."""
        (self.root / "Pulumi.yaml").write_text(f"{HEAD}config: {json.dumps(shared or {})}\n")
        self.file.write_text(
            "# Ours.\nconfig:\n" + "".join(f"  {k}: {json.dumps(v)}\n" for k, v in (own or {}).items())
        )
        if environment is not None:
            self.cloud.environments["acme/fleet/base"] = {"pulumiConfig": environment, **more}
            self.file.write_text(f"environment: [fleet/base]\n{self.file.read_text()}")

    def pulumi(self, *arguments):
        return programs.run("pulumi", [*arguments, "--non-interactive"], cwd=self.root)

    def merged(self):
        entries = json.loads(self.pulumi("config", "--json", "--show-secrets", "--stack=acme/prod"))
        return {key: entry.get("objectValue", entry["value"]) for key, entry in entries.items()}


@pytest.fixture
def project(tmp_path, monkeypatch):
    with servers.running(pulumi_cloud.Cloud()) as cloud:
        for name, value in (cloud.variables | {"PULUMI_HOME": str(tmp_path / "home")}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        yield Project(tmp_path, cloud)
        _environments.enter({})


def findings(gpuctl, *arguments):
    status, out, _ = gpuctl("check", *(arguments or ["--stack", "acme/prod"]), "--kubernetes", "1.34", "--json")
    found = [each for each in json.loads(out)["findings"] if each["id"] != "end-of-support"]
    assert status == any(each["severity"] == "error" for each in found)
    return {(each["id"], each["severity"], each["key"]): each["message"] for each in found}


def test_our_merge_without_pulumi_is_pulumis(project):
    shared = {
        "gpu-platform:a.b.c": "580", "a.text": "0580", "a.flag": "true", "a.version": "1.20", "a.list": ["x", 1],
        "a.values": {"value": {"n": None, "f": 1.5, "s": "5"}}, 'a.labels["x.y/z"]': "v", "a.items[0].name": "first",
        "whole": {"default": {"k": 1}, "description": "d"}, "whole.more": 2, "list": ["x"], "text": "abc",
        "other:thing": {"value": {"k": "v"}}, "declared": {"type": "string", "default": "d"},
    }  # fmt: skip
    for own in ({}, {"a": {"b": {"d": 1}, "values": {"own": 1}, "list": []}, "gpu-platform:whole": {"j": 2}, "list": ["y"]}):  # fmt: skip
        project.write(own, shared)
        ours = _projects.at(project.root).merged(own)
        assert {key if ":" in key else f"gpu-platform:{key}": value for key, value in ours.items()} == project.merged()


@pytest.mark.parametrize("place", [{"shared": WHOLE}, {"shared": BY_FIELD}, {"environment": {"gpuOperator": GPU}}], ids=["whole", "by field", "ESC"])  # fmt: skip
def test_check_and_releases_read_what_is_shared(project, gpuctl, place):
    project.write({"nimOperator": {"version": "3.1.2"}}, **place)
    assert findings(gpuctl) == {}
    releases = json.loads(gpuctl("releases", "--stack", "acme/prod", "--json")[1])["releases"]
    assert [(each["name"], trees.get(each, "values.driver.version")) for each in releases] == [("gpu-operator", "580.126.20"), ("nim-operator", None)]  # fmt: skip

    project.write({}, **json.loads(json.dumps(place).replace("v26.3.3", "latest")))
    assert list(findings(gpuctl)) == [("config", "error", "gpuOperator.version")]


def test_the_documented_config_set_keeps_fields_that_are_shared_singly_and_is_refused_over_a_whole(project, gpuctl):
    set_version = ("config", "set", "--path", "gpuOperator.version", "v26.7.0", "--stack=acme/prod")
    project.write(shared=BY_FIELD)
    project.pulumi(*set_version)
    assert (findings(gpuctl), project.merged()["gpu-platform:gpuOperator"]) == ({}, GPU | {"version": "v26.7.0"})

    project.write(shared=WHOLE)
    project.pulumi(*set_version)
    message = findings(gpuctl)["hidden-default", "error", "gpuOperator"]
    assert "replaces the one in Pulumi.yaml whole, and drops gpuOperator.driver, gpuOperator.values" in message
    for own in (GPU | {"values": {}}, {"external": True}):
        project.write({"gpuOperator": own}, WHOLE)
        assert not [key for key in findings(gpuctl) if key[0] == "hidden-default"]


def test_an_environment_that_cannot_be_opened_is_said_and_gives_no_false_error(project, gpuctl):
    project.write({"gpuOperator": {"driver": {"version": "580.126.20"}}}, environment={})
    project.cloud.environments.clear()
    found = findings(gpuctl)
    assert "the environment fleet/base cannot be opened" in found.pop(("unchecked", "warning", "environment"))
    assert {severity for _, severity, _ in found} == {"warning"}
    status, _, err = gpuctl("releases", "--stack", "acme/prod")
    assert (status, "fleet/base cannot be opened" in err) == (1, True)


OLD = {"gpuOperator.version": "v25.10.1"}


@pytest.mark.parametrize(
    ("own", "place", "edit", "outcome"),
    [
        pytest.param(CERTS, {"shared": WHOLE}, {"certManager.version": "v1.20.2"}, {"certManager": {"version": "v1.20.2"}}, id="nothing inherited is copied"),
        pytest.param({}, {"shared": BY_FIELD}, OLD, {"gpuOperator": {"version": "v25.10.1"}}, id="one field over the project's"),
        pytest.param({}, {"environment": {"gpuOperator": GPU}}, OLD, {"gpuOperator": {"version": "v25.10.1"}}, id="one field over ESC's"),
        pytest.param({}, {"environment": {"gpuOperator": GPU}}, {"gpuOperator.values.dcgm.enabled": False}, {"gpuOperator": {"values": {"dcgm": {"enabled": False}}}}, id="deep in ESC's"),
        pytest.param({"gpuOperator": {"version": "v25.10.1"}}, {"shared": BY_FIELD}, {"gpuOperator.version": "v26.3.3"}, {"gpuOperator": {"version": "v26.3.3"}}, id="a pin stays a pin"),
        pytest.param({"gpuOperator": {"version": "v25.10.1"}}, {"shared": WHOLE}, {"gpuOperator": GPU}, {}, id="back to the shared value"),
        pytest.param({"gpuOperator": GPU}, {"shared": WHOLE}, OLD, {"gpuOperator": GPU | {"version": "v25.10.1"}}, id="the stack's own copy"),
        pytest.param({"gpuOperator": {"driver": {"precompiled": False}}}, {"shared": BY_FIELD}, {"gpuOperator.driver.precompiled": None}, {}, id="the last own field"),
        pytest.param({}, {"shared": WHOLE}, OLD, "gpuOperator.version: is part of gpuOperator in Pulumi.yaml", id="a field of a whole"),
        pytest.param({}, {"shared": WHOLE}, {"gpuOperator": {"version": "v25.10.1"}}, "would hide the rest", id="hiding on purpose"),
        pytest.param(CERTS, {"shared": WHOLE}, {"gpuOperator": None}, "gpuOperator: comes from Pulumi.yaml", id="an inherited component"),
        pytest.param({"gpuOperator": GPU}, {"shared": WHOLE}, {"gpuOperator": None}, "gpuOperator: comes from Pulumi.yaml", id="one that would show through"),
        pytest.param({}, {"shared": BY_FIELD}, {"gpuOperator.driver": None}, "gpuOperator.driver: comes from Pulumi.yaml", id="an inherited field"),
        pytest.param({}, {"environment": {"gpuOperator": GPU}}, {"gpuOperator.values": None}, "gpuOperator.values: comes from the environment fleet/base, so", id="a field of ESC's"),
    ],
)  # fmt: skip
def test_a_write_is_the_least_that_gives_the_wanted_config_or_is_refused(project, own, place, edit, outcome):
    project.write(own, **place)
    config = stack.Stack("acme/prod")._config
    wanted = configs.edited(config.raw(), edit)
    if isinstance(outcome, str):
        with pytest.raises(errors.RefusedError, match=outcome) as refusal:
            config.rewritten(wanted)
        assert len({finding.key for finding in refusal.value.findings}) == len(refusal.value.findings)
        return
    project.file.write_bytes(config.rewritten(wanted))
    written = documents.read_mapping(project.file)["config"]
    assert {key.removeprefix("gpu-platform:"): value for key, value in written.items()} == outcome
    assert "# Ours." in project.file.read_text()
    assert project.merged() == {f"gpu-platform:{key}": value for key, value in wanted.items()}


def test_an_environments_variables_and_files_are_set_for_its_stack_alone(project, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "mine")
    variables = {"AWS_PROFILE": "prod", "AWS_SECRET_ACCESS_KEY": {"fn::secret": "a-marker"}, "RETRIES": 3}
    project.write(CERTS, environment={"secrets": {"key": {"fn::secret": "b"}}}, environmentVariables=variables, content="apiVersion: v1")  # fmt: skip
    inline = "environment: {imports: [fleet/base], values: {files: {KUBECONFIG: '${content}'}}}"
    project.file.write_text(project.file.read_text().replace("environment: [fleet/base]", inline))
    before, kubeconfig = project.file.read_bytes(), os.environ["KUBECONFIG"]

    space = stack.Stack("acme/prod").workspace()
    assert [os.environ[name] for name in variables] == ["prod", "a-marker", "3"]
    file = pathlib.Path(os.environ["KUBECONFIG"])
    assert (file.read_text(), file.parent.stat().st_mode & 0o77) == ("apiVersion: v1", 0)
    assert (list(space.known.values()), project.file.read_bytes()) == (["b"], before)
    with _environments.left():
        assert os.environ["AWS_PROFILE"] == "mine"

    project.pulumi("stack", "init", "acme/other")
    stack.Stack("acme/other").workspace()
    assert [os.environ.get(name) for name in (*variables, "KUBECONFIG")] == ["mine", None, None, kubeconfig]


def test_the_providers_keys_are_not_ignored_in_silence(project, gpuctl):
    own = CERTS | {"cluster": {"context": "prod"}, "kubernetes:context": "prod"}
    project.write(own)
    assert findings(gpuctl) == {}
    project.write(own | {"kubernetes:context": "other"}, {"kubernetes:kubeconfig": "~/other"})
    assert list(findings(gpuctl)) == [("provider-config", "warning", f"kubernetes:{name}") for name in ("context", "kubeconfig")]  # fmt: skip


@pytest.mark.parametrize("folder", ["stacks", "../fleet"])
def test_stack_files_are_where_pulumi_keeps_them(project, gpuctl, monkeypatch, folder):
    (root := project.root / "inner").mkdir()
    (root / "Pulumi.yml").write_text(f"{HEAD}stackConfigDir: {folder}\nconfig: {json.dumps(BY_FIELD)}\n")
    project.root = root
    monkeypatch.chdir(root)
    project.pulumi("config", "set", "--path", "certManager.version", "v1.20.3", "--stack=acme/prod")
    chosen = stack.Stack("acme/prod")
    assert chosen.file == root / folder / "Pulumi.prod.yml"
    assert chosen._config.raw() == CERTS | {"gpuOperator": GPU}
    for option in (("--stack", "prod"), ("--config", f"{folder}/Pulumi.prod.yml")):
        assert len(json.loads(gpuctl("releases", *option, "--json")[1])["releases"]) == 2


def test_a_stack_that_inherits_everything_needs_no_file(project):
    project.write(shared=BY_FIELD)
    project.file.unlink()
    config = stack.Stack("acme/prod")._config
    assert documents.load(config.rewritten(config.raw() | CERTS)) == {"config": {"gpu-platform:certManager": CERTS["certManager"]}}  # fmt: skip


def test_a_short_name_is_looked_up_in_the_stacks_own_organization(project):
    for name in (f"{pulumi_cloud.USER}/control", f"{pulumi_cloud.USER}/prod", "acme/control"):
        project.pulumi("stack", "init", name, "--no-select")
    for chosen in (stack.Stack("acme/prod"), stack.Stack(None)):
        assert stack._named("control", chosen)._full_name == "acme/gpu-platform/control"
    assert stack.Stack(stack.Stack(None).name)._full_name == "acme/gpu-platform/prod"


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_check_knows_to_the_byte_which_config_pulumi_cannot_hand_to_any_program(project, gpuctl):
    (project.root / ".venv").symlink_to(sys.prefix)
    (project.root / "__main__.py").touch()

    def write(size):
        project.write({"certManager": CERTS["certManager"] | {"values": {"note": '<é"\n' + "x" * size}}})

    write(2**20 - 1000)
    assert stack.Stack("acme/prod").workspace().settings.cert_manager
    assert gpuctl("releases", "--stack", "acme/prod")[0] == 0
    size = int(findings(gpuctl)["config-size", "error", "certManager"].split(" bytes")[0].split()[-1])
    most = 2**20 - 1000 - size + _sharing.MOST_BYTES
    write(most)
    assert ("config-size", "error", "certManager") not in findings(gpuctl)
    preview = ("preview", "--stack=acme/prod", "--json")
    plugins.link_into(project.root / "home")
    project.pulumi(*preview)
    write(most + 1)
    assert ("config-size", "error", "certManager") in findings(gpuctl)
    with pytest.raises(errors.ToolError):
        project.pulumi(*preview)


def test_a_missing_or_wrong_passphrase_is_called_that(project, gpuctl, monkeypatch):
    monkeypatch.setenv("PULUMI_BACKEND_URL", project.root.as_uri())
    monkeypatch.setenv("PULUMI_CONFIG_PASSPHRASE", "right")
    project.pulumi("stack", "init", "local")
    project.pulumi("config", "set", "--secret", "--path", "secrets.key", "text")
    monkeypatch.setenv("PULUMI_CONFIG_PASSPHRASE", "wrong")
    wrong = gpuctl("status")[2]
    monkeypatch.delenv("PULUMI_CONFIG_PASSPHRASE")
    missing = gpuctl("status")[2]
    assert ("another passphrase" in wrong, "Set PULUMI_CONFIG_PASSPHRASE" in missing) == (True, True)
    assert "sandbox" not in wrong + missing


def test_adoptions_secrets_go_into_a_stack_that_has_no_file(project):
    project.write(shared=BY_FIELD)
    project.file.unlink()
    (sealed := project.root / "sealed.yaml").touch()
    chosen = stack.Stack("acme/prod")
    chosen.config(sealed, "set", "--secret", "--path", "gpu-platform:secrets.key", stdin="text")
    project.file.write_bytes(chosen._config.rewritten(chosen._config_in(sealed).raw()))
    assert list(documents.read_mapping(project.file)["config"]) == ["gpu-platform:secrets"]
    assert list(chosen.workspace().known.values()) == ["text"]
