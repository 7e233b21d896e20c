"""Landing a revert through the gate."""

import os
from functools import partial

from woodlot.model.errors import BadInput, Conflict, ErrorKind, ForwardedError, WoodlotError, WrongState
from woodlot.model.features import groups
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Revert, Review
from woodlot.model.results import Done
from woodlot.model.review.request_id import joint_request_id
from woodlot.model.sessions import prompts
from woodlot.model.text import first_line, listed, shortened
from woodlot.model.transitions import phases, reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import all_work
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.features.remove import abandon
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.landing.reject import Rejected
from woodlot.operations.reverting.plan import RevertPlan, plan_revert
from woodlot.operations.reverting.reopen import finish_revert
from woodlot.operations.review.approve import approve
from woodlot.operations.review.ready import as_commit_message
from woodlot.system import clock, locks
from woodlot.system.programs import Killed

_NOT_SET_UP = "woodlot made this worktree for a revert, and has not run set-up in it"


@operation("revert")
def revert_under_way(fleet: Fleet, feature: Feature) -> Feature | None:
    """Return the feature that is reverting this one, if a person has approved that already.

    Refuse if one has a pull request or has landed in part, and was then sent back,
    since only that one can finish the revert.
    """
    for other in _reverting(fleet, feature):
        if other.approval:
            return other
        if other.pr or _has_landed_in_part(fleet, other):
            raise _already_reverting(other, feature)
    return None


def _already_reverting(undoing: Feature, feature: Feature) -> WoodlotError:
    return WrongState(
        f"{undoing.name} is reverting {feature.name} already", hint=command("show", undoing.name)
    )


@operation("revert")
def revert(fleet: Fleet, feature: Feature, reason: str, *, shown: str = "", anyway: bool = False) -> Done:
    """Take a landed feature's change out of its target and reopen it, or finish a revert that was killed.

    `shown` is the tree of the plan that the person saw. `anyway` lands the revert even if its check does not pass.
    """
    prompts.check_text(reason, "the reason")
    reason = as_commit_message(reason)
    if not reason:
        raise BadInput("a revert needs a reason", hint=command("revert", feature.name, "-m WHY"))

    with locks.lock(fleet.home.lock(f"revert-{feature.id}"), f"reverting {feature.name}"):
        undoing = revert_under_way(fleet, feature)
        if undoing and any(member.tracked for member in fleet.members(undoing)):
            raise _already_reverting(undoing, feature)
        try:
            undoing = undoing or _approved_revert(fleet, feature, reason, shown)
            if undoing.land == "pr" and undoing.open:
                opened = open_pull_request(fleet, undoing, anyway=anyway)
                return Done(
                    opened.feature, f"{opened.summary}. {feature.name} is reopened once that is merged"
                )
            if undoing.open:
                undoing = merge(fleet, undoing, anyway=anyway).feature
        except Killed:
            raise
        except WoodlotError as error:
            if not _give_up(fleet, feature):
                raise
            raise _not_reverted(feature, error) from None

    reopened = finish_revert(fleet, undoing)
    landed = [member for member in fleet.members(fleet.current(undoing)) if member.landed_commit]
    commits = "; ".join(member.labelled(member.landed_commit[:10]) for member in landed)
    targets = listed(dict.fromkeys(member.target for member in landed or [undoing]))
    summary = f"Reverted {feature.name} on {targets}, as {commits}."
    then = (
        ""
        if reopened.agent
        else f"put it right in {reopened.worktree}, then `{command('ready', reopened.name)}`"
    )
    return Done(reopened, f"{summary} {reopened.name} is open again, with that change", then)


def _reverting(fleet: Fleet, feature: Feature) -> list[Feature]:
    """Return the unfinished features that were made to revert this one."""
    features = [work for work in all_work(fleet) if isinstance(work, Feature)]
    return [other for other in features if other.reverts and other.reverts.feature == feature.id]


def _give_up(fleet: Fleet, feature: Feature) -> bool:
    """Remove whatever was made to revert a feature, unless some of it is out. Return whether any was removed."""
    unlanded = [
        other for other in _reverting(fleet, feature) if other.open and not _has_landed_in_part(fleet, other)
    ]
    for other in unlanded:
        abandon(fleet, other)
    return bool(unlanded)


