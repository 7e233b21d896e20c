"""The agents' clients that woodlot knows. The hook imports this module, so it imports nothing.

An entry in CLIENTS lets woodlot tell that client's shell from a person's. A client with `hooks` is built in, and
`clients/NAME.py` says how to launch it. Nothing else needs to change for a new client.
"""


class Hooks:
    """How a client calls woodlot's hook. Each list of tools is given as names between spaces."""

    def __init__(
        self,
        # The client's name for each event, and woodlot's: "settings", or a kind of entry in the activity log.
        events: dict[str, str],
        *,
        writers: str,  # tools that change the file that they name, or the files of a patch
        shells: str,  # tools that run a shell command
        readers: str,  # tools that change nothing, or only through calls that are hooked too
        # The shape of the hook's reply. Added context is "nested", as in Claude Code, or "flat".
        # With "decision", a denial is flat too.
        replies: str = "nested",
        # The notifications that mean a dialog is open, and the tool behind each.
        dialogs: dict[str, str] | None = None,
        # A variable and a value which show that a dialog stays usable while a hook runs.
        waits_if: tuple[str, str] | None = None,
        allows_calls: bool = False,  # its hook can spare a call the prompt, short of the user's own rules
        nested_if: str = "",  # a variable that marks a second copy of the client, run from the agent's shell
        shared: bool = False,  # sessions that woodlot did not launch have these hooks too
        unnamed: bool = False,  # some of the agent's events have no session id, or a subagent's
        # For a client whose last message of a turn is only in its transcript: the text that marks the row of
        # a message, and the text that marks the row of the stop.
        last_words: tuple[str, str] | None = None,
    ) -> None:
        self.events = events
        self.writers = writers.split()
        self.shells = shells.split()
        self.readers = readers.split()
        self.replies = replies
        self.dialogs = dialogs or {}
        self.waits_if = waits_if
        self.allows_calls = allows_calls
        self.nested_if = nested_if
        self.shared = shared
        self.unnamed = unnamed
        self.last_words = last_words


class KnownClient:
    """A client's environment variables, settings and hooks. Each list is given as names between spaces."""

    def __init__(
        self,
        markers: str,  # variables that are set in the client's shells
        *,
        session: str = "",  # the variable that holds its session id
        pid: str = "",  # the variable that holds its process id
        dropped: str = "",  # prefixes of other variables that must not reach another agent
        logins: str = "",  # prefixes of the variables that it logs in and connects with, its own first
        settings: str = "",  # the folders of a project in which it reads settings
        # A variable that moves the user's settings, and their path below that variable's folder.
        home: tuple[str, str] | None = None,
        instructions: str = "AGENTS.md",  # the files that it reads a project's instructions from
        borrows: str = "",  # another client whose settings it also reads, hooks included
        hooks: Hooks | None = None,
    ) -> None:
        self.markers = markers.split() + [name for name in (session, pid) if name]
        self.session = session
        self.pid = pid
        self.dropped = dropped.split()
        self.logins = logins.split()
        self.settings = settings.split()
        self.home = home
        self.instructions = instructions.split()
        self.borrows = borrows
        self.hooks = hooks


_COMMON_EVENTS = {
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
    "claude": KnownClient(
        "CLAUDECODE",
        session="CLAUDE_CODE_SESSION_ID",
        pid="CLAUDE_PID",
        # With these, a new agent would take itself for a child of its spawner, or run without hooks.
        dropped=(
            "CLAUDE_CODE_CHILD_ CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_MESSAGING_ CLAUDE_CODE_SESSION_ "
            "CLAUDE_CODE_STARTER_ CLAUDE_ENV_FILE CLAUDE_PROJECT_DIR CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE"
        ),
        logins="CLAUDE_ ANTHROPIC_",
        settings=".claude",
        home=("CLAUDE_CONFIG_DIR", ""),
        instructions="CLAUDE.md CLAUDE.local.md",
        hooks=Hooks(
            _COMMON_EVENTS
            | {
                "PermissionRequest": "ask",
                "PostToolUseFailure": "result",
                "StopFailure": "error",
                "SubagentStop": "stop",
                "ConfigChange": "settings",
            },
            writers="Write Edit MultiEdit NotebookEdit",
            shells="Bash Monitor",
            readers=_CLAUDES_READERS,
            waits_if=("CLAUDE_CODE_ENTRYPOINT", "cli"),  # with -p, nobody is there to ask
            allows_calls=True,
            shared=True,
        ),
    ),
    "codex": KnownClient(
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
    "gemini": KnownClient(
        "GEMINI_CLI",
        logins="GEMINI_ GOOGLE_",
        settings=".gemini",
        home=("GEMINI_CLI_HOME", ".gemini"),
        instructions="GEMINI.md",
        hooks=Hooks(
            {
                "SessionStart": "start",
                "BeforeAgent": "prompt",
                "BeforeTool": "call",
                "Notification": "ask",
                "AfterTool": "result",
                "AfterAgent": "stop",
                "SessionEnd": "end",
            },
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
    "opencode": KnownClient(
        "OPENCODE",
        session="OPENCODE_SESSION_ID",  # set by woodlot's plugin
        pid="OPENCODE_PID",
        dropped="OPENCODE_PURE",
        logins="OPENCODE_ OPENROUTER_",
        settings=".opencode",
        hooks=Hooks(
            _COMMON_EVENTS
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
    "copilot": KnownClient(
        "COPILOT_CLI",
        session="COPILOT_AGENT_SESSION_ID",
        logins="COPILOT_",
        settings=".github/copilot",
        borrows="claude",
        hooks=Hooks(
            _COMMON_EVENTS
            | {"PostToolUseFailure": "result", "Notification": "ask", "ErrorOccurred": "error"},
            writers="Write Edit",
            shells="Bash",
            readers=f"{_CLAUDES_READERS} report_intent read_bash list_bash skill",
            replies="flat",
            allows_calls=True,
            dialogs={"permission_prompt": "", "elicitation_dialog": "AskUserQuestion"},
            unnamed=True,
            last_words=('"type":"assistant.message"', '"hookType":"agentStop","input"'),
        ),
    ),
    "qwen": KnownClient("QWEN_CODE", session="QWEN_CODE_SESSION_ID"),
    "pi": KnownClient("PI_CODING_AGENT"),
}
DEFAULT = "claude"
BUILT_IN = [name for name, client in CLIENTS.items() if client.hooks]
SETTINGS_FOLDERS = [folder for client in CLIENTS.values() for folder in client.settings]
