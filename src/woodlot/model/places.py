"""Names that the hook and the rest of woodlot must agree on. The hook reads this, so it imports nothing."""

HOOK_SCRIPT = "woodlot-hook.py"  # in the fleet folder's hook/
LOCKS_FOLDER = ".claude/cat/locks"  # in a repository
