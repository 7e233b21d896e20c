"""Reading each client's hook payloads into one `Event`, and writing replies in the form that the client expects."""

import json
import os
import time

from woodlot.model.sessions.known_clients import CLIENTS

# The keys under which the clients' tools take these arguments.
_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path")
_PATCH_KEYS = ("command", "patchText", "patch")
_FOLDER_KEYS = ("dir_path", "workdir")
# The type of a notification's details -> the tool that opened the dialog.
_DIALOG_TOOLS = {"ask_user": "ask_user", "exec": "Shell", "edit": "Edit"}

_TRANSCRIPT_TAIL_BYTES = 400_000
_TRANSCRIPT_READS = 40  # the client writes its transcript a moment late, so it is read repeatedly


class Event:
    """One call of the hook, in a form that is the same for every client."""

    def __init__(self, kind: str, payload: dict[str, object]) -> None:
        self.kind = kind  # "settings", or one of the kinds in the activity log
        self.name = text(payload, "hook_event_name")  # the client's own name for the event
        self.session = text(payload, "session_id") or text(payload, "sessionId")
        self.cwd = text(payload, "cwd") or os.getcwd()
        self.source = text(payload, "source")  # why a session starts, such as "resume"
        self.prompt = text(payload, "prompt")
        self.tool = text(payload, "tool_name")
        self.input = _tool_input(payload)
        self.call = text(payload, "tool_use_id")
        self.actor = text(payload, "agent_id")  # a subagent's id; empty for the main agent
        self.is_planning = text(payload, "permission_mode") == "plan"
        self.changed_file = text(payload, "file_path")  # the settings file that has changed
        self.last_message = text(payload, "last_assistant_message") or text(payload, "prompt_response")
        self.results = [payload.get(key) for key in ("tool_response", "tool_result", "error")]
        exit_code = payload.get("exit_code")  # of a shell command, from woodlot's plugin for OpenCode
        self.exit_code = exit_code if isinstance(exit_code, int) else None

        # `Dialect.read` fills in the rest.
        self.detail = ""  # what the activity log keeps of the event
        self.can_wait = False  # its dialog stays usable while the hook waits for a person's reply
        self.client = ""
        self.from_launched = (
            False  # it comes from the process that woodlot launched, whatever session it names
        )
        self.pid = 0  # the client's pid, or 0 if the client does not give it
        self.nested = False  # it comes from another agent that the holder runs in its shell
        self.writes: list[str] = []  # the files that a file tool is about to change
        self.command = ""  # what a shell tool is about to run
        self.reads_only = False  # its tool changes nothing, or only through calls that are hooked too


def text(table: dict[str, object], key: str) -> str:
    """Return the string under `key` in a JSON object, or "" if it is missing or is not a string."""
    value = table.get(key)
    if not isinstance(value, str):
        return ""
    # JSON can carry half of a surrogate pair, which no path or log can.
    return value.encode(errors="replace").decode()


def texts(table: dict[str, object], keys: tuple[str, ...]) -> list[str]:
    """Return the non-empty strings under these keys of a JSON object, in the order of the keys."""
    values = [text(table, key) for key in keys]
    return [value for value in values if value]


def _tool_input(payload: dict[str, object]) -> dict[str, object]:
    """Return a tool call's arguments. An input that is not an object is taken to be a patch."""
    tool_input = payload.get("tool_input")
    if isinstance(tool_input, dict):
        return tool_input
    if tool_input:
        return {"patch": tool_input}
    return {}


class Dialect:
    """The way in which one client calls the hook and reads its replies."""

    def __init__(self, installed_for: str) -> None:
        """`installed_for` is the client whose settings name the hook. Another may read the same settings."""
        self._installed_for = installed_for
        self.client = _calling_client(installed_for)
        hooks = CLIENTS[self.client].hooks
        assert hooks is not None
        self.hooks = hooks

    def read(self, payload: object) -> Event | None:
        """Return the event that a payload describes, or None if it is not one that woodlot handles."""
        if not isinstance(payload, dict):
            return None
        kind = self.hooks.events.get(text(payload, "hook_event_name"))
        if not kind:
            return None

        event = Event(kind, payload)
        if "notification_type" in payload and not self._read_dialog(event, payload):
            return None
        self._read_caller(event)
        self._read_tool_call(event)

        if kind == "stop" and self.hooks.last_words and not event.actor:
            message = _last_transcript_message(text(payload, "transcript_path"), *self.hooks.last_words)
            event.last_message = text(message, "content")
        event.detail = _log_detail(event, payload)
        if kind == "stop" and payload.get("background_tasks"):
            event.kind = "pause"
        return event

    def _read_dialog(self, event: Event, payload: dict[str, object]) -> bool:
        """Fill in the tool and its input from a notification, which names neither. Return whether it is a dialog."""
        tool = self.hooks.dialogs.get(text(payload, "notification_type"))
        if tool is None:
            return False

        details = payload.get("details")
        if isinstance(details, dict):
            event.tool = _DIALOG_TOOLS.get(text(details, "type"), "")
            event.input = details
        elif tool:
            event.tool = tool
            event.input = {"questions": [{"question": text(payload, "message")}]}
        else:
            event.tool = ""
            event.input = {"query": text(payload, "message")}
        return True

    def _read_caller(self, event: Event) -> None:
        """Fill in what the environment says about the process that called the hook."""
        hooks = self.hooks
        event.client = self.client
        pid = os.environ.get(CLIENTS[self.client].pid, "")
        if pid.isdecimal():
            event.pid = int(pid)

        if hooks.shared:
            event.nested = event.source == "startup"
        else:
            event.nested = hooks.nested_if in os.environ
        event.from_launched = hooks.unnamed and self.client == self._installed_for and not event.nested

        if hooks.waits_if is not None:
            variable, value = hooks.waits_if
            event.can_wait = os.environ.get(variable) == value

    def _read_tool_call(self, event: Event) -> None:
        """Fill in the files that a file tool will write, or the command that a shell tool will run."""
        event.reads_only = event.tool in self.hooks.readers
        if event.tool in self.hooks.writers:
            event.writes = texts(event.input, _PATH_KEYS)
            for patch in texts(event.input, _PATCH_KEYS):
                event.writes += _patched_files(patch)
        elif event.tool in self.hooks.shells:
            event.command = text(event.input, "command")
            event.cwd = os.path.join(event.cwd, *texts(event.input, _FOLDER_KEYS))

    def reply(self, event: Event, answer: str) -> dict[str, object]:
        """Return the reply that gives `answer` to the agent.

        It blocks a tool call, a stop or a change of settings. For any other event it only adds context.
        """
        style = self.hooks.replies
        if style == "decision" and event.kind in ("call", "stop"):
            return {"decision": "deny", "reason": answer}
        if event.kind in ("stop", "settings"):
            return {"decision": "block", "reason": answer}
        if event.kind == "call":
            return _nested_reply(event, permissionDecision="deny", permissionDecisionReason=answer)
        if style == "flat":
            return {"additionalContext": answer}
        return _nested_reply(event, additionalContext=answer)


