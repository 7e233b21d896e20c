"""Taking a host's word for a change only as far as the fetched objects bear it out."""

import time

from woodlot.model.errors import CheckFailed, Unreachable, WoodlotError, WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import FailedRun, Feature, Review
from woodlot.model.hosts.messages import Inquiry, Offer, Report
from woodlot.model.text import first_line, printable
from woodlot.model.transitions import hosted, phases, reviews
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import Connection, connection_to
from woodlot.operations.hosts.reports import take_in
from woodlot.system.git import OBJECT_ID
from woodlot.system.ssh import FOR_EVER

_PATIENCE = 120.0  # seconds, for a look at a whole worktree


def fetch_offer(workspace: Workspace, *, renew: bool = False) -> Offer:
    """If the feature is in review, its request is then the twin's. `renew` checks a changed worktree again first."""
    link, inquiry = (
        connection_to(workspace.fleet, workspace.feature.host),
        Inquiry([workspace.feature.id], renew=renew),
    )
    report = link.guest("offer", inquiry, Report, timeout=FOR_EVER if renew else _PATIENCE)
    take_in(link, report, "quick")
    workspace.reload()
    if (offer := report.offer) is None:
        name, way_out = workspace.feature.name, "restore" if workspace.feature.finished else "abandon"
        raise WrongState(f"{name} has been removed on {link.name}", hint=command(way_out, name))
    named = [offer.commit, offer.base, offer.tree, *(offer.review.parents if offer.review else ())]
    if not all(map(OBJECT_ID.fullmatch, named)):
        raise _disbelieved(workspace, "its object ids are malformed")
    clones.fetch(link, workspace, offer.commit)
    _verify(workspace, offer)
    workspace.files.save_offer(offer)
    if offer.review and _is_the_latest(link, workspace.feature, offer.review):
        _accept(workspace, offer, offer.review)
    return offer


def offer_if_reachable(workspace: Workspace, *, renew: bool = False) -> Offer | None:
    """The gate needs nothing more of a host once it has the request. One command waits for a silent host only once."""
    fleet, twin = workspace.fleet, workspace.feature
    if twin.owed or not twin.open or twin.landing:
        return None
    try:
        if not (twin.review and connection_to(fleet, twin.host).found_silent()):
            return fetch_offer(workspace, renew=renew)
    except Unreachable:
        if twin.review is None:
            raise
    workspace.warn_once(f"{twin.host} cannot be reached, so this goes by the request that was last fetched")
    return None


def _is_the_latest(link: Connection, twin: Feature, review: Review) -> bool:
    """Another call may have heard of a newer request while this one was being fetched."""
    seen = link.news.read().features.get(twin.id)
    latest = link.read(seen.row, Feature).review if seen and seen.row else review
    return hosted.offer_id(latest) == hosted.offer_id(review)


def _verify(workspace: Workspace, offer: Offer) -> None:
    git, twin, review = workspace.repository.git, workspace.feature, offer.review
    named = {offer.base, *(review.parents if review else ())}
    if git.tree_of(offer.commit) != offer.tree or not named.issubset(git.parents(offer.commit)):
        raise _disbelieved(workspace, "what was fetched is not what it names")
    if review and not (
        (review.base, review.tree) == (offer.base, offer.tree) and 0 < len(review.parents) <= 2
    ):
        raise _disbelieved(workspace, "its request is for another change")
    # A diff hides whatever its base has, so that must be a commit of ours.
    given = git.text("for-each-ref", "--format=%(objectname)", twin.ref("given/")).split()
    ours = filter(
        None, [twin.base_commit, *given, git.tip(twin.target), *workspace.upstream_tips(twin.target)]
    )
    if offer.base != twin.base_commit and git.commits(offer.base, without=ours):
        raise _disbelieved(workspace, f"it is measured from {offer.base[:10]}, which {twin.target} never had")


def _disbelieved(workspace: Workspace, why: str) -> WoodlotError:
    twin = workspace.feature
    return CheckFailed(
        f"what {twin.host} offers for {twin.name} is refused: {why}", hint=command("update", twin.name)
    )


def _accept(workspace: Workspace, offer: Offer, theirs: Review) -> None:
    fleet, git, offered = workspace.fleet, workspace.repository.git, hosted.offer_id(theirs)
    if workspace.feature.review:  # the same one: `take_in` withdraws any other
        return
    review = _as_known_here(workspace, theirs)
    git.set_ref(workspace.feature.ref(f"trees/{review.tree}"), review.tree)
    git.set_ref(workspace.feature.ref(f"requests/{offer.commit}"), offer.commit)
    ahead = workspace.config.check_ahead and bool(review.passed)

    def accepted(twin: Feature) -> Feature:
        if (
            twin.phase is not Phase.REVIEW
            or not twin.open
            or twin.owed
            or twin.review
            or fleet.is_anothers_turn(twin)
        ):
            return twin
        twin = reviews.entered(hosted.fetched(twin, review, offered), time.time(), workspace.config.reviewer)
        return phases.want_side_check(twin, BackgroundCheck.AHEAD) if ahead else twin

    workspace.update(accepted)
    wake_supervisor(fleet)


def _as_known_here(workspace: Workspace, theirs: Review) -> Review:
    """The commands are ours, as they will run here before it lands. Nothing is waived."""
    twin, checks = workspace.feature, workspace.checks
    ran = theirs.checks.validation if theirs.checks else ""
    other = ran != checks.validation
    return Review(
        theirs.tree,
        theirs.parents,
        theirs.base,
        printable(theirs.message),
        None if other and theirs.passed else theirs.passed,
        printable(theirs.summary + f", by another command (`{first_line(ran)}`)" * bool(other and ran)),
        notes=tuple(map(printable, theirs.notes)),
        since=reviews.last_seen(twin, theirs.tree),
        checks=checks,
        onto=workspace.repository.git.tip(twin.target) or "",
        checked_at=theirs.checked_at,
        checked_in=theirs.checked_in and printable(f"{theirs.checked_in} on {twin.host}"),
        output=printable(theirs.output),
        objection=printable(theirs.objection),
        flaky=theirs.flaky and _failure_as_known_here(theirs.flaky, twin),
    )


def _failure_as_known_here(theirs: FailedRun, twin: Feature) -> FailedRun:
    where = printable(f"{theirs.where} on {twin.host}")
    return FailedRun(theirs.at, where, tuple(map(printable, theirs.tests)))
