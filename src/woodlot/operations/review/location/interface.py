"""What review and landing need from a feature's worktree, wherever that is."""

from typing import Protocol

from woodlot.model.features.record import Approval, Review
from woodlot.model.review.agent_reports import AgentCommand
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.review.location.local import LocalWorktree


class Location(Protocol):
    """A feature's worktree, as review and landing see it."""

    # The request

    def refresh_request(self, *, renew: bool = False) -> None:
        """Bring the workspace's record up to date with the request that the worktree's machine has.

        With `renew`, a host first checks a changed worktree again.
        """

    def is_request_outdated(self) -> bool:
        """Whether the request no longer matches the worktree, the branch or, before approval, the checks.

        Unlike the other methods, this is about all of the feature's repositories.
        """

    def needs_resubmitting(self) -> bool:
        """Whether, after `refresh_request(renew=True)`, this machine still has to submit the feature again."""

    def current_change(self) -> tuple[str, str]:
        """Return the base and the tree of the request or, if there is none, of the worktree as it is."""

    def review_notes(self) -> list[str]:
        """Return what a reviewer should know because of where the worktree is."""

    def ignored_work(self) -> list[str]:
        """Return the files that git ignores in the worktree and that no tool made, if they are known."""

    # The approval

    def require_own_branch(self) -> None:
        """Refuse if the worktree is known to be on another branch than the feature's."""

    def require_branch_as_reviewed(self) -> None:
        """Refuse an approval if the branch is known to have moved since the request was checked."""

    def put_on_branch(self, review: Review, commit: str) -> None:
        """Move the feature's branch to the approved commit, if the branch is on this machine."""

    def changed_since_approval(self) -> list[str]:
        """Return what differs from the approved request. Call `refresh_request` first."""

    def require_valid_approval(self) -> Approval:
        """Return the feature's approval. Refuse if it has none, or has changed since."""

    # The agent

    def agent_said(self) -> str:
        """Return the words with which the agent ended its work on the request, or "" outside review."""

    def agent_commands(self) -> list[AgentCommand]:
        """Return the latest shell commands that the agent ran, oldest first."""

    def answer_to(self, message_id: str) -> str:
        """Return the agent's answer to a message, or "" if it has given none yet."""

    def announce_reopening(self, *, with_message: bool) -> None:
        """Tell whoever must know that the feature is open for edits again. Needs the feature's lock."""

    # Hooks

    def git_hook_site(self) -> Site | None:
        """Return where git's commit-msg and pre-push hooks run. None means the worktree."""

    def run_pre_merge_hook(self, target: str) -> None:
        """Run the pre_merged hook among the change's files, and raise if it fails."""

    def run_post_merge_hook(self, target: str) -> None:
        """Run the post_merged hook among the change's files, and warn if it fails."""


def location_of(workspace: Workspace) -> Location:
    if not workspace.feature.host:
        return LocalWorktree(workspace)

    # Imported here to keep the hosts subsystem out of commands on local features.
    from woodlot.operations.review.location.remote import RemoteWorktree

    return RemoteWorktree(workspace)
