"""The review that Alt-r opens over an agent."""

from woodlot.dashboard.app import Woodlot
from woodlot.dashboard.review_queue import ReviewQueue
from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.text import printable
from woodlot.operations.core.context import Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.review.request import open_review


def review(fleet: Fleet, feature: Feature) -> None:
    context = fleet.context._replace(origin=Origin.SHELL, via="tmux")  # a person pressed the key
    try:
        first = ReviewScreen(context, feature, open_review(Fleet(context, fleet.report), feature))
        for outcome in Woodlot(ReviewQueue(first, then_others=False)).run() or ():
            if isinstance(outcome, WoodlotError):
                raise outcome
    except WoodlotError as problem:
        # Without a pause the popup would vanish unread.
        input(printable(f"{problem.report()}\n{problem.hint}\n\nPress Enter to close."))
