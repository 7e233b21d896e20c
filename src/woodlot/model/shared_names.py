"""Names that the hook and the rest of woodlot must agree on. The hook reads this, so it imports nothing."""

HOOK_SCRIPT = "woodlot-hook.py"  # in the fleet folder's hook/
LOCKS_FOLDER = ".claude/cat/locks"  # in a repository
REQUEST_FOLDER = ".woodlot"  # in a worktree
CLAUDE_SETTINGS = (
    ".claude/settings.local.json"  # in a repository; the main checkout's applies in its worktrees too
)

# A variable, with commands on its lines. The hook allows those for a client whose own rules cannot name them.
ALLOWED = "WOODLOT_ALLOWED"

CONFINED = "WOODLOT_CONFINED"
# What git prints when a confined process tries these.
NO_PUSH = "woodlot: only a person pushes, and only approved work"
NO_STASH = (
    "woodlot: the stash is the user's. To test without your change, use `woodlot run --base -- COMMAND`"
)
RELAY = "WOODLOT_RELAY"  # the socket through which a confined agent's hook reaches woodlot

# In the fleet folder.
REGISTRY = "registry.json"
ENVIRONMENTS = "environments"
GUARD_INDEX = "hook/features.json"

# In a feature's own folder.
ACTIVITY = "activity.jsonl"  # appended to by the hook
REFUSED_WRITES = "refused-writes.jsonl"  # likewise
TYPING = "typing"  # while it is fresh, the hook holds tool calls back
MESSAGES = "messages"
QUESTIONS = "questions"
ASKED = f"{QUESTIONS}/asked"  # there from a person's question until the turn ends
TURNS = "turns.jsonl"  # what its agent said last in each, appended to by the hook


def feature_folder(feature_id: str) -> str:
    return f"features/{feature_id}"


def fleet_lock(name: str) -> str:
    return f"locks/{name}.lock"


def job_lock(job: str, feature_id: str) -> str:
    return f"{feature_folder(feature_id)}/{job}.lock"


def message_files(stem: str) -> tuple[str, str, str, str]:
    """Its text, and the marks that it has been pasted, entered and received."""
    return f"{stem}.text", f"{stem}.pasted", f"{stem}.entered", f"{stem}.received"


def question_files(question_id: str) -> tuple[str, str]:
    """In a feature's folder: what is asked, and a person's reply."""
    return f"{QUESTIONS}/{question_id}.json", f"{QUESTIONS}/{question_id}.reply"
