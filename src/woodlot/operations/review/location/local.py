"""The `Location` of a feature whose worktree is on this machine. The interface documents each method."""

from woodlot.model.errors import Conflict
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Approval, Review
from woodlot.model.review.agent_reports import AgentCommand
from woodlot.model.sessions.turns import answer_after, closing_words
from woodlot.model.text import printable
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.review.submitted import (
    approval_of,
    changed_after_approval_error,
    has_reviewed_files,
    is_branch_as_reviewed,
    review_of,
)
from woodlot.operations.worktree import generated_files, scripts
from woodlot.operations.worktree.checkpoints import save_checkpoint
from woodlot.system import files

_MOST_COMMANDS = 200


def _is_outdated(workspace: Workspace) -> bool:
    """Whether one repository's request no longer matches its worktree, its branch or its checks."""
    review = review_of(workspace.feature)
    if review.report:
        return False  # it is about no files, so none can outdate it
    has_other_checks = (
        review.checks is not None
        and not workspace.feature.approval
        and workspace.validation_command not in ("", review.checks.validation)
    )
    if not review.tree or workspace.changed_since(review.tree):
        return True
    return not is_branch_as_reviewed(workspace) or has_other_checks


class LocalWorktree:
    """Answers by looking at the worktree's files, its branch and the agent's log."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def refresh_request(self, *, renew: bool = False) -> None:
        """Do nothing: `ready` writes the request straight into the record."""

    def is_request_outdated(self) -> bool:
        return any(map(_is_outdated, self._workspace.members))

    def needs_resubmitting(self) -> bool:
        return self.is_request_outdated()

    def current_change(self) -> tuple[str, str]:
        workspace = self._workspace
        review = workspace.feature.review
        if review and review.tree:
            return review.base, review.tree
        return workspace.fork_point(*workspace.parents()), workspace.snapshot().tree

    def review_notes(self) -> list[str]:
        return []

    def ignored_work(self) -> list[str]:
        return generated_files.ignored_work(self._workspace)

    def require_own_branch(self) -> None:
        self._workspace.require_own_branch()

    def require_branch_as_reviewed(self) -> None:
        workspace = self._workspace
        feature = workspace.feature
        if is_branch_as_reviewed(workspace):
            return

        workspace.require_own_branch()
        committed_by_hand = feature.approval is None and has_reviewed_files(workspace, workspace.git.head())
        if not committed_by_hand:
            raise Conflict(
                f"the branch {feature.branch} has moved since it was checked",
                hint=command("review", feature.name),
            )

    def put_on_branch(self, review: Review, commit: str) -> None:
        workspace = self._workspace
        git = workspace.git
        head = git.head()
        if workspace.index_differences(review.tree):  # the index is about to be replaced
            save_checkpoint(workspace, "before the approval", staged_too=True)

        if head != commit:
            if head != review.parents[0]:
                workspace.fleet.warn(
                    f"{head[:10]} was not in the request, so the approved commit takes its place"
                )
            git.move_branch(workspace.feature.branch, old=head, new=commit, reason="approve")
        if len(review.parents) > 1:  # the approved commit concludes the merge that was in progress
            git.run("merge", "--quit")
        workspace.stage(review.tree)

    def changed_since_approval(self) -> list[str]:
        workspace = self._workspace
        approval = workspace.feature.approval
        assert approval is not None
        in_worktree = workspace.changed_since(approval.tree)
        on_branch = workspace.git.changed_paths(approval.tree, f"refs/heads/{workspace.feature.branch}")
        return sorted({*in_worktree, *on_branch})

    def require_valid_approval(self) -> Approval:
        workspace = self._workspace
        feature = workspace.feature
        approval = approval_of(feature)

        # The usual case takes the fewest git calls.
        is_at_approved_commit = workspace.git.position() == (feature.branch, approval.commit, approval.tree)
        if is_at_approved_commit and not workspace.changed_since(approval.tree):
            return approval

        workspace.require_own_branch()
        changed_paths = self.changed_since_approval()
        if changed_paths:
            raise changed_after_approval_error(feature, changed_paths)
        if not is_branch_as_reviewed(workspace):
            raise Conflict(
                f"the commits of {feature.name} were rewritten after you approved them",
                hint=command("review", feature.name),
            )
        if workspace.git.head() != approval.commit:
            workspace.warn_once(
                f"the commits added to {feature.branch} after the approval change nothing, and stay behind"
            )
        return approval

    def agent_said(self) -> str:
        feature = self._workspace.feature
        if feature.phase is not Phase.REVIEW:
            return ""
        answered_late = feature.answer is not None and feature.answer.forwarded
        return closing_words(self._workspace.files.turns(), feature.submitted_at, answered_late=answered_late)

    def agent_commands(self) -> list[AgentCommand]:
        # Imported here for speed: only a review shows these.
        from woodlot.model.sandbox.secrets import masked
        from woodlot.operations.worktree.secrets import known_secrets

        commands = self._workspace.files.agent_commands()[-_MOST_COMMANDS:]
        secrets = known_secrets(self._workspace) if commands else []
        return [
            AgentCommand(ran.at, printable(masked(ran.command, secrets)), ran.exit_code) for ran in commands
        ]

    def answer_to(self, message_id: str) -> str:
        """Return the closing words of the round that the message led to, or else of the turn that received it."""
        workspace = self._workspace
        feature = workspace.feature
        received_at = files.modified_at(workspace.files.message(message_id).received)
        if not received_at:
            return ""

        is_latest_message = message_id == next(reversed(feature.sent_comments.values()))
        turns = workspace.files.turns()
        earlier_round_end = next((at for at in feature.earlier_submitted_at if received_at < at), None)
        if earlier_round_end:
            closing = closing_words(turns, earlier_round_end, answered_late=False)
        elif is_latest_message and received_at < feature.submitted_at:
            closing = self.agent_said()
        else:
            closing = ""
        return closing or answer_after(turns, received_at) or ""

    def announce_reopening(self, *, with_message: bool) -> None:
        if with_message:
            # Imported here for speed: it loads all the code that launches agents.
            from woodlot.operations.sessions.send import wake_agent

            wake_agent(self._workspace.lead)

    def git_hook_site(self) -> Site | None:
        return None

    def run_pre_merge_hook(self, target: str) -> None:
        scripts.run_pre_hook(self._workspace, Phase.MERGED, MERGE_TARGET=target)

    def run_post_merge_hook(self, target: str) -> None:
        workspace = self._workspace
        if not workspace.config.hook("post", Phase.MERGED):
            return
        # Imported here for speed: few repositories have this hook.
        from woodlot.operations.review.location.merge_hooks import run_post_merge_hook
        from woodlot.operations.sandbox.mode import confinement_mode

        if confinement_mode(workspace.config, workspace.lead.feature.agent) == "never":
            scripts.run_post_hook(workspace, Phase.MERGED, MERGE_TARGET=target)
        else:
            run_post_merge_hook(workspace, target)
