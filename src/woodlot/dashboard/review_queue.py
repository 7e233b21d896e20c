"""One review after another. A feature lands behind the next one, so that nobody waits for its checks."""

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
from woodlot.dashboard.workers import attempt
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.text import printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.queries.status import next_review, overview
from woodlot.operations.review.request import ReviewRequest, open_review

Outcome = str | WoodlotError


async def review_each(
    app: App[Any], context: Context, first: ReviewScreen, outcomes: list[Outcome], *, then_others: bool = True
) -> None:
    """Until the person leaves one unanswered, or none is waiting. What is done is added to `outcomes` at once."""
    landings, one_at_a_time, shown = [], asyncio.Lock(), set()

    def report(summary: str) -> None:
        outcomes.append(summary)
        app.notify(printable(summary), markup=False)

    async def land(feature: Feature, how: Callable[[Fleet, Feature], Done]) -> None:
        async with one_at_a_time:
            if done := await attempt(
                app, context, lambda fleet: how(fleet, fleet.current(feature)), outcomes.append
            ):
                report(done.summary)

    screen: ReviewScreen | None = first
    while screen:
        verdict = await app.push_screen_wait(screen)
        outcomes += [done.summary for done in await asyncio.gather(*screen.amendments) if done]
        if verdict is None:
            break
        report(verdict.summary)
        shown.add(screen.feature.id)
        if verdict.land:
            how = open_pull_request if verdict.land == "pr" else merge
            landings.append(asyncio.ensure_future(land(screen.feature, how)))
        look_for_next = partial(_next, after=screen.feature, besides=shown)
        found = await attempt(app, context, look_for_next) if then_others else None
        screen = ReviewScreen(context, *found) if found else None
    await asyncio.gather(*landings)


def _next(fleet: Fleet, after: Feature, besides: set[str]) -> tuple[Feature, ReviewRequest] | None:
    """The next request of the same repository. One of another, opened unasked, could be approved by mistake."""
    features = [view.feature for view in overview(fleet, known={}) if view.feature]
    elsewhere = {feature.id for feature in features if feature.git_dir != after.git_dir}
    feature = next_review(fleet, besides | elsewhere)
    return (feature, open_review(fleet, feature)) if feature else None


class ReviewQueue(Screen[list[Outcome]]):
    """What lies behind the reviews when there is no dashboard."""

    def __init__(self, first: ReviewScreen, *, then_others: bool = True) -> None:
        super().__init__()
        self._first, self._then_others = first, then_others
        self.outcomes: list[Outcome] = []  # also there after Ctrl-Q, which gives no result

    def compose(self) -> ComposeResult:
        yield Static(Text("woodlot is finishing…", "dim"))

    def on_mount(self) -> None:
        self._go_through()

    @work
    async def _go_through(self) -> None:
        await review_each(
            self.app, self._first.context, self._first, self.outcomes, then_others=self._then_others
        )
        self.dismiss(self.outcomes)
