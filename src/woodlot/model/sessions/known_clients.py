"""The agents' clients that woodlot knows. The hook reads this, so it imports nothing.

A row lets woodlot tell that client's shell from a person's. One with `hooks` is built in, and `agents/NAME.py` says how
to launch it. Nothing else needs to change for a new client.
"""


class Hooks:
    """How a client calls a hook. Lists are words between spaces."""

    def __init__(
        self,
        events: dict[str, str],  # its name for each -> ours: "settings", or a kind of the activity log's
        *,
        writers: str,  # tools that change the file that they name, or those of a patch
        shells: str,
        readers: str,  # tools that change nothing, or only through calls that are hooked too
        replies: str = "nested",  # context is "nested" as Claude Code has it, or "flat"; "decision" also denies flatly
        # The notifications that mean a dialog, and the tool behind each.
        dialogs: dict[str, str] | None = None,
        # With this variable and value, a dialog stays usable while a hook runs.
        waits_if: tuple[str, str] | None = None,
        nested_if: str = "",  # a variable that marks a second copy, which the agent runs in its shell
        shared: bool = False,  # sessions that woodlot did not launch have these hooks too
        unnamed: bool = False,  # some of the agent's events have no session id, or a subagent's
        # If only its transcript has them: the text that marks their row, and the text that marks the stop's.
        last_words: tuple[str, str] | None = None,
    ) -> None:
        self.events, self.replies, self.dialogs = events, replies, dialogs or {}
        self.writers, self.shells, self.readers = writers.split(), shells.split(), readers.split()
        self.waits_if, self.nested_if, self.shared = waits_if, nested_if, shared
        self.unnamed, self.last_words = unnamed, last_words


class Known:
    def __init__(
        self,
        markers: str,  # variables that its shells have
        *,
        session: str = "",  # the one that has its session's id
        pid: str = "",  # the one that has its process id
        dropped: str = "",  # prefixes of others that must not reach another agent
        logins: str = "",  # prefixes of those that it logs in and connects with, its own first
        settings: str = "",  # folders of a project where it reads settings
        # A variable that moves the user's settings, and their path below it.
        home: tuple[str, str] | None = None,
        instructions: str = "AGENTS.md",  # the files that it reads them from
        borrows: str = "",  # a client whose settings it reads too, hooks and all
        hooks: Hooks | None = None,
    ) -> None:
        self.markers = [*markers.split(), *filter(None, (session, pid))]
        self.session, self.pid, self.home, self.borrows, self.hooks = session, pid, home, borrows, hooks
        self.dropped, self.logins = dropped.split(), logins.split()
        self.settings, self.instructions = settings.split(), instructions.split()


_TURN = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "call",
    "PostToolUse": "result",
    "Stop": "stop",
    "SessionEnd": "end",
}
_CLAUDES_READERS = (
    "Read Grep Glob LS WebFetch WebSearch ToolSearch Agent Task AskUserQuestion "
    "TodoWrite TaskCreate TaskUpdate TaskList TaskGet EnterPlanMode ExitPlanMode"
)

CLIENTS = {
    "claude": Known(
        "CLAUDECODE",
        session="CLAUDE_CODE_SESSION_ID",
        pid="CLAUDE_PID",
        # With these, a new one would take itself for a child of its spawner, or run without hooks.
        dropped=(
            "CLAUDE_CODE_CHILD_ CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_MESSAGING_ CLAUDE_CODE_SESSION_ "
            "CLAUDE_CODE_STARTER_ CLAUDE_ENV_FILE CLAUDE_PROJECT_DIR CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE"
        ),
        logins="CLAUDE_ ANTHROPIC_",
        settings=".claude",
        home=("CLAUDE_CONFIG_DIR", ""),
        instructions="CLAUDE.md CLAUDE.local.md",
        hooks=Hooks(
            _TURN
            | {"PermissionRequest": "ask", "PostToolUseFailure": "result", "StopFailure": "error"}
            | {"SubagentStop": "stop", "ConfigChange": "settings"},
            writers="Write Edit MultiEdit NotebookEdit",
            shells="Bash Monitor",
            readers=_CLAUDES_READERS,
            waits_if=("CLAUDE_CODE_ENTRYPOINT", "cli"),  # with -p, nobody is there to ask
            shared=True,
        ),
    ),
    "codex": Known(
        "CODEX_SESSION_ID",
        session="CODEX_THREAD_ID",
        logins="CODEX_ OPENAI_",
        settings=".codex",
        instructions="AGENTS.md AGENTS.override.md",
        hooks=Hooks(
            {
                "SessionStart": "start",
                "UserPromptSubmit": "prompt",
                "PreToolUse": "call",
                "PermissionRequest": "ask",
                "PostToolUse": "result",
                "Stop": "stop",
                "Interrupt": "interrupted",
                "SessionEnd": "end",
            },
            writers="apply_patch",
            shells="Bash",
            readers="update_plan view_image web_search request_user_input",
        ),
    ),
    "gemini": Known(
        "GEMINI_CLI",
        logins="GEMINI_ GOOGLE_",
        settings=".gemini",
        home=("GEMINI_CLI_HOME", ".gemini"),
        instructions="GEMINI.md",
        hooks=Hooks(
            {"SessionStart": "start", "BeforeAgent": "prompt", "BeforeTool": "call", "Notification": "ask"}
            | {"AfterTool": "result", "AfterAgent": "stop", "SessionEnd": "end"},
            writers="write_file replace",
            shells="run_shell_command",
            readers=(
                "read_file read_many_files list_directory glob grep_search search_file_content "
                "google_web_search web_fetch write_todos ask_user"
            ),
            replies="decision",
            dialogs={"ToolPermission": ""},
            nested_if="GEMINI_CLI_IN_SHELL",
        ),
    ),
    "opencode": Known(
        "OPENCODE",
        session="OPENCODE_SESSION_ID",  # set by woodlot's plugin
        pid="OPENCODE_PID",
        dropped="OPENCODE_PURE",
        logins="OPENCODE_ OPENROUTER_",
        settings=".opencode",
        hooks=Hooks(
            _TURN
            | {
                "PermissionRequest": "ask",
                "Answered": "answered",
                "Interrupt": "interrupted",
                "StopFailure": "error",
            },
            writers="write edit multiedit patch apply_patch",
            shells="bash",
            readers="read glob grep list webfetch websearch codesearch todowrite todoread task question skill lsp",
            waits_if=("OPENCODE", "1"),
            nested_if="OPENCODE_SESSION_ID",
            unnamed=True,
        ),
    ),
    "copilot": Known(
        "COPILOT_CLI",
        session="COPILOT_AGENT_SESSION_ID",
        logins="COPILOT_",
        settings=".github/copilot",
        borrows="claude",
        hooks=Hooks(
            _TURN | {"PostToolUseFailure": "result", "Notification": "ask", "ErrorOccurred": "error"},
            writers="Write Edit",
            shells="Bash",
            readers=f"{_CLAUDES_READERS} report_intent read_bash list_bash skill",
            replies="flat",
            dialogs={"permission_prompt": "", "elicitation_dialog": "AskUserQuestion"},
            unnamed=True,
            last_words=('"type":"assistant.message"', '"hookType":"agentStop","input"'),
        ),
    ),
    "qwen": Known("QWEN_CODE", session="QWEN_CODE_SESSION_ID"),
    "pi": Known("PI_CODING_AGENT"),
}
DEFAULT = "claude"
BUILT_IN = [name for name, known in CLIENTS.items() if known.hooks]
SETTINGS_FOLDERS = [folder for known in CLIENTS.values() for folder in known.settings]