def _has_landed_in_part(fleet: Fleet, undoing: Feature) -> bool:
    """Whether a revert across repositories has moved a target, or opened a pull request, in some of them."""
    if not undoing.group:
        return False
    return any(member.early_landing or member.landing or member.tracked for member in fleet.members(undoing))


def _approved_revert(fleet: Fleet, feature: Feature, reason: str, shown: str) -> Feature:
    """Make a feature whose request is the revert, and approve that."""
    _give_up(fleet, feature)  # what a killed command has left
    plan = plan_revert(fleet, feature)
    if shown not in ("", plan.tree):
        raise Conflict(f"{feature.target} has moved since you looked", hint="run the revert again")

    workspace = Workspace(fleet, feature)
    taken = TakenNames(fleet, [(member.repository, member.config) for member in workspace.members])
    landed_trees = groups.joined(part.landed_tree for part in plan.parts)
    order = Order(
        taken.make_free_name(f"revert-{feature.bare_name[:100]}"),
        task=f"Revert {feature.name}: {reason}",
        reverts=Revert(os.urandom(6).hex(), feature.id, landed_trees, reason),
        land=plan.preview.land,
        start=plan.parts[0].base,
        also=tuple(other.feature.repo for other in workspace.others),
        other_starts=tuple(part.base for part in plan.parts[1:]),
    )
    undoing = create(fleet, workspace.repository, order)
    messages = [_message(member.feature, reason) for member in workspace.members]
    with fleet.working_on(undoing, Purpose.CHECKING) as undoing:
        requests = _submit(Workspace(fleet, undoing), plan, messages)
    return approve(fleet, undoing, request=joint_request_id(requests)).feature


def _message(feature: Feature, reason: str) -> str:
    """Return the revert's commit message, in git's usual form."""
    subject = shortened(
        first_line(feature.review.message if feature.review else "") or feature.bare_name, 200
    )
    reference = f"\n\nThis reverts commit {feature.landed_commit}." if feature.landed_commit else ""
    return f'Revert "{subject}"\n\n{reason}{reference}'


def _submit(workspace: Workspace, plan: RevertPlan, messages: list[str]) -> list[Review]:
    """Give new worktrees the planned trees, and put those in review. They are checked as they land, like any change.

    Set-up and the baseline are passed over: nobody works here, and the target may well be failing.
    """
    requests = {}
    for member, part, message in zip(workspace.members, plan.parts, messages, strict=True):
        member.git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", part.tree)
        base = part.base.commit
        requests[member] = Review(
            part.tree,
            (base,),
            base,
            message,
            None,
            "not checked yet",
            checks=member.checks,
            onto=member.git.tip(part.base.target) or "",
            is_empty=part.tree == member.git.tree_of(base),
        )

    def submitted(feature: Feature, review: Review) -> Feature:
        for phase in (Phase.INITIALIZED, Phase.VALIDATED, Phase.IMPLEMENTING):
            feature = phases.prepare(feature, phase, clock.now())
        feature = reviews.propose(phases.add_notes(feature, [_NOT_SET_UP]), review.message)
        return reviews.submit(feature, review, clock.now())

    workspace.update_members(
        [(member, partial(submitted, review=review)) for member, review in requests.items()], did="ready"
    )
    return list(requests.values())


def _not_reverted(feature: Feature, error: WoodlotError) -> WoodlotError:
    """Return the error for a revert that did not land. The hints of `merge` are about a feature that is now gone."""
    cause = error.cause if isinstance(error, Rejected) else error
    again = command("revert", feature.name, "-m WHY")
    if cause.kind is ErrorKind.CHECKS_FAILED:
        hint = f"revert what needs {feature.name} first, or land it all the same with `{again} --anyway`"
    else:
        hint = f"put that right, then run `{again}`"
    message = f"{feature.name} was not reverted, and nothing has changed: {cause.message}"
    return ForwardedError(cause.kind, message, output=cause.output, hint=hint)
