"""The commands of the review gate: `ready`, `review`, `approve` and `revise`."""

from pathlib import Path

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.errors import show_error
from woodlot.cli.options import command, json_of, no_cache_flag, optional_name
from woodlot.cli.outcome import print_result
from woodlot.cli.request_view import print_actions, print_request
from woodlot.model.errors import BadInput, NotPermitted, WoodlotError
from woodlot.model.features import names
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.sessions import prompts
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import feature_here, find
from woodlot.operations.queries.diff import patch
from woodlot.operations.review.approve import approve as approve_request
from woodlot.operations.review.ready import ready as submit
from woodlot.operations.review.request import open_review, require_review
from woodlot.operations.review.request_result import ReviewRequest
from woodlot.operations.review.viewed import mark_viewed
from woodlot.system import files


@command(usual=("-m", "--report", "--attach"))
@optional_name
@click.option("-m", "--message", default="", help="The commit message to propose.")
@click.option("--anyway", is_flag=True, help="Submit even if checks fail. The review will say so.")
@click.option("--include", multiple=True, metavar="PATH", help="Also submit this file that a script wrote.")
@click.option(
    "--attach", multiple=True, metavar="FILE", help="Show this screenshot, recording or log with the request."
)
@click.option("--report", metavar="TEXT", help="Submit these findings in place of a change. - reads stdin.")
@no_cache_flag
@json_of(Changed)
def ready(
    name: str | None,
    message: str,
    anyway: bool,
    include: tuple[str, ...],
    attach: tuple[str, ...],
    report: str | None,
    no_cache: bool,
    as_json: bool,
) -> None:
    """Stage everything, run the commit hooks and the checks, and submit the result for review."""
    fleet = open_fleet()
    if report == "-":
        report = files.read_text(Path("/dev/stdin"), prompts.MAX_TEXT_BYTES) or ""
    result = submit(
        fleet,
        find(fleet, name),
        message,
        anyway=anyway,
        include=include,
        attach=attach,
        report=report,
        no_cache=no_cache,
    )
    print_result(fleet, result, as_json)


@command()
@optional_name
@click.option("--plain", is_flag=True, help="Use a simple prompt instead of the review screen.")
@click.option(
    "--agent",
    "reviewer",
    metavar="AGENT",
    help="Have this agent read the change and leave comments.",
)
@click.option("--viewed", multiple=True, metavar="PATH", help="Mark this file as viewed, until it changes.")
@click.option("--unviewed", multiple=True, metavar="PATH", help="Mark this file as not viewed.")
@json_of(ReviewRequest)
def review(
    name: str | None,
    plain: bool,
    reviewer: str | None,
    viewed: tuple[str, ...],
    unviewed: tuple[str, ...],
    as_json: bool,
) -> None:
    """Read a feature's change, then approve it or send it back.

    With no NAME outside a worktree, it takes the one that has waited longest. Without a terminal it prints the
    request and the command for each action.
    """
    fleet = open_fleet()
    feature = _feature_to_review(fleet, name)
    if viewed:
        mark_viewed(fleet, feature, viewed, viewed=True)
    if unviewed:
        mark_viewed(fleet, feature, unviewed, viewed=False)
    request = open_review(fleet, feature)

    may_prompt = not (as_json or viewed or unviewed)
    if may_prompt and terminal.supports_full_screen() and not plain:
        _run_review_screen(fleet, feature, request, reviewer or "")
        return

    if reviewer:
        # Imported here for speed: only --agent needs it.
        from woodlot.operations.review.second_opinion import second_opinion

        second_opinion(fleet, fleet.current(feature), reviewer)
        request = open_review(fleet, feature)
    if as_json:
        terminal.print_json(request)
        return

    print_request(request)
    if may_prompt and terminal.is_interactive():
        _prompt_for_decision(fleet, feature, request)
    else:
        print_actions(request)


def _feature_to_review(fleet: Fleet, name: str | None) -> Feature:
    """Return the named feature, or that of the current worktree, or else the one that has waited longest."""
    if not name and not feature_here(fleet):
        # Imported here for speed: it loads all that `list` needs.
        from woodlot.operations.queries.status import next_review

        waiting = next_review(fleet)
        if waiting:
            return waiting
    return find(fleet, name)


def _run_review_screen(fleet: Fleet, feature: Feature, request: ReviewRequest, reviewer: str) -> None:
    """Run the full-screen review, and then print what was done in it. Exit with 1 if anything failed."""
    # Imported here because Textual is slow to load.
    from woodlot.dashboard.app import Woodlot
    from woodlot.dashboard.review_queue import ReviewQueue
    from woodlot.dashboard.review_screen import ReviewScreen

    first_screen = ReviewScreen(fleet.context._replace(via="dashboard"), feature, request, reviewer)
    queue = ReviewQueue(first_screen)
    app = Woodlot(queue)
    app.run()

    outcomes = queue.outcomes or [f"Left {feature.name} as it is"]
    for outcome in outcomes:
        if isinstance(outcome, WoodlotError):
            show_error(outcome)
        else:
            terminal.say(outcome)
    if app.return_code or any(isinstance(outcome, WoodlotError) for outcome in outcomes):
        raise click.exceptions.Exit(1)


