"""Prints a review request as text, for when the review screen is not used."""

import click

from woodlot.cli.terminal import say, styled
from woodlot.model.checks.status import CheckState
from woodlot.model.evidence.result import Evidence
from woodlot.model.features.names import command
from woodlot.model.review.agent_reports import AgentCommand, Attachment
from woodlot.model.review.comments import Comment
from woodlot.model.review.patch import FileChange
from woodlot.model.text import counted, first_line, format_size, listed, shortened
from woodlot.operations.review.request_result import ReviewRequest
from woodlot.system.diffs import Commit

_MOST_COMMANDS = 20
_COLOURS = {"good": "green", "bad": "red", "warning": "yellow"}


def print_request(request: ReviewRequest) -> None:
    if request.report:
        _print_report(request)
        return
    _print_header(request)
    _print_section("Evidence", evidence_lines(request.discussion.evidence))
    _print_discussion(request)
    _print_failures(request)
    _print_commit_message(request)
    _print_changes(request)
    _print_section("Notes", [styled(note, fg="yellow") for note in request.notes])
    click.echo()


def _print_report(request: ReviewRequest) -> None:
    """Print a request that has findings in place of a change."""
    click.echo(styled(f"Review {request.address}: a report, with no change", bold=True))
    _print_field("Repo", styled(request.repo))
    _print_field("Request", request.request)
    _print_discussion(request)
    _print_section("Report", _printable_lines(request.report))
    _print_section("Look at", _printable_lines("\n".join(request.notes)))
    click.echo()


def _print_header(request: ReviewRequest) -> None:
    """Print the title and the one-line fields: where the change lands, its ids, and its checks."""
    title = f"Review {request.address}"
    if request.approved:
        title += " (approved)"
    click.echo(styled(title, bold=True))

    for repository in request.repositories:
        _print_field("Repo", styled(f"{repository.repo}: {repository.destination}"))
    if not request.repositories:
        _print_field("Repo", styled(request.repo))
        _print_field("Branch", styled(f"{request.branch}, into {request.target}"))
        _print_field("Base", styled(f"{request.base_branch} at {request.base_commit[:10]}"))
        _print_field("Tree", request.tree)
    _print_field("Request", request.request)
    _print_checks(request)

    if request.objection:
        _print_field("Blocked", styled(request.objection, fg="red"))
    opinion = request.discussion.opinion
    if opinion:
        _print_field("Opinion", styled(f"{opinion.agent}: {opinion.summary or 'still reading'}"))
    if request.discussion.dev_url:
        _print_field("Served", request.discussion.dev_url)


def _print_discussion(request: ReviewRequest) -> None:
    """Print the task, the agent's last message and the comments."""
    discussion = request.discussion
    _print_section("Task", _printable_lines(request.task))
    _print_section("The agent said", _printable_lines(discussion.agent_said))
    _print_section("The agent attached", [_attachment_line(file) for file in discussion.attachments])
    _print_section("The agent ran", _command_lines(discussion.agent_commands))
    _print_section("Comments", [line for comment in discussion.comments for line in comment_lines(comment)])


def evidence_lines(evidence: Evidence) -> list[str]:
    """Return the lines that show evidence: its numbered findings, its other results, and what is not known."""
    lines = []
    for number, finding in enumerate(evidence.findings, start=1):
        headline, *details = finding.text.split("\n")
        lines.append(styled(f"{number}. {headline}", fg="yellow"))
        lines.append(styled(f"   {finding.kind}  {finding.place}".rstrip(), dim=True))
        lines += [styled(f"   {line}") for line in details]
    if evidence.summary:
        lines.append(styled(" ".join(evidence.summary)))
    return lines + [styled(gap, dim=True) for gap in evidence.gaps]


def _attachment_line(attachment: Attachment) -> str:
    return styled(attachment.path) + styled(f"  {format_size(attachment.size)}", dim=True)


def _command_lines(commands: list[AgentCommand]) -> list[str]:
    """Return a line for each of the agent's last commands, with its exit code."""
    lines = []
    if len(commands) > _MOST_COMMANDS:
        lines.append(styled(f"{len(commands) - _MOST_COMMANDS} earlier ones are in --json", dim=True))
    for ran in commands[-_MOST_COMMANDS:]:
        status = (
            styled(ran.status.ljust(9), fg="red") if ran.exit_code else styled(ran.status.ljust(9), dim=True)
        )
        lines.append(status + styled(shortened(" ".join(ran.command.split()), 160)))
    return lines


def _print_failures(request: ReviewRequest) -> None:
    """Print the output of each check that failed."""
    _print_section("Failing now", _printable_lines(request.checks_output))
    status = request.discussion.check_status
    if status and status.merge_check:
        _print_section("Failing in a fresh checkout", _printable_lines(status.merge_check.output))
    _print_section("Failing before the work began", _printable_lines(request.baseline_failure))


def _print_commit_message(request: ReviewRequest) -> None:
    title = "Commit message"
    if not request.message_lands:
        title += " (not used: the branch's commits hold the whole change)"
    _print_section(title, _printable_lines(request.message))
    for message in request.replaced_messages:
        _print_section("It replaces this message, which will no longer land", _printable_lines(message))


