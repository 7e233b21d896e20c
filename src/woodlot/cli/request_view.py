"""The review request as text."""

import click

from woodlot.cli.terminal import say, styled
from woodlot.model.checks.status import CheckState
from woodlot.model.features.names import command
from woodlot.model.review.comments import Comment
from woodlot.model.review.patch import FileChange
from woodlot.model.text import counted, first_line, listed, shortened
from woodlot.operations.review.request import ReviewRequest
from woodlot.system.diffs import Commit

_COLOURS = {"good": "green", "bad": "red", "warning": "yellow"}


def print_request(request: ReviewRequest) -> None:
    click.echo(styled(f"Review {request.address}{' (approved)' if request.approved else ''}", bold=True))
    _field("Repo", styled(request.repo))
    _field("Branch", styled(f"{request.branch}, into {request.target}"))
    _field("Base", styled(f"{request.base_branch} at {request.base_commit[:10]}"))
    _field("Tree", request.tree)
    _field("Request", request.request)
    _print_checks(request)
    talk = request.discussion
    if request.objection:
        _field("Blocked", styled(request.objection, fg="red"))
    if talk.opinion:
        _field("Opinion", styled(f"{talk.opinion.agent}: {talk.opinion.summary or 'still reading'}"))
    if talk.dev_url:
        _field("Served", talk.dev_url)
    _section("Task", _lines(request.task))
    _section("The agent said", _lines(talk.agent_said))
    _section("Comments", [line for comment in talk.comments for line in comment_lines(comment)])
    _section("Failing now", _lines(request.checks_output))
    merge_check = talk.check_status.merge_check if talk.check_status else None
    _section("Failing in a fresh checkout", _lines(merge_check.output if merge_check else ""))
    _section("Failing before the work began", _lines(request.baseline_failure))
    unused = "" if request.message_lands else " (not used: the branch's commits hold the whole change)"
    _section(f"Commit message{unused}", _lines(request.message))
    for message in request.replaced_messages:
        _section("It replaces this message, which will no longer land", _lines(message))
    _section(
        f"Since your last review: {_totals(request.since_last_review)}",
        _file_lines(request.since_last_review, request),
    )
    _section(_totals(request.files), _file_lines(request.files, request))
    _section("Commits already on the branch", _whole_commit_lines(request.commits))
    _section("Upstream commits that the target lacks, and gains with it", _commit_lines(request.incoming))
    _section("Files that only those commits touch", [listed([path]) for path in request.history_only])
    _section("Notes", [styled(note, fg="yellow") for note in request.notes])
    click.echo()


def _print_checks(request: ReviewRequest) -> None:
    status = request.discussion.check_status
    state = status.state if status else CheckState.NOT_CHECKED
    by = styled(f"  ({first_line(request.checks_command)})", dim=True) if request.checks_command else ""
    _field("Checks", styled(request.checks_summary, fg=_COLOURS[state.tone]) + by)
    if request.checks_at:
        _field("", styled(f"at {request.checks_at}, in {request.checks_where}", dim=True))
    for line in status.lines if status else ():
        _field("", styled(line.text, fg=_COLOURS[line.tone]))


def print_actions(request: ReviewRequest) -> None:
    say(f"approve:    {command('approve', request.address, f'--request {request.request}')}")
    if request.land == "pr":
        flags = f"--request {request.request} --pr"
        say(f"approve and open a pull request:  {command('approve', request.address, flags)}")
    say(f"show diff:  {command('diff', request.address)}")
    say(f"comment:    {command('comment', request.address, 'PATH:LINE TEXT')}")
    due = any(comment.due for comment in request.discussion.comments)
    say(f"modify:     {command('revise', request.address, '' if due else '-m FEEDBACK')}")


def comment_lines(comment: Comment) -> list[str]:
    place = listed([str(comment.place) or "the whole change"]) + " (removed)" * (comment.side == "old")
    return [
        styled(f"#{comment.id} {place}", bold=True) + styled(f"  {comment.standing}", dim=True),
        *(styled(f"   > {shortened(line, 100)}", dim=True) for line in comment.quoted[:3]),
        *(f"   {line}" for line in _lines(comment.text)),
        *(f"   {line}" for line in _lines(comment.reply and f"The agent: {comment.reply}")),
    ]


def _lines(text: str) -> list[str]:
    return (
        [styled(line) for line in text.replace("\r\n", "\n").strip("\n").split("\n")] if text.strip() else []
    )


def _field(label: str, value: str) -> None:
    click.echo(f"  {styled(label.ljust(8), dim=True)}{value}")


def _section(title: str, lines: list[str]) -> None:
    if lines:
        click.echo(f"\n{styled(title, bold=True)}")
        click.echo("\n".join(f"  {line}".rstrip() for line in lines))


def _commit_lines(commits: list[Commit]) -> list[str]:
    return [styled(f"{commit.id[:10]} {commit.subject}") for commit in commits]


def _whole_commit_lines(commits: list[Commit]) -> list[str]:
    lines = []
    for commit in commits:
        lines.append(styled(f"{commit.id[:10]} {commit.subject}") + styled(f"  {commit.author}", dim=True))
        lines += [f"    {line}" for line in _lines(commit.message.partition("\n\n")[2])]
    return lines


def _totals(files: list[FileChange]) -> str:
    added, deleted = sum(file.added for file in files), sum(file.deleted for file in files)
    return f"{counted(len(files), 'file')} changed, +{added} -{deleted}"


def _file_lines(files: list[FileChange], request: ReviewRequest) -> list[str]:
    def remarks(file: FileChange) -> str:
        viewed = "viewed" * (file.path in request.discussion.viewed)
        return listed(filter(None, [*file.remarks, request.folded.get(file.path), viewed]))

    width = min(60, max((len(file.path) for file in files), default=0))
    return [
        f"{file.status:9}{listed([file.path]):{width}}  "
        + f"{styled(f'+{file.added}', fg='green')} {styled(f'-{file.deleted}', fg='red')}"
        + (f"  ({remarks(file)})" if remarks(file) else "")
        for file in files
    ]