def _prompt_for_decision(fleet: Fleet, feature: Feature, request: ReviewRequest) -> None:
    """Offer a menu until the person approves the request, sends it back or quits."""
    # Imported here for speed: it loads all the code that launches agents.
    from woodlot.operations.review.revise import revise as send_back

    approvals = ["approve"]
    if landing_verb(feature) == "pr":
        approvals.append("pr (approve and open a pull request)")
    diff_bases = {"show diff": request.base_commit}
    if request.since_tree:
        diff_bases["changes since your last review"] = request.since_tree

    while True:
        answer = terminal.choose("Your answer?", [*approvals, *diff_bases, "modify (send it back)", "quit"])
        if answer == "quit":
            return
        if answer in approvals:
            _approve(fleet, feature, request.request, as_json=False, then_pr=answer != "approve")
            return
        if answer in diff_bases:
            rendering.print_patch(patch(fleet, feature, diff_bases[answer], request.tree))
            continue

        feedback = _ask_feedback()
        if feedback or any(comment.due for comment in request.discussion.comments):
            print_result(fleet, send_back(fleet, feature, feedback, shown=request.tree), as_json=False)
            return


def _ask_feedback() -> str:
    # Reading up to an empty line keeps the rest of a pasted text from being run by the shell afterwards.
    lines = [terminal.ask("What should change? End with an empty line")]
    while lines[-1]:
        lines.append(terminal.ask("..."))
    return "\n".join(lines).strip()


@command()
@optional_name
@click.option(
    "--request",
    "request_id",
    metavar="ID",
    help="The id that `review` showed you. With it, nothing is asked.",
)
@click.option("--pr", "then_pr", is_flag=True, help="Then push it, and open or update its pull request.")
@json_of(Changed)
def approve(name: str | None, request_id: str | None, then_pr: bool, as_json: bool) -> None:
    """Approve the request that you reviewed, and commit exactly that on the feature's branch."""
    fleet = open_fleet()
    feature = find(fleet, name)
    fleet.permit("approve", feature)  # before anything is asked
    if request_id is None:
        if as_json or not terminal.is_interactive():
            require_review(fleet, feature)
            raise BadInput(
                "without a terminal, approve needs --request",
                hint=f"`{names.command('review', feature.name)}` shows the request and its id",
            )
        request = open_review(fleet, feature)
        print_request(request)
        if not terminal.confirm("Approve?"):
            raise NotPermitted(
                f"{feature.name} was not approved", hint=names.command("revise", feature.name, "-m FEEDBACK")
            )
        request_id = request.request
    _approve(fleet, feature, request_id, as_json=as_json, then_pr=then_pr)


def _approve(fleet: Fleet, feature: Feature, request: str, *, as_json: bool, then_pr: bool) -> None:
    """Approve the request with this id, open a pull request if `then_pr`, and print the result."""
    if then_pr:
        # Imported here for speed: only a pull request needs the code that lands.
        from woodlot.operations.landing.approve_and_land import approve_and_land

        result = approve_and_land(fleet, feature, by_pull_request=True, request=request)
    else:
        result = approve_request(fleet, feature, request=request)
    print_result(fleet, result, as_json)


@command()
@optional_name
@click.option("-m", "--message", "feedback", default="", help="What should change. The agent receives it.")
@click.option("--from-pr", is_flag=True, help="Pass on the pull request's unresolved review comments.")
@json_of(Changed)
def revise(name: str | None, feedback: str, from_pr: bool, as_json: bool) -> None:
    """Take a feature out of review, so that it can be edited again. This cancels any approval.

    Its agent gets your unsent comments too. It also opens a merged feature for more work.
    """
    # Imported here for speed: it loads all the code that launches agents.
    from woodlot.operations.review.revise import pull_request_comments
    from woodlot.operations.review.revise import revise as send_back

    fleet = open_fleet()
    feature = find(fleet, name)
    if from_pr:
        comments = pull_request_comments(fleet, feature)
        click.echo(f"{comments}\n", err=as_json)
        if terminal.is_interactive() and not terminal.confirm("Give these to the agent?"):
            raise NotPermitted("nothing was sent", hint=names.command("revise", feature.name, "-m FEEDBACK"))
        feedback = f"{feedback}\n\n{prompts.review_comments(comments)}".strip()
    print_result(fleet, send_back(fleet, feature, feedback), as_json)
