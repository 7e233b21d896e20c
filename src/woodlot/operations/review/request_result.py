"""The review request as a person sees it before they approve."""

from msgspec import field

from woodlot.model.features.record import Record
from woodlot.model.results import Result
from woodlot.model.review.patch import FileChange
from woodlot.operations.review.conflicts import RequestConflicts
from woodlot.operations.review.discussion import Discussion
from woodlot.system.diffs import Commit


class RepositoryRequest(Record, frozen=True):
    """One repository's part in the request of a feature that spans several."""

    name: str  # what the repository is called in this feature
    prefix: str  # what its paths begin with in the request, such as ../api/; empty for the first
    repo: str  # its main checkout
    target: str  # the branch that it lands on
    branch: str  # the feature's branch there
    base_commit: str  # the commit that its change is measured from
    tree: str  # the git tree that was submitted
    changed: bool  # it has a change to land; otherwise it is only checked
    message: str  # its commit message
    commits: list[Commit]  # the commits that its branch has already
    checks_summary: str  # what its check said at `ready`
    checks_command: str  # its validation command

    @property
    def destination(self) -> str:
        """Where its change would go, in a few words."""
        return f"{self.branch}, into {self.target}" if self.changed else "no change, so it is only checked"


class ReviewRequest(Result, frozen=True):
    """Everything that a person is shown, and approves."""

    name: str  # the feature's key in the registry
    address: str  # the shortest name that means the feature from any folder
    request: str  # the request's id, which covers the base, the tree, the commits and the message
    task: str  # what the agent was asked to do
    repo: str  # the main checkout of the repository
    target: str  # the branch that the feature lands on
    branch: str  # the feature's branch
    base_branch: str  # the branch that the feature was started from
    base_commit: str  # the commit that the change is measured from; one for each repository, joined by commas
    tree: str  # the git tree that was submitted; one for each repository, joined by commas
    report: str  # the findings that were submitted in place of a change, if any
    message: str  # the commit message
    message_lands: bool  # false if the branch's commits hold the whole change, under other messages
    replaced_messages: list[str]  # the messages of earlier requests that no commit will carry
    checks_passed: bool | None  # false if a run has failed or is flaky; null if no run gave a result
    checks_summary: str  # what the check said at `ready`
    checks_command: str  # the validation command that was run
    checks_running: bool  # the check has not ended, so the request may yet change; approval waits for it
    checks_at: str | None  # when the check ran
    checks_where: str | None  # where the check ran
    checks_output: str  # the end of what the check printed, if it failed
    objection: str  # what has failed since a person changed the request; approval is refused meanwhile
    baseline_failure: str  # the end of what the baseline printed, if it failed before the work began
    files: list[FileChange]  # the changed files
    folded: dict[str, str]  # the lock files and generated files among them, each with its kind
    conflicts: RequestConflicts  # what the change would conflict with
    commits: list[Commit]  # the commits that the branch has already
    incoming: list[Commit]  # the commits of the target's upstream that lie under the change, and land with it
    history_only: list[str]  # the files that the branch's commits touch and the final change does not
    notes: list[str]  # what deserves a second look
    last_reviewed_tree: str | None  # the tree that a person saw last, if it was another one
    since_tree: str | None  # the last reviewed tree, with the base's later commits merged in
    since_last_review: list[FileChange]  # what has changed since then, with nothing that came from the base
    last_review_answered: bool  # the person approved that tree or sent it back, so they have read it
    unchanged: bool  # this is the change that a person last approved or sent back, submitted again
    approved: bool  # a person has approved this request
    land: str  # how the feature will land: merge or pr
    repositories: list[RepositoryRequest]  # each of its repositories, if it has several
    discussion: Discussion = field(name="*discussion")

    def files_in(self, repository: RepositoryRequest) -> list[FileChange]:
        """Return the changed files of one repository."""
        if repository.prefix:
            return [file for file in self.files if file.path.startswith(repository.prefix)]
        return [file for file in self.files if not file.path.startswith("../")]
