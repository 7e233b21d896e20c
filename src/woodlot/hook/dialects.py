"""Each client's payloads and replies, turned into and out of one form."""

import os


class Event:
    """`kind` is "settings", or one of the activity log's."""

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
        self.said = text(payload, "last_assistant_message") or text(payload, "prompt_response")
        self.detail = ""
        self.can_wait = False  # its dialog stays usable while the hook waits for a person's reply
        self.pid = 0  # of the client, where it says
        self.nested = False  # from another agent that the holder runs in its shell
        self.writes: list[str] = []  # the files that a file tool is about to change
        self.command = ""  # what a shell tool is about to run
        self.reads_only = False  # its tool changes nothing, or only through calls that are hooked too


def text(table: dict[str, object], key: str) -> str:
    value = table.get(key)
    # JSON can carry half of a surrogate pair, which no path or log can.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _describe(event: Event, payload: dict[str, object]) -> None:
    """The detail that the activity log keeps."""
    said = " ".join(event.said.split())
    if event.kind == "prompt":
        event.detail = text(payload, "transcript_path")
    elif event.kind == "error":
        event.detail = said[:300] or f"API error: {text(payload, 'error')}"
    elif event.kind == "stop":
        event.detail = said if len(said) <= 200 else f"...{said[-200:]}"  # a question comes last


class Claude:
    _FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    _READING_TOOLS: tuple[str, ...] = (
        *(
            "Read",
            "Grep",
            "Glob",
            "LS",
            "WebFetch",
            "WebSearch",
            "ToolSearch",
            "Agent",
            "Task",
            "AskUserQuestion",
        ),
        *("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "EnterPlanMode", "ExitPlanMode"),
    )

    def read(self, payload: object) -> Event | None:
        if not isinstance(payload, dict) or not (kind := _CLAUDE_KINDS.get(text(payload, "hook_event_name"))):
            return None
        event = Event(kind, payload)
        event.reads_only = event.tool in self._READING_TOOLS
        pid = os.environ.get("CLAUDE_PID", "")
        event.pid = int(pid) if pid.isdecimal() else 0
        if event.tool in self._FILE_TOOLS:
            event.writes = [
                path for key in ("file_path", "notebook_path") if (path := text(event.input, key))
            ]
        elif event.tool in ("Bash", "Monitor"):
            event.command = text(event.input, "command")
        _describe(event, payload)
        if kind == "stop" and payload.get("background_tasks"):
            event.kind = "pause"
        event.nested = event.source == "startup"  # unless its pid shows otherwise
        event.can_wait = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"  # with -p, nobody is there to ask
        return event

    def reply(self, event: Event, answer: str) -> dict[str, object]:
        if event.kind in ("stop", "settings"):
            return {"decision": "block", "reason": answer}
        if event.kind == "call":
            said = {"permissionDecision": "deny", "permissionDecisionReason": answer}
        else:
            said = {"additionalContext": answer}
        return {"hookSpecificOutput": {"hookEventName": event.name, **said}}

    def allow(self, event: Event, answers: dict[str, str]) -> dict[str, object]:
        # At a question or a plan, an allow that does not repeat the input is ignored.
        given = event.input | {"answers": answers} if answers else event.input
        repeated = {"updatedInput": given} if answers or event.tool == "ExitPlanMode" else {}
        return self._decision(event, {"behavior": "allow", **repeated})

    def deny(self, event: Event, why: str) -> dict[str, object]:
        return self._decision(event, {"behavior": "deny", "message": why or "The user refused this."})

    def _decision(self, event: Event, decision: dict[str, object]) -> dict[str, object]:
        return {"hookSpecificOutput": {"hookEventName": event.name, "decision": decision}}


class Codex(Claude):
    """Its payloads and replies have Claude Code's shape."""

    _READING_TOOLS = ("update_plan", "view_image", "web_search", "request_user_input")

    def read(self, payload: object) -> Event | None:
        event = super().read(payload)
        if event:
            event.pid, event.nested = 0, False  # only the Codex that woodlot launched has these hooks
            event.can_wait = False  # its dialog does not open until the hook has ended
        if event and event.tool == "apply_patch":
            lines = text(event.input, "command").splitlines()
            headers = (line.strip().partition(": ") for line in lines if line.lstrip().startswith("*** "))
            event.writes = [path for action, _, path in headers if action.endswith(("File", "Move to"))]
        return event


class Gemini:
    _READING_TOOLS = (
        *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"),
        *("google_web_search", "web_fetch", "write_todos", "ask_user"),
    )

    def read(self, payload: object) -> Event | None:
        if not isinstance(payload, dict) or not (kind := _GEMINI_KINDS.get(text(payload, "hook_event_name"))):
            return None
        if kind == "ask" and text(payload, "notification_type") != "ToolPermission":
            return None
        event = Event(kind, payload)
        event.reads_only = event.tool in self._READING_TOOLS
        event.nested = "GEMINI_CLI_IN_SHELL" in os.environ
        if isinstance(dialog := payload.get("details"), dict):  # a notification names no tool
            event.tool, event.input = _GEMINI_DIALOGS.get(text(dialog, "type"), ""), dialog
        if event.tool in ("write_file", "replace"):
            event.writes = list(filter(None, [text(event.input, "file_path")]))
        elif event.tool == "run_shell_command":
            event.command = text(event.input, "command")
            event.cwd = os.path.join(event.cwd, text(event.input, "dir_path"))
        _describe(event, payload)
        return event

    def reply(self, event: Event, answer: str) -> dict[str, object]:
        if event.kind in ("call", "stop"):
            return {"decision": "deny", "reason": answer}
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": answer}}


_GEMINI_DIALOGS = {"ask_user": "ask_user", "exec": "Shell", "edit": "Edit"}
_GEMINI_KINDS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "call",
    "Notification": "ask",
    "AfterTool": "result",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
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
    "Interrupt": "interrupted",
    "ConfigChange": "settings",
    "SessionEnd": "end",
}

DIALECTS: dict[str, Claude | Gemini] = {"claude": Claude(), "codex": Codex(), "gemini": Gemini()}
