"""What a dialog asks, from the tool call behind it."""

import json

from woodlot.hook.dialects import Event, text

QUESTIONING = ("AskUserQuestion", "request_user_input", "ask_user")
_LONGEST = 100_000  # characters
# Tool -> the arguments that say nothing of what it will do.
_BESIDE_THE_POINT = {
    "Bash": ("description", "timeout", "run_in_background"),
    "Shell": ("type", "title", "rootCommand"),
    "ExitPlanMode": ("planFilePath",),
}
_SUBJECTS = ("command", "plan", "file_path", "filePath", "notebook_path", "url", "query")

Asked = dict[str, object]  # the keys of `model.question.Question`


def questions_in(event: Event) -> list[Asked]:
    """One dialog may hold several questions."""
    if event.tool not in QUESTIONING:
        return [
            {"kind": "permission", "tool": event.tool, "text": _wish(event), "options": ["allow", "deny"]}
        ]
    return [_question(one) for one in _tables(event.input.get("questions"))] or [_question({})]


def _question(given: dict[str, object]) -> Asked:
    options = _tables(given.get("options"))
    return {
        "kind": "question",
        "text": text(given, "question"),
        "options": [text(option, "label") for option in options],
        "descriptions": [text(option, "description") for option in options],
        "multiple": given.get("multiSelect") is True,
    }


def _wish(event: Event) -> str:
    """Its subject, then every other argument: what a person allows is all that they were shown."""
    subject = next((key for key in _SUBJECTS if text(event.input, key)), "")
    rest = (key for key in event.input if key != subject and key not in _BESIDE_THE_POINT.get(event.tool, ()))
    parts = [text(event.input, subject), *(_argument(event.input, key) for key in rest)]
    whole = "\n".join(filter(None, parts))
    return (
        whole
        if len(whole) <= _LONGEST
        else f"{whole[:_LONGEST]}\n[and {len(whole) - _LONGEST:,} more characters]"
    )


def _argument(table: dict[str, object], key: str) -> str:
    value = text(table, key) or json.dumps(table[key])
    return f"{json.dumps(key)[1:-1]}:" + ("\n" if "\n" in value else " ") + value


def _tables(value: object) -> list[dict[str, object]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def reason(asked: Asked) -> str:
    """For `list` and the notification."""
    gist = " ".join(str(asked["text"])[:2000].split())
    gist = gist if len(gist) <= 200 else f"{gist[:199]}…"
    if asked["kind"] == "question":
        return f"it asks: {gist}" if gist else "it has a question"
    return f"it asks permission to use {asked['tool'] or 'a tool'}" + f": {gist}" * bool(gist)
