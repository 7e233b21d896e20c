"""Shows one review after another. A feature lands during the next review, so nobody waits for its checks."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.screen import Screen
from textual.widgets import Static

from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.dashboard.workers import run_operation
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.text import printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.queries.status import next_review, overview
from woodlot.operations.review.request import open_review
from woodlot.operations.review.request_result import ReviewRequest

Outcome = str | WoodlotError  # the summary of what was done, or why it failed


async def review_each(
    app: App[Any], context: Context, first: ReviewScreen, outcomes: list[Outcome], *, then_others: bool = True
) -> None:
    """Show `first` and then each waiting review, until the person leaves one unanswered or none is left.

    Each outcome is added to `outcomes` as it happens. Without `then_others`, only `first` is shown.
    """
    landings = []
    landing_lock = asyncio.Lock()
    reviewed_ids = set()

    def report(summary: str) -> None:
        outcomes.append(summary)
        app.notify(printable(summary), markup=False)

    async def land(feature: Feature, operation: Callable[[Fleet, Feature], Done]) -> None:
        async with landing_lock:
            result = await run_operation(
                app, context, lambda fleet: operation(fleet, fleet.current(feature)), on_error=outcomes.append
            )
            if result:
                report(result.summary)

    screen = first
    while True:
        decision = await app.push_screen_wait(screen)
        amendments = await asyncio.gather(*screen.amendments)
        outcomes += [amendment.summary for amendment in amendments if amendment]
        if decision is None:
            break

        report(decision.summary)
        reviewed_ids.add(screen.feature.id)
        if decision.land:
            operation = open_pull_request if decision.land == "pr" else merge
            landings.append(asyncio.ensure_future(land(screen.feature, operation)))
        if not then_others:
            break

        open_next = partial(_open_next_review, after=screen.feature, besides=reviewed_ids)
        opened = await run_operation(app, context, open_next)
        if opened is None:
            break
        feature, request = opened
        screen = ReviewScreen(context, feature, request)

    await asyncio.gather(*landings)


def _open_next_review(
    fleet: Fleet, after: Feature, besides: set[str]
) -> tuple[Feature, ReviewRequest] | None:
    """Open the next waiting review in the same repository as `after`, skipping the ids in `besides`."""
    features = [view.feature for view in overview(fleet, known={}) if view.feature]
    # A request from another repository, opened unasked, could be approved by mistake.
    in_other_repositories = {feature.id for feature in features if feature.git_dir != after.git_dir}
    feature = next_review(fleet, besides | in_other_repositories)
    return (feature, open_review(fleet, feature)) if feature else None


class ReviewQueue(Screen[list[Outcome]]):
    """The screen behind the reviews when there is no dashboard. Its result is their outcomes."""

    def __init__(self, first: ReviewScreen, *, then_others: bool = True) -> None:
        super().__init__()
        self._first_screen = first
        self._then_others = then_others
        self.outcomes: list[Outcome] = []  # kept here too, because Ctrl-Q exits without a result

    def compose(self) -> ComposeResult:
        yield Static(Text("woodlot is finishing…", "dim"))

    def on_mount(self) -> None:
        self._run_reviews()

    @work
    async def _run_reviews(self) -> None:
        await review_each(
            self.app,
            self._first_screen.context,
            self._first_screen,
            self.outcomes,
            then_others=self._then_others,
        )
        self.dismiss(self.outcomes)