def _print_changes(request: ReviewRequest) -> None:
    """Print the changed files, and the commits that land with them."""
    _print_section(
        f"Since your last review: {_summarize_changes(request.since_last_review)}",
        _file_lines(request.since_last_review, request),
    )
    for repository in request.repositories:
        files = request.files_in(repository)
        _print_section(f"{repository.name}: {_summarize_changes(files)}", _file_lines(files, request))
    if not request.repositories:
        _print_section(_summarize_changes(request.files), _file_lines(request.files, request))
    _print_section("Commits already on the branch", _commit_detail_lines(request.commits))
    _print_section(
        "Upstream commits that the target lacks, and gains with it", _commit_subject_lines(request.incoming)
    )
    _print_section("Files that only those commits touch", [listed([path]) for path in request.history_only])


def _print_checks(request: ReviewRequest) -> None:
    status = request.discussion.check_status
    state = status.state if status else CheckState.NOT_CHECKED
    summary = styled(request.checks_summary, fg=_COLOURS[state.tone])
    if request.checks_command:
        summary += styled(f"  ({first_line(request.checks_command)})", dim=True)
    _print_field("Checks", summary)

    if request.checks_at:
        _print_field("", styled(f"at {request.checks_at}, in {request.checks_where}", dim=True))
    if status:
        for line in status.lines:
            _print_field("", styled(line.text, fg=_COLOURS[line.tone]))


def print_actions(request: ReviewRequest) -> None:
    """Print the command for each way of answering the request."""
    say(f"approve:    {command('approve', request.address, f'--request {request.request}')}")
    if request.land == "pr" and not request.report:
        flags = f"--request {request.request} --pr"
        say(f"approve and open a pull request:  {command('approve', request.address, flags)}")
    if not request.report:
        say(f"show diff:  {command('diff', request.address)}")
    say(f"comment:    {command('comment', request.address, 'TEXT' if request.report else 'PATH:LINE TEXT')}")

    has_unsent_comments = any(comment.due for comment in request.discussion.comments)
    feedback_flag = "" if has_unsent_comments else "-m FEEDBACK"
    say(f"modify (send it back):  {command('revise', request.address, feedback_flag)}")


def comment_lines(comment: Comment) -> list[str]:
    """Return the lines that show a comment: a heading, the quoted code, its text and the agent's reply."""
    place = listed([str(comment.place) or "the whole change"])
    if comment.side == "old":
        place += " (removed)"

    lines = [styled(f"#{comment.id} {place}", bold=True) + styled(f"  {comment.status_label}", dim=True)]
    lines += [styled(f"   > {shortened(line, 100)}", dim=True) for line in comment.quoted[:3]]
    lines += [f"   {line}" for line in _printable_lines(comment.text)]
    if comment.reply:
        lines += [f"   {line}" for line in _printable_lines(f"The agent: {comment.reply}")]
    return lines


def _printable_lines(text: str) -> list[str]:
    """Split text into lines that are safe to print. Blank text has none."""
    if not text.strip():
        return []
    lines = text.replace("\r\n", "\n").strip("\n").split("\n")
    return [styled(line) for line in lines]


def _print_field(label: str, value: str) -> None:
    click.echo(f"  {styled(label.ljust(8), dim=True)}{value}")


def _print_section(title: str, lines: list[str]) -> None:
    """Print the lines, indented under a title. Print nothing if there are none."""
    if lines:
        click.echo(f"\n{styled(title, bold=True)}")
        click.echo("\n".join(f"  {line}".rstrip() for line in lines))


def _commit_subject_lines(commits: list[Commit]) -> list[str]:
    return [styled(f"{commit.id[:10]} {commit.subject}") for commit in commits]


def _commit_detail_lines(commits: list[Commit]) -> list[str]:
    """Return each commit's id, subject and author on one line, followed by its message's body."""
    lines = []
    for commit in commits:
        lines.append(styled(f"{commit.id[:10]} {commit.subject}") + styled(f"  {commit.author}", dim=True))
        _, _, body = commit.message.partition("\n\n")
        lines += [f"    {line}" for line in _printable_lines(body)]
    return lines


def change_lines(files: list[FileChange]) -> list[str]:
    """Return a line for each changed file, and one that sums them up."""
    width = _path_width(files)
    return [*(_file_line(file, width) for file in files), _summarize_changes(files)]


def _summarize_changes(files: list[FileChange]) -> str:
    """Return a summary such as "2 files changed, +10 -3"."""
    added = sum(file.added for file in files)
    deleted = sum(file.deleted for file in files)
    return f"{counted(len(files), 'file')} changed, +{added} -{deleted}"


def _file_lines(files: list[FileChange], request: ReviewRequest) -> list[str]:
    """Return a line for each file, with its status, its path, its line counts and any remarks."""
    width = _path_width(files)
    lines = []
    for file in files:
        line = _file_line(file, width)
        remarks = [*file.remarks, request.folded.get(file.path)]
        if file.path in request.discussion.viewed:
            remarks.append("viewed")
        remark_text = listed(remark for remark in remarks if remark)
        if remark_text:
            line += f"  ({remark_text})"
        lines.append(line)
    return lines


def _path_width(files: list[FileChange]) -> int:
    return min(60, max((len(file.path) for file in files), default=0))


def _file_line(file: FileChange, path_width: int) -> str:
    """Return a file's status, its path and its line counts."""
    added = styled(f"+{file.added}", fg="green")
    deleted = styled(f"-{file.deleted}", fg="red")
    return f"{file.status:9}{listed([file.path]):{path_width}}  {added} {deleted}"
