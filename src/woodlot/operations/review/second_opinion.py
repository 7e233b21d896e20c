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
from woodlot.model.review.comments import MAX_COMMENT_BYTES, Place, Stored, findings
from woodlot.model.sandbox.isolation import without_forge_token
from woodlot.model.sessions import prompts
from woodlot.model.supervisor.decisions import Action
from woodlot.model.text import counted, plain, printable, shortened
from woodlot.model.transitions import reviews
from woodlot.operations.checks.temporary_checkout import temporary_checkout
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.review.comments import drafted
from woodlot.operations.review.shown import shown_review
from woodlot.operations.sandbox.sandbox import for_second_opinion
from woodlot.system import diffs, environment, files, programs
from woodlot.system.scripts import run_script

_INLINE_BYTES = 60_000  # of a patch; the prompt travels as one argument
_MOST_FINDINGS = 100


@operation("review")
def second_opinion(fleet: Fleet, feature: Feature, agent: str) -> Opinion:
    workspace = Workspace(fleet, feature)
    review = shown_review(fleet, feature)
    client = client_for(agent, workspace.config)
    programs.require(client.program[0], client.install_hint, fleet.env)
    with fleet.lock(
        fleet.home.job_lock(Action.OPINION, feature.id), workspace.repository, "getting a second opinion"
    ):
        now = workspace.reload().opinion
        if now and now.agent == agent and feature.opinion == Opinion(agent) != now:
            return now  # the one that the settings asked for, which has just come
        return _consult(workspace, review, agent)


@operation(JOB)
def opinion_on_the_side(fleet: Fleet, feature: Feature) -> None:
    """For the `reviewer` setting."""
    feature = fleet.current(feature)
    if feature.review and feature.opinion and not feature.opinion.summary:
        with suppress(WoodlotError), fleet.by_itself():  # the request says what went wrong
            _consult(Workspace(fleet, feature), feature.review, feature.opinion.agent)


def _consult(workspace: Workspace, review: Review, agent: str) -> Opinion:
    round_began = workspace.feature.submitted_at

    def conclude(summary: str) -> Opinion:
        opinion = Opinion(agent, printable(summary))
        workspace.update(lambda now: reviews.opined(now, opinion) if now.submitted_at == round_began else now)
        return opinion

    try:
        said = _run(workspace, review, agent)
    except (WoodlotError, OSError) as error:
        _refuse_if_removed(workspace)  # a removal ends the reviewing agent, which is no failure of that agent
        problem = as_error(error)
        conclude(
            f"failed: {problem.message}. {shortened(' '.join(problem.output.split()[-40:]), 300)}".strip()
        )
        raise problem from None
    drafts = [
        _draft(workspace, review, agent, place, text)
        for place, text in islice(findings(said), _MOST_FINDINGS)
        if text.rstrip(".") not in ("", prompts.NO_FINDINGS.rstrip("."))
    ]
    with workspace.files.marks.changing() as marks:  # those of its last reading that nobody chose give way
        marks.comments = [one for one in marks.comments if one.chosen or one.author != agent]
        for draft in drafts:
            marks.add(draft, above=workspace.feature.sent_comments)
    workspace.fleet.record(workspace.feature, "opinion")
    return conclude(counted(len(drafts), "comment") if drafts else "no findings")


def _refuse_if_removed(workspace: Workspace) -> None:
    feature = workspace.reload()
    if feature.removing or feature.finished:
        raise NotFound(f"{feature.name} was removed meanwhile", hint=command("restore", feature.name))


def _draft(workspace: Workspace, review: Review, agent: str, place: Place, text: str) -> Stored:
    """A finding whose place does not exist is kept, as one about the whole change."""
    text = shortened(printable(text), MAX_COMMENT_BYTES // 4)
    for prefix in ("", "./", f"{prompts.REVIEWED_FOLDER}/", "b/"):
        with suppress(WoodlotError):
            meant = place._replace(path=place.path.removeprefix(prefix))
            return drafted(workspace, review.tree, meant, text, author=agent)
    return drafted(workspace, review.tree, Place(""), printable(f"{place}: {text}"), author=agent)


def _run(workspace: Workspace, review: Review, agent: str) -> str:
    fleet, git = workspace.fleet, workspace.repository.git
    require_trust(fleet, workspace.repository, workspace.settings)
    client, patch = client_for(agent, workspace.config), diffs.whole_patch(git, review.base, review.tree)
    inline = printable(patch) if len(printable(patch).encode()) < _INLINE_BYTES else ""
    prompt = prompts.second_opinion(
        shortened(workspace.files.task(), 8000), shortened(review.message, 2000), inline
    )
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="woodlot-opinion-"))
        # The copy lies below the agent's folder, so that its client loads no settings that the change brings.
        folder, said = Path(scratch, "review"), Path(scratch, "said")
        copy = folder.resolve() / prompts.REVIEWED_FOLDER
        commit = git.private_commit(review.tree, [], "For a second opinion")
        cleanup.enter_context(temporary_checkout(workspace, commit, copy))
        (copy / ".git").unlink()  # the reviewer gets plain files, and no way into the repository
        (folder / prompts.REVIEWED_PATCH).write_bytes(os.fsencode(patch))
        args = client.reading_command(prompt, Path(scratch))
        (script := Path(scratch, "run")).write_bytes(
            os.fsencode(f"exec {shlex.join(args)} >{shlex.quote(str(said))}")
        )
        marks = {REVIEWER: agent, environment.OWNER: workspace.feature.id, "PWD": str(folder)}
        sandbox = for_second_opinion(workspace, client, agent, without_forge_token(fleet.env) | marks)
        with fleet.report.running(f"{agent} is reading the request") as progress:
            outcome = run_script(
                f". {shlex.quote(str(script))}",
                cwd=folder,
                env=sandbox.env,
                prefix=sandbox.prefix,
                caller_env=fleet.env,
                log=workspace.files.opinion_log,
                timeout=workspace.config.script_timeout,
                progress=partial(_go_on, fleet, progress),
            )
        text = plain(files.tail(said, 500_000).decode(errors="replace")).strip()
    if outcome.code != 0 or not text:
        how = {None: "ran out of time", 0: "said nothing"}.get(outcome.code, f"exited {outcome.code}")
        raise External(
            f"{agent} {how}",
            output=text[-1000:] or outcome.tail(8),
            hint=f"see {workspace.files.opinion_log}",
        )
    return text


def _go_on(fleet: Fleet, progress: Callable[[str], None], line: str) -> None:
    progress(line)
    fleet.report.pause(0)  # which ends the reading if nobody waits for it any more
