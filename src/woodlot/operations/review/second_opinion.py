"""A second agent's opinion. It reads a throwaway copy of the request, and its last message becomes comments."""

import os
import shlex
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from woodlot.clients.catalog import client_for
from woodlot.model.errors import External, NotFound, WoodlotError, as_error
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Opinion, Review
from woodlot.model.guard.permissions import JOB, REVIEWER
from woodlot.model.review.comments import MAX_COMMENT_BYTES, Place, StoredComment, findings
from woodlot.model.sandbox.isolation import without_forge_token
from woodlot.model.sessions import prompts
from woodlot.model.supervisor.decisions import Action
from woodlot.model.text import counted, plain, printable, shortened
from woodlot.model.transitions import reviews
from woodlot.operations.checks.peers import Peer
from woodlot.operations.checks.temporary_checkout import folder_in, temporary_checkouts
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.review.comments import draft_comment
from woodlot.operations.review.shown import shown_review
from woodlot.operations.sandbox.sandbox import for_second_opinion
from woodlot.system import environment, files, programs
from woodlot.system.scripts import run_script

_LONGEST_INLINE_PATCH = 60_000  # bytes; the prompt travels as one argument
_MOST_FINDINGS = 100


@operation("review")
def second_opinion(fleet: Fleet, feature: Feature, agent: str) -> Opinion:
    """Have an agent review the request now, and save its findings as comments."""
    workspace = Workspace(fleet, feature)
    review = shown_review(fleet, feature)
    client = client_for(agent, workspace.config)
    programs.require(client.program[0], client.install_hint, fleet.env)

    job_lock = fleet.home.job_lock(Action.OPINION, feature.id)
    with fleet.lock(job_lock, workspace.repository, "getting a second opinion"):
        # The `reviewer` setting may have asked for the same opinion, which came while this waited for the lock.
        pending = Opinion(agent)
        latest = workspace.reload().opinion
        if feature.opinion == pending and latest and latest.agent == agent and latest != pending:
            return latest
        return _get_opinion(workspace, review, agent)


@operation(JOB)
def background_opinion(fleet: Fleet, feature: Feature) -> None:
    """Get the opinion that the `reviewer` setting has asked for, unless it has come already."""
    feature = fleet.current(feature)
    if feature.review and feature.opinion and not feature.opinion.summary:
        with suppress(WoodlotError), fleet.acting_as_woodlot():  # the request shows what went wrong
            _get_opinion(Workspace(fleet, feature), shown_review(fleet, feature), feature.opinion.agent)


def _get_opinion(workspace: Workspace, review: Review, agent: str) -> Opinion:
    """Run the reviewing agent, save its findings as comments, and record how it ended."""
    submitted_at = workspace.feature.submitted_at
    try:
        answer = _run_reviewer(workspace, review, agent)
    except (WoodlotError, OSError) as raised:
        _refuse_if_removed(workspace)  # a removal ends the reviewing agent, which is no failure of that agent
        error = as_error(raised)
        last_words = shortened(" ".join(error.output.split()[-40:]), 300)
        _record_opinion(workspace, agent, f"failed: {error.message}. {last_words}".strip(), submitted_at)
        raise error from None

    drafts = []
    for place, text in islice(findings(answer), _MOST_FINDINGS):
        if text.rstrip(".") not in ("", prompts.NO_FINDINGS.rstrip(".")):
            drafts.append(_finding_as_draft(workspace, review, agent, place, text))

    with workspace.files.marks.changing() as marks:
        # This agent's earlier comments are replaced, except for those that a person chose.
        marks.comments = [comment for comment in marks.comments if comment.chosen or comment.author != agent]
        for draft in drafts:
            marks.add(draft, above=workspace.feature.sent_comments)

    workspace.fleet.record(workspace.feature, "opinion")
    summary = counted(len(drafts), "comment") if drafts else "no findings"
    return _record_opinion(workspace, agent, summary, submitted_at)


def _record_opinion(workspace: Workspace, agent: str, summary: str, submitted_at: float) -> Opinion:
    """Put the opinion in the feature's record, unless a round later than `submitted_at` has begun."""
    opinion = Opinion(agent, printable(summary))

    def with_opinion(feature: Feature) -> Feature:
        if feature.submitted_at != submitted_at:
            return feature
        return reviews.record_opinion(feature, opinion)

    workspace.update(with_opinion)
    return opinion


def _refuse_if_removed(workspace: Workspace) -> None:
    feature = workspace.reload()
    if feature.removing or feature.finished:
        raise NotFound(f"{feature.name} was removed meanwhile", hint=command("restore", feature.name))


