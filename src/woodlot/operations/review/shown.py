"""Finding the request to show to a person, which may still be in its check or still on its host."""

from woodlot.model.errors import WrongState
from woodlot.model.features.groups import joined_review
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.submitted import review_being_checked, reviews_of


def with_fetched_request(fleet: Fleet, feature: Feature) -> Feature:
    """Return the feature's record, having fetched its request if that is so far only on its host."""
    if feature.review:
        return feature
    workspace = Workspace(fleet, feature)
    location_of(workspace).refresh_request()
    return workspace.feature


def shown_review(fleet: Fleet, feature: Feature) -> Review:
    """Return the request that a person is shown: the one being checked, or else the submitted one.

    It has the base and the tree of every repository, as `Trees` takes them.
    """
    review = review_being_checked(fleet, feature)
    if review is None:
        review = joined_review(reviews_of(Workspace(fleet, with_fetched_request(fleet, feature))))
    if not review.tree:
        raise WrongState(f"{feature.name} has not been checked yet", hint=command("review", feature.name))
    return review
