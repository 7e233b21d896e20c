"""Records for tests of the pure model."""

from woodlot.model.features.record import Agent, Feature, Review
from woodlot.model.sessions.pipeline import Stage

NOW = "2026-01-01T00:00:00Z"
REVIEW = Review("tree", ("head",), "base", "Add login", True, "passed")


def draft(**changes):
    """Return the record of a new feature called login, with these fields changed."""
    fields = {
        "key": "login",
        "id": "login-1",
        "description": "Add a login form",
        "repo": "/repo",
        "git_dir": "/repo/.git",
        "worktree_path": "/repo/.claude/worktrees/login",
        "branch": "worktree-login",
        "base_branch": "main",
        "base_commit": "base",
        "target": "main",
        "stage": Stage.SLFG,
        "agent": Agent("claude"),
        "started_at": NOW,
        "updated_at": NOW,
    }
    return Feature(**fields | changes)
