"""What an agent need not ask about, because nothing comes of it until a person has approved the change.

A person's own rules, from `answer --always`, are strings. A command's is its first words and a star, as in
`npm install *`. Another tool's is its name, and for WebFetch also the host.
"""

from woodlot.model.sessions.known_clients import SETTINGS_FOLDERS

_OWN_VERBS = (
    "ready revise update evidence dev diff status show list log history events checkpoints conflicts path"
)
OWN_COMMANDS = [f"woodlot {verb}" for verb in _OWN_VERBS.split()]
STAGING_COMMANDS = ["git add", "git restore --staged"]
MOVING_COMMANDS = ["git rm", "git mv"]  # these stage too, but also count as edits
# An edit to one of these takes effect before any review, and could grant the agent more.
SETTINGS_PATHS = [*SETTINGS_FOLDERS, ".mcp.json", "opencode.json", "opencode.jsonc", ".envrc", ".git"]

ANY_ARGUMENTS = " *"


def command_prefixes(rules: list[str]) -> list[str]:
    """Return the first words of each command that these rules allow."""
    return [rule.removesuffix(ANY_ARGUMENTS) for rule in rules if rule.endswith(ANY_ARGUMENTS)]
