"""Working out what a dialog asks, from the tool call behind it."""

import json

from woodlot.hook.dialects import Event, text

_QUESTION_TOOLS = ("AskUserQuestion", "request_user_input", "ask_user")
_MAX_LENGTH = 100_000  # characters
# Tool -> the arguments that say nothing of what it will do.
_IRRELEVANT_ARGUMENTS = {
    "Bash": ("description", "timeout", "run_in_background"),
    "Shell": ("type", "title", "rootCommand"),
    "ExitPlanMode": ("planFilePath",),
}
# The first of these arguments that a call has is shown first, and without its name.
_MAIN_ARGUMENTS = ("command", "plan", "file_path", "filePath", "notebook_path", "url", "query")

Question = dict[str, object]  # has the fields of the model's `Question`, which is too slow to import here


def questions_in(event: Event) -> list[Question]:
    """Return what a dialog asks: one request for permission, or one or more questions."""
    if event.tool not in _QUESTION_TOOLS:
        description = _describe_call(event)
        return [{"kind": "permission", "tool": event.tool, "text": description, "options": ["allow", "deny"]}]

    items = _objects_in(event.input.get("questions")) or [{}]
    return [_parse_question(item) for item in items]


def summary(question: Question) -> str:
    """Return one short line that says what the agent asks, for `list` and the notification."""
    gist = " ".join(str(question["text"])[:2000].split())
    if len(gist) > 200:
        gist = f"{gist[:199]}…"

    if question["kind"] == "question":
        return f"it asks: {gist}" if gist else "it has a question"
    request = f"it asks permission to use {question['tool'] or 'a tool'}"
    return f"{request}: {gist}" if gist else request


def _parse_question(item: dict[str, object]) -> Question:
    """Convert one item of a question tool's input to woodlot's form."""
    options = _objects_in(item.get("options"))
    return {
        "kind": "question",
        "text": text(item, "question"),
        "options": [text(option, "label") for option in options],
        "descriptions": [text(option, "description") for option in options],
        "multiple": item.get("multiSelect") is True,
    }


def _describe_call(event: Event) -> str:
    """Return a tool call's main argument and then its others, so that a person sees all that they would allow."""
    main_key = next((key for key in _MAIN_ARGUMENTS if text(event.input, key)), "")
    irrelevant = _IRRELEVANT_ARGUMENTS.get(event.tool, ())
    parts = [text(event.input, main_key)]
    for key in event.input:
        if key != main_key and key not in irrelevant:
            parts.append(_describe_argument(event.input, key))

    description = "\n".join(part for part in parts if part)
    excess = len(description) - _MAX_LENGTH
    if excess > 0:
        return f"{description[:_MAX_LENGTH]}\n[and {excess:,} more characters]"
    return description


def _describe_argument(arguments: dict[str, object], key: str) -> str:
    """Return one argument as `key: value`. A value of several lines starts on a line of its own."""
    escaped_key = json.dumps(key)[1:-1]
    value = text(arguments, key) or json.dumps(arguments[key])
    separator = "\n" if "\n" in value else " "
    return f"{escaped_key}:{separator}{value}"


def _objects_in(value: object) -> list[dict[str, object]]:
    """Return the JSON objects in `value` if it is a list, and otherwise none."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
