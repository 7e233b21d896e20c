"""Reading each client's payloads into one form, and writing its replies."""

import json
import os
import time

from woodlot.model.sessions.known_clients import CLIENTS

_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path")
_PATCH_KEYS = ("command", "patchText", "patch")
_FOLDER_KEYS = ("dir_path", "workdir")
# By the type of a notification's details.
_DIALOG_TOOLS = {"ask_user": "ask_user", "exec": "Shell", "edit": "Edit"}


class Event:
    """`kind` is "settings", or one of the activity log's."""

    def __init__(self, kind: str, payload: dict[str, object]) -> None:
        self.kind = kind
        self.name = text(payload, "hook_event_name")
        self.session = text(payload, "session_id") or text(payload, "sessionId")
        self.cwd = text(payload, "cwd") or os.getcwd()
        self.source = text(payload, "source")
        self.prompt = text(payload, "prompt")
        self.tool = text(payload, "tool_name")
        given = payload.get("tool_input")
        self.input: dict[str, object] = (
            given if isinstance(given, dict) else {"patch": given} if given else {}
        )
        self.call = text(payload, "tool_use_id")
        self.actor = text(payload, "agent_id")
        self.changed_file = text(payload, "file_path")
        self.said = text(payload, "last_assistant_message") or text(payload, "prompt_response")
        self.results = [payload.get(key) for key in ("tool_response", "tool_result", "error")]
        self.detail = ""
        self.can_wait = False  # its dialog stays usable while the hook waits for a person's reply
        self.client = ""
        self.from_launched = False  # from the process that woodlot launched, whatever session it names
        self.pid = 0  # of the client, where it says
        self.nested = False  # from another agent that the holder runs in its shell
        self.writes: list[str] = []  # the files that a file tool is about to change
        self.command = ""  # what a shell tool is about to run
        self.reads_only = False  # its tool changes nothing, or only through calls that are hooked too


def text(table: dict[str, object], key: str) -> str:
    value = table.get(key)
    # JSON can carry half of a surrogate pair, which no path or log can.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


class Dialect:
    def __init__(self, client: str) -> None:
        """`client` is the one that the hook was installed for. Another may read the same settings."""
        self._installed_for = client
        if CLIENTS[client].pid not in os.environ:
            borrowers = (name for name, known in CLIENTS.items() if known.borrows == client)
            client = next((name for name in borrowers if CLIENTS[name].markers[0] in os.environ), client)
        hooks = CLIENTS[client].hooks
        assert hooks is not None
        self.client, self.hooks = client, hooks

    def read(self, payload: object) -> Event | None:
        hooks, env = self.hooks, os.environ
        if not isinstance(payload, dict) or not (kind := hooks.events.get(text(payload, "hook_event_name"))):
            return None
        event = Event(kind, payload)
        if "notification_type" in payload and not self._read_dialog(event, payload):
            return None
        event.client, pid = self.client, env.get(CLIENTS[self.client].pid, "")
        event.pid = int(pid) if pid.isdecimal() else 0
        event.nested = event.source == "startup" if hooks.shared else hooks.nested_if in env
        event.from_launched = hooks.unnamed and self.client == self._installed_for and not event.nested
        event.can_wait = hooks.waits_if is not None and env.get(hooks.waits_if[0]) == hooks.waits_if[1]
        self._read_call(event)
        if kind == "stop" and hooks.last_words and not event.actor:
            event.said = text(last_words(text(payload, "transcript_path"), *hooks.last_words), "content")
        event.detail = _detail(event, payload)
        if kind == "stop" and payload.get("background_tasks"):
            event.kind = "pause"
        return event

    def _read_dialog(self, event: Event, payload: dict[str, object]) -> bool:
        """A notification names no tool."""
        tool = self.hooks.dialogs.get(text(payload, "notification_type"))
        if isinstance(details := payload.get("details"), dict):
            event.tool, event.input = _DIALOG_TOOLS.get(text(details, "type"), ""), details
        else:
            said = text(payload, "message")
            event.tool, event.input = (
                tool or "",
                {"questions": [{"question": said}]} if tool else {"query": said},
            )
        return tool is not None

    def _read_call(self, event: Event) -> None:
        given = event.input
        event.reads_only = event.tool in self.hooks.readers
        if event.tool in self.hooks.writers:
            patched = (path for key in _PATCH_KEYS for path in _patched_files(text(given, key)))
            event.writes = [*filter(None, (text(given, key) for key in _PATH_KEYS)), *patched]
        elif event.tool in self.hooks.shells:
            event.command = text(given, "command")
            event.cwd = os.path.join(event.cwd, *filter(None, (text(given, key) for key in _FOLDER_KEYS)))

    def reply(self, event: Event, answer: str) -> dict[str, object]:
        style = self.hooks.replies
        if style == "decision" and event.kind in ("call", "stop"):
            return {"decision": "deny", "reason": answer}
        if event.kind in ("stop", "settings"):
            return {"decision": "block", "reason": answer}
        if event.kind == "call":
            return _for(event, permissionDecision="deny", permissionDecisionReason=answer)
        return {"additionalContext": answer} if style == "flat" else _for(event, additionalContext=answer)


def waving_through(event: Event) -> dict[str, object]:
    return _for(event, permissionDecision="allow")


def allowing(event: Event, answers: dict[str, str]) -> dict[str, object]:
    # At a question or a plan, an allow that does not repeat the input is ignored.
    given = event.input | {"answers": answers} if answers else event.input
    repeated = {"updatedInput": given} if answers or event.tool == "ExitPlanMode" else {}
    return _for(event, decision={"behavior": "allow", **repeated})


def refusing(event: Event, why: str) -> dict[str, object]:
    return _for(event, decision={"behavior": "deny", "message": why or "The user refused this."})


def _for(event: Event, **said: object) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event.name, **said}}


def _patched_files(patch: str) -> list[str]:
    headers = (
        line.strip().partition(": ") for line in patch.splitlines() if line.lstrip().startswith("*** ")
    )
    return [path for action, _, path in headers if action.endswith(("File", "Move to"))]


def _detail(event: Event, payload: dict[str, object]) -> str:
    """What the activity log keeps."""
    said, error = " ".join(event.said.split()), payload.get("error")
    if event.kind == "error":
        cause = text(error, "message") if isinstance(error, dict) else text(payload, "error")
        limited = " (rate limit)" * (cause == "rate_limit" and "limit" not in said)
        return (said or f"API error: {' '.join(cause.split())}")[:300] + limited * bool(said)
    if event.kind == "stop":
        return said if len(said) <= 200 else f"...{said[-200:]}"  # a question comes last
    return text(payload, "transcript_path") if event.kind == "prompt" else ""


# FOLDED IN: What an agent said last, for a client whose hook is not told.

_WINDOW = 400_000  # bytes
_PATIENCE = 40  # looks; the client writes its transcript a moment late


def last_words(transcript: str, message_mark: str, stop_mark: str) -> dict[str, object]:
    """The `data` of the last row with `message_mark`, once a row with `stop_mark` has ended the file."""
    try:
        for _ in range(_PATIENCE):
            with open(transcript, "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _WINDOW))
                rows = file.readlines()
            if rows and stop_mark.encode() in rows[-1]:
                break
            time.sleep(0.05)
        return dict(json.loads([row for row in rows if message_mark.encode() in row][-1])["data"])
    except (OSError, ValueError, LookupError):
        return {}
