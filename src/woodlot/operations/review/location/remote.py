"""The `Location` of a feature whose worktree is on a host. The interface documents each method."""

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Approval, Review
from woodlot.model.review.agent_reports import AgentCommand
from woodlot.model.text import listed
from woodlot.model.transitions import hosted
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.hosts.notices import tell_host_if_reachable
from woodlot.operations.hosts.remote_changes import fetch_remote_change, remote_change_if_reachable
from woodlot.operations.review.location import merge_hooks
from woodlot.operations.review.submitted import approval_of, changed_after_approval_error, review_of
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.git_hooks import git_hook


class RemoteWorktree:
    """Answers by asking the host or, if the host is unreachable, from what was last fetched."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._changed_on_host: list[str] = []  # since `ready`, as the last refresh found it

    def refresh_request(self, *, renew: bool = False) -> None:
        change = remote_change_if_reachable(self._workspace, renew=renew)
        if change is None:
            self._changed_on_host = []
        elif self._workspace.feature.host_request_id not in ("", hosted.remote_request_id(change.review)):
            # The host's newer request could not be recorded, as another command has the feature's lock.
            self._changed_on_host = ["its request"]
        elif change.outdated:
            self._changed_on_host = change.since_frozen or ["its branch or its checks"]
        else:
            self._changed_on_host = []

    def is_request_outdated(self) -> bool:
        review = review_of(self._workspace.feature)
        self.refresh_request()
        return bool(self._changed_on_host) or self._workspace.feature.review != review

    def needs_resubmitting(self) -> bool:
        return False  # the host does that when it is asked to renew the request

    def current_change(self) -> tuple[str, str]:
        review = self._workspace.feature.review
        if review:
            return review.base, review.tree
        change = fetch_remote_change(self._workspace)
        return change.base, change.tree

    def review_notes(self) -> list[str]:
        hooks = [name for name in ("pre-commit", "commit-msg") if git_hook(self._workspace, name)]
        if not hooks:
            return []
        host = self._workspace.feature.host
        return [f"git's hooks here ({listed(hooks)}) ran on {host} only if set-up installs them"]

    def ignored_work(self) -> list[str]:
        return []

    def require_own_branch(self) -> None:
        """Do nothing: the host reports a worktree on another branch as an outdated request."""

    def require_branch_as_reviewed(self) -> None:
        """Do nothing: the host reports a branch that has moved as an outdated request."""

    def put_on_branch(self, review: Review, commit: str) -> None:
        """Do nothing: the host gets the approved commit when it is told of a merge or a `revise`."""

    def changed_since_approval(self) -> list[str]:
        return self._changed_on_host

    def require_valid_approval(self) -> Approval:
        if self._workspace.feature.approval:
            self.refresh_request()
        feature = self._workspace.reload()
        approval = approval_of(feature)
        if self._changed_on_host:
            raise changed_after_approval_error(feature, self._changed_on_host)
        return approval

    def agent_said(self) -> str:
        if self._workspace.feature.phase is not Phase.REVIEW:
            return ""
        change = self._workspace.files.last_remote_change()
        return change.agent_said if change else ""

    def agent_commands(self) -> list[AgentCommand]:
        change = self._workspace.files.last_remote_change()
        return change.agent_commands if change else []

    def answer_to(self, message_id: str) -> str:
        change = self._workspace.files.last_remote_change()
        return change.answers.get(message_id, "") if change else ""

    def announce_reopening(self, *, with_message: bool) -> None:
        tell_host_if_reachable(
            self._workspace
        )  # the host must reopen the feature too, with or without a message

    def git_hook_site(self) -> Site | None:
        return scripts.in_main_checkout(self._workspace)

    def run_pre_merge_hook(self, target: str) -> None:
        merge_hooks.run_merge_hook(self._workspace, "pre", target)

    def run_post_merge_hook(self, target: str) -> None:
        merge_hooks.run_post_merge_hook(self._workspace, target)