def _finding_as_draft(
    workspace: Workspace, review: Review, agent: str, place: Place, text: str
) -> StoredComment:
    """Make a comment of a finding. If its place does not exist, the comment is about the whole change."""
    text = shortened(printable(text), MAX_COMMENT_BYTES // 4)
    # These are the ways in which agents write a path.
    paths = [place.path.removeprefix(prefix) for prefix in ("", "./", "b/")]
    if place.path.startswith(f"{prompts.REVIEWED_FOLDER}/"):
        paths.append(os.path.relpath(f"/{place.path}", f"/{_project_folder(workspace)}"))
    for path in paths:
        with suppress(WoodlotError):
            return draft_comment(workspace, review.tree, place._replace(path=path), text, author=agent)
    return draft_comment(workspace, review.tree, Place(""), printable(f"{place}: {text}"), author=agent)


def _run_reviewer(workspace: Workspace, review: Review, agent: str) -> str:
    """Run the reviewing agent on a throwaway copy of the request, and return its last message."""
    fleet = workspace.fleet
    require_trust(fleet, workspace.repository, workspace.settings)
    client = client_for(agent, workspace.config)
    patch = Trees(workspace).whole_patch(review.base, review.tree)
    prompt = _prompt(workspace, review, patch)

    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="woodlot-opinion-")))
        folder = scratch / "review"
        answer_file = scratch / "said"
        script = scratch / "run"

        # The copy lies below the agent's folder, so that its client loads no settings that the change brings.
        _copy_request(workspace, review, folder.resolve() / prompts.REVIEWED_FOLDER, cleanup)
        (folder / prompts.REVIEWED_PATCH).write_bytes(os.fsencode(patch))

        args = client.read_only_command(prompt, scratch)
        script.write_bytes(os.fsencode(f"exec {shlex.join(args)} >{shlex.quote(str(answer_file))}"))
        variables = {REVIEWER: agent, environment.OWNER: workspace.feature.id, "PWD": str(folder)}
        env = without_forge_token(fleet.env) | variables
        sandbox = for_second_opinion(workspace, client, agent, env, temporary_file=script)

        with fleet.report.running(f"{agent} is reading the request") as progress:
            outcome = run_script(
                f". {shlex.quote(str(script))}",
                cwd=folder,
                env=sandbox.env,
                prefix=sandbox.prefix,
                caller_env=fleet.env,
                log=workspace.files.opinion_log,
                timeout=workspace.config.script_timeout,
                progress=partial(_report_progress, fleet, progress),
            )
        answer = plain(files.tail(answer_file, 500_000).decode(errors="replace")).strip()

    if outcome.code != 0 or not answer:
        raise External(
            f"{agent} {_describe_failure(outcome.code)}",
            output=answer[-1000:] or outcome.tail(8),
            hint=f"see {workspace.files.opinion_log}",
        )
    return answer


def _copy_request(workspace: Workspace, review: Review, place: Path, cleanup: ExitStack) -> None:
    """Put the files of a request in `place`, until `cleanup` is closed."""
    commits = {
        member: member.repository.git.private_commit(tree, [], "For a second opinion")
        for member, tree in Trees(workspace).each(review.tree)
    }
    peers = tuple(Peer(other, commits[other], commits[other]) for other in workspace.others)
    sites = cleanup.enter_context(temporary_checkouts(workspace, commits[workspace], peers, place))
    for site in sites.values():
        (site.folder / ".git").unlink()  # the reviewer gets plain files, and no way into the repository


def _prompt(workspace: Workspace, review: Review, patch: str) -> str:
    """Return the reviewing agent's prompt, which holds the patch if that is short enough."""
    inline_patch = printable(patch)
    if len(inline_patch.encode()) >= _LONGEST_INLINE_PATCH:
        inline_patch = ""
    task = shortened(workspace.files.task(), 8000)
    return prompts.second_opinion(
        task, shortened(review.message, 2000), inline_patch, _project_folder(workspace)
    )


def _project_folder(workspace: Workspace) -> str:
    """Return where the reviewing agent finds the files that the patch's paths are relative to."""
    return str(folder_in(workspace, Path(prompts.REVIEWED_FOLDER)))


def _describe_failure(exit_code: int | None) -> str:
    """Say how an agent that gave no usable answer ended."""
    if exit_code is None:
        return "ran out of time"
    if exit_code == 0:
        return "said nothing"
    return f"exited {exit_code}"


def _report_progress(fleet: Fleet, progress: Callable[[str], None], line: str) -> None:
    """Show a line of the agent's output, and end the run if nobody waits for it any more."""
    progress(line)
    fleet.report.pause(0)  # raises if the caller has gone
