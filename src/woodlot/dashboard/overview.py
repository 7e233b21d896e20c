"""The top of the review screen: its title, the evidence, the task, the agent's message, the checks and warnings."""

import textwrap
from collections.abc import Iterator
from pathlib import PurePath

from rich.text import Text

from woodlot.dashboard.colours import NOT_RUN_MARK
from woodlot.dashboard.layout import Prose
from woodlot.model.checks.status import CheckState
from woodlot.model.evidence.result import Evidence
from woodlot.model.text import age, counted, first_line, listed, shortened
from woodlot.operations.review.discussion import Discussion
from woodlot.operations.review.request_result import ReviewRequest
from woodlot.system import clock

_COLOURS = {"good": "green", "bad": "bold red", "warning": "yellow"}


def overview(request: ReviewRequest, discussion: Discussion, message: str) -> Iterator[Prose]:
    """Yield the prose that is shown above a request's diff. `message` is the commit message to show."""
    yield from _evidence_prose(discussion.evidence)
    if request.task.strip():
        yield Prose("Task", request.task, rows=3)
    if discussion.agent_said:
        yield Prose("Agent", discussion.agent_said, rows=12)
    yield from _agents_own_prose(discussion)
    if request.report:
        yield Prose("Report", request.report)
        yield from (Prose("Look at", note) for note in request.notes)
        return
    yield from _check_prose(request, discussion)
    for number, warning in enumerate(_warnings(request)):
        label = "Look at" if number == 0 else ""
        yield Prose(label, f"! {warning}", "warning")
    if discussion.opinion:
        yield Prose("Opinion", f"{discussion.opinion.agent}: {discussion.opinion.summary or 'still reading'}")

    yield Prose("Message", message, rows=3)
    if not request.message_lands:
        yield Prose("", "Not used: the branch's commits hold the whole change", "warning")
    if request.replaced_messages:
        yield Prose("Replaced", "\n\n".join(request.replaced_messages), "warning", rows=6)
    if request.commits:
        commits = [f"{commit.author}: {commit.message}" for commit in request.commits]
        yield Prose("Commits", "\n".join(commits), rows=3)
    for number, repository in enumerate(request.repositories):
        yield Prose("Repos" if number == 0 else "", f"{repository.name}: {repository.destination}", "dim")
    if not request.repositories:
        yield Prose("Branch", f"{request.branch} → {request.target}, tree {request.tree[:10]}", "dim")


def scope_note(request: ReviewRequest, *, only_new: bool) -> list[Prose]:
    """Return a note on whether the diff is the whole change or only what is new. A first review has none."""
    if not request.since_tree:
        return []
    if only_new:
        return [Prose("Showing", "only what is new since your last review; i shows all", "bold")]
    if not request.last_review_answered:
        return []
    changed_files = counted(len(request.since_last_review), "file")
    return [Prose("Showing", f"the whole change; {changed_files} changed since your last review (i)")]


def title(request: ReviewRequest, discussion: Discussion) -> Text:
    """Return the review's title bar: the feature, the size of its change, and the state of its checks."""
    if request.report:
        return Text.assemble((shortened(listed([request.address]), 24), "bold"), "  a report, with no change")
    added = sum(file.added for file in request.files)
    deleted = sum(file.deleted for file in request.files)
    state = _check_state(discussion)
    state_label = state.upper() if state.tone == "bad" else state

    repositories = "+".join(repository.name for repository in request.repositories)

    text = Text.assemble(
        (shortened(listed([request.address]), 24), "bold"),
        f" in {shortened(listed([repositories or PurePath(request.repo).name]), 14)}",
        f"  {counted(len(request.files), 'file')} ",
        (f"+{added} ", "green"),
        (f"-{deleted}  ", "red"),
        (state_label, _COLOURS[state.tone]),
    )
    if discussion.evidence.findings:
        text.append(f"  {discussion.evidence.headline}", "bold yellow")
    warnings = _warnings(request)
    if warnings:
        text.append(f"  {len(warnings)} to look at", "yellow")
    if request.approved:
        text.append("  approved", "bold green")
    return text


def _evidence_prose(evidence: Evidence) -> list[Prose]:
    """Return the findings, the other results and what is not known, with a label on the first."""
    prose = []
    for number, finding in enumerate(evidence.findings, start=1):
        headline, _, details = finding.text.partition("\n")
        prose.append(Prose("", f"{number}. {headline}", "warning", finding=finding))
        if details:
            prose.append(Prose("", textwrap.indent(details, "   "), finding=finding))
    if evidence.summary:
        prose.append(Prose("", " ".join(evidence.summary)))
    if evidence.lines_not_run:
        prose.append(Prose("", f"{NOT_RUN_MARK} marks the lines that no test ran.", "dim"))
    prose += [Prose("", gap, "dim") for gap in evidence.gaps]
    if evidence.findings:
        prose.append(Prose("", "F goes to a finding's place, and y makes it a comment for the agent.", "dim"))
    return [prose[0]._replace(label="Evidence"), *prose[1:]] if prose else []


def _agents_own_prose(discussion: Discussion) -> Iterator[Prose]:
    """Yield the files that the agent attached, and the commands that it ran, the latest first."""
    if discussion.attachments:
        paths = [attachment.path for attachment in discussion.attachments]
        yield Prose("Attached", "\n".join(["By the agent:", *paths]), rows=4)
    if discussion.agent_commands:
        latest_first = reversed(discussion.agent_commands)
        lines = [f"{ran.status}: {shortened(' '.join(ran.command.split()), 200)}" for ran in latest_first]
        yield Prose("It ran", "\n".join(lines), "dim", rows=3)


def _check_state(discussion: Discussion) -> CheckState:
    return discussion.check_status.state if discussion.check_status else CheckState.NOT_CHECKED


def _check_prose(request: ReviewRequest, discussion: Discussion) -> Iterator[Prose]:
    """Yield the prose about a request's checks: their result, their command and what failed."""
    summary = request.checks_summary
    if request.checks_command:
        summary += " (L: the log)"
    yield Prose("Checks", summary, _check_state(discussion).tone)

    if request.checks_command:
        command = shortened(first_line(request.checks_command), 60)
        if request.checks_at:
            command += f", {_time_ago(request.checks_at)} in {request.checks_where}"
        yield Prose("", command, "dim")

    status = discussion.check_status
    if status:
        for line in status.lines:
            yield Prose("", line.text, line.tone)
        if status.merge_check and status.merge_check.output:
            yield Prose("Fails", status.merge_check.output, rows=4)

    if request.objection:
        yield Prose("", f"It cannot be approved as it is: {request.objection}", "bad")
    if request.checks_output:
        yield Prose("Fails", request.checks_output, rows=4)
    if request.baseline_failure:
        yield Prose("Failed", f"Before the work began:\n{request.baseline_failure}", rows=4)


def _warnings(request: ReviewRequest) -> list[str]:
    """Return what the reviewer should take a second look at: the request's notes, and commits that land with it."""
    lists = {
        "Already committed": [commit.subject for commit in request.commits],
        "Upstream commits that land with it": [commit.subject for commit in request.incoming],
        "Only in those commits": request.history_only,
    }
    return [*request.notes, *(f"{label}: {listed(items, 50)}" for label, items in lists.items() if items)]


def _time_ago(timestamp: str) -> str:
    seconds = clock.seconds_since(timestamp)
    return "just now" if seconds < 60 else f"{age(seconds)} ago"
