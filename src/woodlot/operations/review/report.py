"""A request that has findings in place of a change. Nothing lands, so nothing is checked."""

import time
from functools import partial

from woodlot.model.errors import BadInput, CheckError
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.text import first_line, listed, printable, shortened
from woodlot.model.transitions import landings, reviews, stages
from woodlot.operations.core.workspace import Workspace
from woodlot.system import clock

NOTHING_TO_CHECK = "none, as it is a report"


def as_report(text: str) -> str:
    """Return text as a report: trimmed, printable, and with Unix line endings. Refuse one that is blank or too long."""
    prompts.check_text(text, "the report")
    if not text.strip():
        raise BadInput(
            "the report is empty", hint="give your findings as its text, or on stdin with `--report -`"
        )
    return printable(text.replace("\r\n", "\n").strip())


def submit_report(workspace: Workspace, report: str) -> Review:
    """Put the feature in review with this report, and return the request. Needs the feature's lock."""
    requests = {member: _report_request(member, report) for member in workspace.members}

    def submitted(feature: Feature, review: Review) -> Feature:
        feature = reviews.submit(stages.skip_to_last_stage(feature), review, clock.now())
        return reviews.begin_review_round(feature, time.time(), reviewer="")

    changes = [(member, partial(submitted, review=review)) for member, review in requests.items()]
    workspace.update_members(changes, did="ready")
    return requests[workspace]


def _report_request(workspace: Workspace, report: str) -> Review:
    """Return one repository's request for a report. Refuse if its worktree has changed."""
    workspace.require_own_branch()
    parents = workspace.parents()
    base = workspace.fork_point(*parents)
    tree = workspace.git.tree_of(base)
    changed = [workspace.feature.path_prefix + path for path in workspace.changed_since(tree)]
    if changed:
        raise CheckError(
            f"a report comes with no change, and these files have changed: {listed(changed)}",
            hint="undo or delete them, or submit them with `woodlot ready -m MESSAGE`",
        )
    title = shortened(first_line(report), 200)
    return Review(tree, parents, base, title, None, NOTHING_TO_CHECK, report=report)


def accept_report(workspace: Workspace) -> Done:
    """Finish a feature whose report a person has approved. Needs the feature's lock."""
    fleet = workspace.fleet
    with fleet.registry.transaction() as registry:
        for member in workspace.members:
            registry.put(landings.accept_report(registry.current(member.feature), clock.now()))
        feature = registry.current(workspace.feature)
        fleet.note(registry, feature, "approve")
        for child in list(registry.unfinished()):
            if child.git_dir == feature.git_dir and child.target == feature.branch:
                registry.put(landings.follow_parent(child, feature, child.base_commit))
    workspace.reload()
    summary = (
        f"Approved the report of {feature.name}, which is done. `{command('show', feature.name)}` keeps it"
    )
    return Done(feature, summary, command("clean", feature.name))
