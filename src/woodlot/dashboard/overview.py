"""What a review opens on: its title, the task, the agent's words, the checks, and what deserves a second look."""

from collections.abc import Iterator
from pathlib import PurePath

from rich.text import Text

from woodlot.dashboard.layout import Prose
from woodlot.model.checks.status import CheckState
from woodlot.model.text import age, counted, first_line, listed, shortened
from woodlot.operations.review.discussion import Discussion
from woodlot.operations.review.request import ReviewRequest
from woodlot.system import clock

_COLOURS = {"good": "green", "bad": "bold red", "warning": "yellow"}


def overview(request: ReviewRequest, talk: Discussion, message: str) -> Iterator[Prose]:
    if request.task.strip():
        yield Prose("Task", request.task, rows=3)
    if talk.agent_said:
        yield Prose("Agent", talk.agent_said, rows=12)
    yield from _checks(request, talk)
    for at, note in enumerate(_warnings(request)):
        yield Prose("" if at else "Look at", f"! {note}", "warning")
    if talk.opinion:
        yield Prose("Opinion", f"{talk.opinion.agent}: {talk.opinion.summary or 'still reading'}")
    yield Prose("Message", message, rows=3)
    if not request.message_lands:
        yield Prose("", "Not used: the branch's commits hold the whole change", "warning")
    if request.replaced_messages:
        yield Prose("Replaced", "\n\n".join(request.replaced_messages), "warning", rows=6)
    if request.commits:
        commits = [f"{commit.author}: {commit.message}" for commit in request.commits]
        yield Prose("Commits", "\n".join(commits), rows=3)
    yield Prose("Branch", f"{request.branch} → {request.target}, tree {request.tree[:10]}", "dim")


def about_the_round(request: ReviewRequest, *, only_new: bool) -> list[Prose]:
    if not request.since_tree or not (request.last_review_answered or only_new):
        return []
    if only_new:
        return [Prose("Showing", "only what is new since your last review; i shows all", "bold")]
    new = counted(len(request.since_last_review), "file")
    return [Prose("Showing", f"the whole change; {new} changed since your last review (i)")]


def title(request: ReviewRequest, talk: Discussion) -> Text:
    flagged = len(_warnings(request))
    added, deleted = (
        sum(file.added for file in request.files),
        sum(file.deleted for file in request.files),
    )
    state = _state(talk)
    return Text.assemble(
        (shortened(listed([request.address]), 24), "bold"),
        f" in {shortened(listed([PurePath(request.repo).name]), 14)}",
        f"  {counted(len(request.files), 'file')} ",
        *((f"+{added} ", "green"), (f"-{deleted}  ", "red")),
        (state.upper() if state.tone == "bad" else state, _COLOURS[state.tone]),
        (f"  {flagged} to look at" * bool(flagged), "yellow"),
        ("  approved" * request.approved, "bold green"),
    )


def _state(talk: Discussion) -> CheckState:
    return talk.check_status.state if talk.check_status else CheckState.NOT_CHECKED


def _checks(request: ReviewRequest, talk: Discussion) -> Iterator[Prose]:
    yield Prose(
        "Checks",
        request.checks_summary + " (L: the log)" * bool(request.checks_command),
        _state(talk).tone,
    )
    if request.checks_command:
        got = f", {_ago(request.checks_at)} in {request.checks_where}" if request.checks_at else ""
        yield Prose("", f"{shortened(first_line(request.checks_command), 60)}{got}", "dim")
    if status := talk.check_status:
        for line in status.lines:
            yield Prose("", line.text, line.tone)
        if status.merge_check and status.merge_check.output:
            yield Prose("Fails", status.merge_check.output, rows=4)
    if request.objection:
        yield Prose("", f"It cannot be approved as it is: {request.objection}", "bad")
    for label, output in (("Fails", request.checks_output), ("Failed", request.baseline_failure)):
        if output:
            yield Prose(label, "Before the work began:\n" * (label == "Failed") + output, rows=4)


def _warnings(request: ReviewRequest) -> list[str]:
    lists = {
        "Already committed": [commit.subject for commit in request.commits],
        "Upstream commits that land with it": [commit.subject for commit in request.incoming],
        "Only in those commits": request.history_only,
    }
    return [*request.notes, *(f"{what}: {listed(items, 50)}" for what, items in lists.items() if items)]


def _ago(at: str) -> str:
    seconds = clock.seconds_since(at)
    return "just now" if seconds < 60 else f"{age(seconds)} ago"
