"""The review screen that Alt-r opens in a tmux popup over an agent's pane."""

from woodlot.dashboard.app import Woodlot
from woodlot.dashboard.review_queue import ReviewQueue
from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.text import printable
from woodlot.operations.core.context import Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.review.request import open_review


def show_review_popup(fleet: Fleet, feature: Feature) -> None:
    """Run the review screen for one feature. If anything fails, show the error until Enter is pressed."""
    context = fleet.context._replace(origin=Origin.SHELL, via="tmux")  # a person pressed the key
    try:
        request = open_review(Fleet(context, fleet.report), feature)
        screen = ReviewScreen(context, feature, request)
        outcomes = Woodlot(ReviewQueue(screen, then_others=False)).run()
        for outcome in outcomes or ():
            if isinstance(outcome, WoodlotError):
                raise outcome
    except WoodlotError as error:
        # Without a pause the popup would vanish unread.
        input(printable(f"{error.report()}\n{error.hint}\n\nPress Enter to close."))
