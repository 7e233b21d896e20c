"""Each client's payloads and replies, turned into and out of one form."""

import os


class Event:
    """`kind` is "settings", or one of the activity log's: start, prompt, call, result, ask, stop, error or end."""

    def __init__(self, kind: str, payload: dict[str, object]) -> None:
        self.kind = kind
        self.name = text(payload, "hook_event_name")
        self.session = text(payload, "session_id")
        self.cwd = text(payload, "cwd") or os.getcwd()
        self.source = text(payload, "source")
        self.prompt = text(payload, "prompt")
        self.tool = text(payload, "tool_name")
        given = payload.get("tool_input")
        self.input: dict[str, object] = given if isinstance(given, dict) else {}
        self.call = text(payload, "tool_use_id")
        self.actor = text(payload, "agent_id")
        self.changed_file = text(payload, "file_path")
        self.detail = ""
        self.pid = 0
        self.writes: list[str] = []  # the files that a file tool is about to change
        self.command = ""  # what a shell tool is about to run


def text(table: dict[str, object], key: str) -> str:
    value = table.get(key)
    # JSON can carry half of a surrogate pair, which no path or log can.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


class Claude:
    _FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")

    def read(self, payload: object) -> Event | None:
        if not isinstance(payload, dict) or not (kind := _CLAUDE_KINDS.get(text(payload, "hook_event_name"))):
            return None
        event = Event(kind, payload)
        pid = os.environ.get("CLAUDE_PID", "")
        event.pid = int(pid) if pid.isdecimal() else 0
        if event.tool in self._FILE_TOOLS:
            event.writes = [
                path for key in ("file_path", "notebook_path") if (path := text(event.input, key))
            ]
        elif event.tool in ("Bash", "Monitor"):
            event.command = text(event.input, "command")
        if kind == "ask":
            event.detail = (
                "it has a question" if event.tool == "AskUserQuestion" else f"it asks to use {event.tool}"
            )
        elif kind == "error":
            event.detail = text(payload, "last_assistant_message") or f"API error: {text(payload, 'error')}"
        elif kind == "stop" and payload.get("background_tasks"):
            event.detail = "background tasks"
        return event

    def reply(self, event: Event, answer: str) -> dict[str, object]:
        if event.kind in ("stop", "settings"):
            return {"decision": "block", "reason": answer}
        if event.kind == "call":
            said = {"permissionDecision": "deny", "permissionDecisionReason": answer}
        else:
            said = {"additionalContext": answer}
        return {"hookSpecificOutput": {"hookEventName": event.name, **said}}


_CLAUDE_KINDS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "PermissionRequest": "ask",
    "PostToolUse": "result",
    "PostToolUseFailure": "result",
    "Stop": "stop",
    "SubagentStop": "stop",
    "StopFailure": "error",
    "ConfigChange": "settings",
    "SessionEnd": "end",
}

DIALECTS = {"claude": Claude()}
