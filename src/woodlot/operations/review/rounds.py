"""How a request compares with the earlier rounds, and which commit messages will land."""

from woodlot.model.feature import Feature, Review
from woodlot.model.patch import FileChange
from woodlot.model.standing import landing_verb
from woodlot.operations.core.workspace import Workspace
from woodlot.system.diffs import Commit

UNCHANGED = "The files are the same as at your last review"


def is_unchanged(feature: Feature, review: Review, since_last_review: list[FileChange]) -> bool:
    """Whether this is the change that a person last approved or sent back, submitted again."""
    if review.since:
        return review.since == feature.seen_tree and not since_last_review
    # On an older base, the same tree is a larger change.
    bases = {earlier.base for earlier in feature.earlier_requests if earlier.tree == review.tree}
    return review.tree == feature.seen_tree and bases == {review.base}


def message_lands(space: Workspace, review: Review, commits: list[Commit]) -> bool:
    """False if the branch's commits hold the whole change, so that an approval makes no commit."""
    if _will_squash(space) or space.feature.approval:
        return True
    if len(review.parents) > 1 or space.repository.git.tree_of(review.parents[0]) != review.tree:
        return True
    return any(commit.message == review.message.strip() for commit in commits)


def replaced_messages(space: Workspace, review: Review, commits: list[Commit]) -> list[str]:
    """The messages of earlier requests that no commit will carry, oldest first."""
    landing = {review.message.strip()}
    if not _will_squash(space):
        landing.update(commit.message for commit in commits)
    return [message for message in space.feature.earlier_messages if message.strip() not in landing]


def _will_squash(space: Workspace) -> bool:
    return space.config.merge_strategy == "squash" and landing_verb(space.feature) == "merge"
