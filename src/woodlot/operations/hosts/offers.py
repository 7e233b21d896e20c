"""Taking a host's word for a change only as far as the fetched objects bear it out."""

import time

from woodlot.model.errors import CheckFailed, Problem, Unreachable, WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import FailedRun, Feature, Review
from woodlot.model.hosts.messages import Inquiry, Offer, Report
from woodlot.model.text import first_line, printable
from woodlot.model.transitions import hosted, phases, reviews
from woodlot.model.transitions.phases import SideCheck
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import Link, link_to
from woodlot.operations.hosts.reports import take_in
from woodlot.system.git import OBJECT_ID
from woodlot.system.ssh import FOR_EVER

_PATIENCE = 120.0  # seconds, for a look at a whole worktree


def fetch_offer(space: Workspace, *, renew: bool = False) -> Offer:
    """If the feature is in review, its request is then the twin's. `renew` checks a changed worktree again first."""
    link, inquiry = link_to(space.fleet, space.feature.host), Inquiry([space.feature.id], renew=renew)
    report = link.guest("offer", inquiry, Report, timeout=FOR_EVER if renew else _PATIENCE)
    take_in(link, report, "quick")
    space.reload()
    if (offer := report.offer) is None:
        name, way_out = space.feature.name, "restore" if space.feature.finished else "abandon"
        raise WrongState(f"{name} has been removed on {link.name}", hint=command(way_out, name))
    named = [offer.commit, offer.base, offer.tree, *(offer.review.parents if offer.review else ())]
    if not all(map(OBJECT_ID.fullmatch, named)):
        raise _disbelieved(space, "its object ids are malformed")
    clones.fetch(link, space, offer.commit)
    _verify(space, offer)
    space.files.save_offer(offer)
    if offer.review and _is_the_latest(link, space.feature, offer.review):
        _accept(space, offer, offer.review)
    return offer


def offer_if_reachable(space: Workspace, *, renew: bool = False) -> Offer | None:
    """The gate needs nothing more of a host once it has the request. One command waits for a silent host only once."""
    fleet, twin = space.fleet, space.feature
    if twin.owed or not twin.open or twin.landing:
        return None
    try:
        if not (twin.review and link_to(fleet, twin.host).found_silent()):
            return fetch_offer(space, renew=renew)
    except Unreachable:
        if twin.review is None:
            raise
    space.warn_once(f"{twin.host} cannot be reached, so this goes by the request that was last fetched")
    return None


def _is_the_latest(link: Link, twin: Feature, review: Review) -> bool:
    """Another call may have heard of a newer request while this one was being fetched."""
    seen = link.news.read().features.get(twin.id)
    latest = link.read(seen.row, Feature).review if seen and seen.row else review
    return hosted.offer_id(latest) == hosted.offer_id(review)


def _verify(space: Workspace, offer: Offer) -> None:
    git, twin, review = space.repository.git, space.feature, offer.review
    named = {offer.base, *(review.parents if review else ())}
    if git.tree_of(offer.commit) != offer.tree or not named.issubset(git.parents(offer.commit)):
        raise _disbelieved(space, "what was fetched is not what it names")
    if review and not (
        (review.base, review.tree) == (offer.base, offer.tree) and 0 < len(review.parents) <= 2
    ):
        raise _disbelieved(space, "its request is for another change")
    # A diff hides whatever its base has, so that must be a commit of ours.
    given = git.text("for-each-ref", "--format=%(objectname)", twin.ref("given/")).split()
    ours = filter(None, [twin.base_commit, *given, git.tip(twin.target), *space.upstream_tips(twin.target)])
    if offer.base != twin.base_commit and git.commits(offer.base, without=ours):
        raise _disbelieved(space, f"it is measured from {offer.base[:10]}, which {twin.target} never had")


def _disbelieved(space: Workspace, why: str) -> Problem:
    twin = space.feature
    return CheckFailed(
        f"what {twin.host} offers for {twin.name} is refused: {why}", hint=command("update", twin.name)
    )


def _accept(space: Workspace, offer: Offer, theirs: Review) -> None:
    fleet, git, offered = space.fleet, space.repository.git, hosted.offer_id(theirs)
    if space.feature.review:  # the same one: `take_in` withdraws any other
        return
    review = _as_known_here(space, theirs)
    git.set_ref(space.feature.ref(f"trees/{review.tree}"), review.tree)
    git.set_ref(space.feature.ref(f"requests/{offer.commit}"), offer.commit)
    ahead = space.config.check_ahead and bool(review.passed)

    def accepted(twin: Feature) -> Feature:
        if (
            twin.phase is not Phase.REVIEW
            or not twin.open
            or twin.owed
            or twin.review
            or fleet.is_anothers_turn(twin)
        ):
            return twin
        twin = reviews.entered(hosted.fetched(twin, review, offered), time.time(), space.config.reviewer)
        return phases.want_side_check(twin, SideCheck.AHEAD) if ahead else twin

    space.update(accepted)
    wake_supervisor(fleet)


def _as_known_here(space: Workspace, theirs: Review) -> Review:
    """The commands are ours, as they will run here before it lands. Nothing is waived."""
    twin, checks = space.feature, space.checks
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
        onto=space.repository.git.tip(twin.target) or "",
        checked_at=theirs.checked_at,
        checked_in=theirs.checked_in and printable(f"{theirs.checked_in} on {twin.host}"),
        output=printable(theirs.output),
        objection=printable(theirs.objection),
        flaky=theirs.flaky and _failure_as_known_here(theirs.flaky, twin),
    )


def _failure_as_known_here(theirs: FailedRun, twin: Feature) -> FailedRun:
    where = printable(f"{theirs.where} on {twin.host}")
    return FailedRun(theirs.at, where, tuple(map(printable, theirs.tests)))