def _calling_client(installed_for: str) -> str:
    """Return the client that is running the hook: the one it was installed for, or one that reads its settings."""
    if CLIENTS[installed_for].pid in os.environ:
        return installed_for
    for name, client in CLIENTS.items():
        if client.borrows == installed_for and client.markers[0] in os.environ:
            return name
    return installed_for


def allow_call_reply(event: Event) -> dict[str, object]:
    """Return the reply that lets a tool call run without the client asking a person."""
    return _nested_reply(event, permissionDecision="allow")


def allow_dialog_reply(event: Event, answers: dict[str, str]) -> dict[str, object]:
    """Return the reply that accepts a dialog, with the person's `answers` by question if it asked any."""
    decision: dict[str, object] = {"behavior": "allow"}
    # At a question or a plan, the client ignores an allow that does not repeat the input.
    if answers:
        decision["updatedInput"] = event.input | {"answers": answers}
    elif event.tool == "ExitPlanMode":
        decision["updatedInput"] = event.input
    return _nested_reply(event, decision=decision)


def deny_dialog_reply(event: Event, reason: str) -> dict[str, object]:
    """Return the reply that refuses a dialog, and tells the agent the person's reason."""
    return _nested_reply(event, decision={"behavior": "deny", "message": reason or "The user refused this."})


def _nested_reply(event: Event, **fields: object) -> dict[str, object]:
    """Wrap a reply's fields in `hookSpecificOutput`, as Claude Code's format has them."""
    return {"hookSpecificOutput": {"hookEventName": event.name, **fields}}


def _patched_files(patch: str) -> list[str]:
    """Return the paths in a patch's headers, such as `*** Update File: PATH` and `*** Move to: PATH`."""
    paths = []
    for line in patch.splitlines():
        if line.lstrip().startswith("*** "):
            action, _, path = line.strip().partition(": ")
            if action.endswith(("File", "Move to")):
                paths.append(path)
    return paths


def _log_detail(event: Event, payload: dict[str, object]) -> str:
    """Return what the activity log keeps of an event: an error, the agent's last words, or the transcript's path."""
    message = " ".join(event.last_message.split())
    if event.kind == "error":
        return _error_detail(message, payload)
    if event.kind == "stop":
        # The end is kept, because that is where a question would be.
        return message if len(message) <= 200 else f"...{message[-200:]}"
    if event.kind == "prompt":
        return text(payload, "transcript_path")
    return ""


def _error_detail(message: str, payload: dict[str, object]) -> str:
    """Return one short line about an API error: the agent's last `message`, or else the payload's cause."""
    error = payload.get("error")
    cause = text(error, "message") if isinstance(error, dict) else text(payload, "error")
    if not message:
        return f"API error: {' '.join(cause.split())}"[:300]
    if cause == "rate_limit" and "limit" not in message:
        return f"{message[:300]} (rate limit)"
    return message[:300]


def _last_transcript_message(transcript: str, message_mark: str, stop_mark: str) -> dict[str, object]:
    """Return the agent's last message from its transcript, for a client that does not pass it to the hook.

    Wait briefly for the file to end in a row that has `stop_mark`. Then return the `data` of the last row that has
    `message_mark`, or {} if there is none.
    """
    try:
        for _ in range(_TRANSCRIPT_READS):
            with open(transcript, "rb") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(0, size - _TRANSCRIPT_TAIL_BYTES))
                rows = file.readlines()
            if rows and stop_mark.encode() in rows[-1]:
                break
            time.sleep(0.05)

        messages = [row for row in rows if message_mark.encode() in row]
        return dict(json.loads(messages[-1])["data"])
    except (OSError, ValueError, LookupError):
        return {}
