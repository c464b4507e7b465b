import json as jsonlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options

if TYPE_CHECKING:
    from ..history import _rollbacks, updates


def history(
    stack: options.Stack = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Show only the newest N entries.")] = None,
    json: options.Json = False,
) -> None:
    """List the stack's updates, newest first, with who ran each and what it changed."""
    from .. import stack as stacks
    from .. import terminal
    from ..history import _people, _rollbacks, updates

    target = stacks.Stack(stack)
    past = updates.read(target.history)
    entries = list(updates.with_edits(past))[::-1][:limit]
    rollbacks, people = _rollbacks.find(past), _people.read(target, past[-len(entries) :])
    for gap in people.gaps:
        terminal.say(f"warning: Some names may be missing. {gap}")
    if json:
        report = [
            _entry(update, edits, people.names.get(update.number), rollbacks.get(update.number))
            for update, edits in entries
        ]
        terminal.print_json({"updates": report})
        return
    terminal.print_table(
        ["#", "STARTED", "KIND", "RESULT", "RAN BY", "COMMIT", "CHANGES"],
        (
            [
                update.number,
                (update.started or "")[:16].replace("T", " "),
                _kind(update, rollbacks.get(update.number)),
                update.result,
                people.names.get(update.number, "unknown"),
                (update.commit or "")[:8] + ("+" if update.dirty else ""),
                "\n".join(describe(edits, most=6)),
            ]
            for update, edits in entries
        ),
    )


def as_json(edits: Sequence["updates.Edit"]) -> list[dict[str, Any]]:
    return [{"key": edit.key, "from": edit.before, "to": edit.after} for edit in edits]


def describe(edits: Sequence["updates.Edit"], most: int | None = None) -> list[str]:
    """One line an edit, versions first."""

    def show(value: Any, is_null: bool) -> str:
        text = value if isinstance(value, str) and value.isprintable() else jsonlib.dumps(value)
        return "(unset)" if value is None and not is_null else text if len(text) <= 60 else f"{text[:57]}..."

    ordered = sorted(edits, key=lambda edit: not edit.key.endswith(".version"))
    lines = [
        f"{edit.key}: {show(edit.before, edit.null == 'before')} -> {show(edit.after, edit.null == 'after')}"
        for edit in ordered[:most]
    ]
    if len(edits) > len(lines):
        lines.append(f"and {len(edits) - len(lines)} more")
    return lines


def _kind(update: "updates.Update", rollback: "_rollbacks.Rollback | None") -> str:
    kind = update.kind
    if rollback:
        kind = f"rollback to {rollback.to}" if rollback.to else "rollback"
    return f"{kind} (partial)" if update.partial else kind


def _entry(
    update: "updates.Update", edits: Sequence["updates.Edit"], user: str | None, rollback: "_rollbacks.Rollback | None"
) -> dict[str, Any]:
    fields = ("number", "kind", "result", "started", "author", "commit", "dirty", "message", "partial")
    return {field: getattr(update, field) for field in fields} | {
        "ranBy": user,
        "rollback": rollback is not None,
        "rollbackTo": rollback.to if rollback else None,
        "changes": as_json(edits),
    }
