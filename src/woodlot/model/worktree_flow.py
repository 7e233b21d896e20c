"""The keys of a worktree-flow config that woodlot lacks, and what to use for each."""

from typing import Any

_PHASES = {
    "create": "created",
    "init": "initialized",
    "validate": "validated",
    "implement": "implementing",
    "review": "human-manual-review",
    "merge": "merged",
    "cleanup": "cleaned",
}


def translations(table: dict[str, Any]) -> list[str]:
    """A line for each such key."""
    advice = {"review_script": _hook("pre_review")} if "review_script" in table else {}
    for key in _keys(table.get("validation")):
        if key.endswith("_command"):
            advice[f"validation.{key}"] = "validation_command (join several with &&)"
        else:
            advice[f"validation.{key}"] = "script_timeout" if key == "timeout" else ""
    lifecycle = table.get("lifecycle")
    for section in _keys(lifecycle):
        for key in _keys(table["lifecycle"][section]):
            advice[f"lifecycle.{section}.{key}"] = _hook(key) if section == "hooks" else ""
    return [
        f"{theirs}: {f'use {ours}' if ours else 'woodlot has none; delete it'}"
        for theirs, ours in advice.items()
    ]


def _hook(key: str) -> str:
    when, _, step = key.partition("_")
    phase = _PHASES.get(step, step)
    return f"hooks.{when}_{phase}" if when in ("pre", "post") and phase in _PHASES.values() else ""


def _keys(value: object) -> list[str]:
    return list(value) if isinstance(value, dict) else []
