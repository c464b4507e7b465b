"""Runs the shell steps of GitHub workflows as a runner would. Actions are noted with their inputs, and not run."""

import json
import re
import subprocess

from gpu_platform.data import documents

_WORD = re.compile(r"('[^']*')|(&&)|(\|\|)|(!)(?!=)|(\.[a-zA-Z_][\w-]*)")


class _Context(dict):
    """What is not there is empty text."""

    def __missing__(self, key):
        return ""

    def __getitem__(self, key):
        value = super().__getitem__(key)
        return _Context(value) if isinstance(value, dict) else value


def evaluate(expression, context):
    def translate(word):
        return word[1] or (word[2] and " and ") or (word[3] and " or ") or (word[4] and " not ") or f"[{word[5][1:]!r}]"

    functions = {
        "format": str.format,
        "join": lambda items, separator: separator.join(items),
        "fromJSON": lambda text: _Context(json.loads(text)),
        "hashFiles": lambda *patterns: "digest",
        "cancelled": lambda: False,
    }
    return eval(_WORD.sub(translate, expression.strip()), functions, _Context(context | functions))


def filled(node, context):
    if isinstance(node, dict):
        return {key: filled(value, context) for key, value in node.items()}
    if not isinstance(node, str):
        return node
    if whole := re.fullmatch(r"\$\{\{([^$]*)\}\}", node):
        return evaluate(whole[1], context)
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), node)


class Runner:
    def __init__(self, clone, environment, **context):
        """`context` has `vars`, `secrets` and `github`."""
        self.clone, self.environment, self.context = clone, environment, context
        self.actions, self.log = {}, ""

    def run(self, name):
        """Whether each job passed, by its name."""
        needs, passed = {}, {}
        for key, job in self._read(name)["jobs"].items():
            context = self.context | {"needs": needs, "inputs": {}}
            if "if" in job and not evaluate(job["if"], context):
                continue
            strategy = filled(job.get("strategy", {}), context)
            for row in [{axis: v} for axis, values in strategy.get("matrix", {}).items() for v in values] or [{}]:
                own = filled({"name": job.get("name", key), "with": job.get("with", {})}, context | {"matrix": row})
                passed[own["name"]], outputs = self._call(job["uses"].rpartition("/")[2], own["with"])
                needs[key] = {"outputs": outputs}
                if not passed[own["name"]] and strategy.get("fail-fast", True):
                    return passed
        return passed

    def _read(self, name):
        return documents.read_mapping(self.clone / ".github/workflows" / name)

    def _call(self, name, inputs):
        workflow = self._read(name)
        ((key, job),) = workflow["jobs"].items()
        context = self.context | {"inputs": inputs, "env": workflow["env"], "steps": {}}
        variables = workflow["env"] | filled(job.get("env", {}), context)
        has_failed = False
        for step in job["steps"]:
            condition = step.get("if", "True")
            if (has_failed and "cancelled()" not in condition) or not evaluate(condition, context):
                continue
            if "uses" in step:
                self.actions[step["uses"].partition("@")[0]] = given = filled(step.get("with", {}), context)
                variables |= {"AWS_REGION": given["aws-region"]} if "aws-region" in given else {}
            else:
                has_failed |= not self._shell(job.get("defaults", {}).get("run", {}) | step, context, variables)
        if has_failed:
            return False, {}
        context["jobs"] = {key: {"outputs": filled(job.get("outputs", {}), context)}}
        declared = filled(workflow["on"]["workflow_call"].get("outputs", {}), context)
        return True, {output: entry["value"] for output, entry in declared.items()}

    def _shell(self, step, context, variables):
        assert "${{" not in step["run"], "text would be pasted into a script"
        temporary = self.clone.parent / "runner"
        temporary.mkdir(exist_ok=True)
        files = {name: temporary / name for name in ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        environment = self.environment | variables | filled(step.get("env", {}), context) | files | {"RUNNER_TEMP": temporary}  # fmt: skip
        done = subprocess.run(
            [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.clone / filled(step["working-directory"], context),
            env={name: str(value) for name, value in environment.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=500,
        )
        self.log += f"--- {step['name']}\n{done.stdout}{done.stderr}"
        exported, outputs = (dict(line.split("=", 1) for line in file.read_text().splitlines()) for file in list(files.values())[:2])  # fmt: skip
        variables |= exported
        context["steps"][step.get("id")] = {"outputs": outputs}
        return not done.returncode
