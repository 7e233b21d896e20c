"""Names that the hook and the rest of woodlot must agree on. The hook imports this module, so it imports nothing."""

HOOK_SCRIPT = "woodlot-hook.py"  # in the fleet folder's hook/
LOCKS_FOLDER = ".claude/cat/locks"  # in a repository
REQUEST_FOLDER = ".woodlot"  # in a worktree
# In a repository. The main checkout's file also applies in its worktrees.
CLAUDE_SETTINGS = ".claude/settings.local.json"

CONFINED = "WOODLOT_CONFINED"  # an environment variable that is set inside a sandbox
# What git prints when a confined process tries to push or to stash.
NO_PUSH = "woodlot: only a person pushes, and only approved work"
NO_STASH = (
    "woodlot: the stash is the user's. To test without your change, use `woodlot run --base -- COMMAND`"
)
RELAY = "WOODLOT_RELAY"  # the variable that names the socket through which a confined hook reaches woodlot

# In the fleet folder.
REGISTRY = "registry.json"
ENVIRONMENTS = "environments"
GUARD_INDEX = "hook/features.json"

# In a feature's own folder.
ACTIVITY = "activity.jsonl"  # appended to by the hook
REFUSED_WRITES = "refused-writes.jsonl"  # appended to by the hook
COMMANDS = "commands.jsonl"  # the shell commands that the agent ran, appended to by the hook
ALLOWED = "allowed.json"  # what its agent may do without asking, written at each launch
TYPING = "typing"  # while this file is recent, the hook holds tool calls back
MESSAGES = "messages"
QUESTIONS = "questions"
ASKED = f"{QUESTIONS}/asked"  # exists from a person's question until the agent's turn ends
TURNS = "turns.jsonl"  # the agent's last message of each turn, appended to by the hook


def feature_folder(feature_id: str) -> str:
    """Return the path of a feature's own folder, relative to the fleet folder."""
    return f"features/{feature_id}"


def fleet_lock(name: str) -> str:
    """Return the path of a fleet-wide lock file, relative to the fleet folder."""
    return f"locks/{name}.lock"


def job_lock(job: str, feature_id: str) -> str:
    """Return the path of the lock file of one job for one feature, relative to the fleet folder."""
    return f"{feature_folder(feature_id)}/{job}.lock"


def message_files(stem: str) -> tuple[str, str, str, str]:
    """Return the file names of a message's text, and of the markers that it was pasted, entered and received."""
    return f"{stem}.text", f"{stem}.pasted", f"{stem}.entered", f"{stem}.received"


def question_files(question_id: str) -> tuple[str, str]:
    """Return the paths of an agent's question and a person's reply, relative to the feature's folder."""
    return f"{QUESTIONS}/{question_id}.json", f"{QUESTIONS}/{question_id}.reply"
