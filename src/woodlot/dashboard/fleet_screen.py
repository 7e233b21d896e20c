"""The dashboard: a key for each thing that can be done to the chosen feature."""

import asyncio
import subprocess
from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual import work
from textual.binding import Binding, BindingType

from woodlot.dashboard import keys
from woodlot.dashboard.board_screen import BoardScreen
from woodlot.dashboard.comparison import comparison_table
from woodlot.dashboard.detail import TABS
from woodlot.dashboard.dialogs import AskLine, Confirm, KeyList, Pager
from woodlot.dashboard.question_dialog import QuestionDialog
from woodlot.dashboard.review_queue import review_each
from woodlot.dashboard.review_screen import ReviewScreen
from woodlot.dashboard.spawn_form import ask_and_spawn
from woodlot.dashboard.workers import attempt
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature
from woodlot.model.text import shortened
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, find_work
from woodlot.operations.features.remove import clean
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.landing.update import update
from woodlot.operations.review.request import open_review
from woodlot.operations.review.revise import revise
from woodlot.operations.sessions.attach import attachment
from woodlot.operations.sessions.questions import answer
from woodlot.operations.sessions.resume import resume
from woodlot.operations.spawning.attempts import compare, rivals_of
from woodlot.operations.spawning.queued_or_started import abandon_work, advance_work, restore_work, tell

T = TypeVar("T")

# Verb -> the question to ask first, if any, and the operation.
_VERBS: dict[str, tuple[str, Callable[[Fleet, str], object]]] = {
    "advance": ("", lambda fleet, name: advance_work(fleet, find_work(fleet, name))),
    "resume": ("", lambda fleet, name: resume(fleet, find(fleet, name))),
    "merge": ("Merge {name}?", lambda fleet, name: merge(fleet, find(fleet, name))),
    "pr": (
        "Push {name} and open a pull request?",
        lambda fleet, name: open_pull_request(fleet, find(fleet, name)),
    ),
    "merge-anyway": (
        "Merge {name}, even if its check fails or is flaky?",
        lambda fleet, name: merge(fleet, find(fleet, name), anyway=True),
    ),
    "pr-anyway": (
        "Push {name}, even if its check fails or is flaky?",
        lambda fleet, name: open_pull_request(fleet, find(fleet, name), anyway=True),
    ),
    "abandon": (
        "Abandon {name}? It can be restored for 14 days.",
        lambda fleet, name: abandon_work(fleet, find_work(fleet, name)),
    ),
    "pick": (
        "Keep {name}, and abandon the other attempts?",
        lambda fleet, name: [
            abandon_work(fleet, rival) for rival in rivals_of(fleet, find_work(fleet, name))
        ],
    ),
    "update": ("Bring the target into {name}?", lambda fleet, name: update(fleet, find(fleet, name))),
    "clean": ("", lambda fleet, name: clean(fleet, find(fleet, name))),
    "revise": ("Open {name} for more work?", lambda fleet, name: revise(fleet, find(fleet, name))),
    "restore": ("", restore_work),
}
# Action -> the verb that a feature must offer for it, where their names differ.
_NEEDS = {"open": "answer", "land": "merge", "modify": "revise", "undo": "restore"}
_MORE_KEYS = {**dict(list(keys.MOVES.items())[:3]), "1 to 6": "Choose the detail's tab"}


class FleetScreen(BoardScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(
            "keys open review land anyway verb:update verb:advance verb:resume verb:clean verb:undo compare attach send"
            " spawn leave",
            "verb:pick verb:pr verb:modify verb:abandon search everything pane log",
            open="Answer",
            undo="Restore",
            leave="Quit",
        ),
        *(Binding(str(number), f"tab('{title}')", show=False) for number, title in enumerate(TABS, start=1)),
    ]

    def on_data_table_row_selected(self) -> None:
        if "answer" in self.offered:
            self.action_open()
        elif "review" in self.offered:
            self.action_review()
        elif "attach" in self.offered:
            self.action_attach()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The footer shows only the keys that make sense for the chosen feature."""
        if action == "anyway":
            return any(verb.endswith("-anyway") for verb in self.offered)
        name = str(parameters[0]) if action == "verb" else action
        verb = _NEEDS.get(name, name)
        return verb in self.offered or verb not in (*_VERBS, "answer", "attach", "send", "review", "compare")

    def action_keys(self) -> None:
        self.app.push_screen(KeyList(keys.listing(self.BINDINGS, _MORE_KEYS)))

    def action_land(self) -> None:
        row = self.table.selected
        self.action_verb(landing_verb(row.feature) if row and row.feature else "merge")

    def action_anyway(self) -> None:
        self.action_verb("pr-anyway" if "pr-anyway" in self.offered else "merge-anyway")

    @work
    async def action_open(self) -> None:
        row = self.table.selected
        if row is None or (question := row.question) is None:
            return
        if not question.answerable:
            asks = f"{row.address}: {question.title}: {shortened(question.text, 500)}"
            if await self.app.push_screen_wait(
                Confirm(f"{asks}\n\nOnly its own terminal can take the answer. Attach?")
            ):
                self.action_attach()
            return

        def is_open() -> bool:
            return any(live.view.question == question for live in self.rows)

        if choice := await self.app.push_screen_wait(QuestionDialog(row.address, question, is_open)):
            await attempt(
                self.app,
                self.context,
                lambda fleet: answer(fleet, find(fleet, row.address), question.id, *choice),
            )
            await self.show_rows()

    @work
    async def action_verb(self, name: str) -> None:
        verb = name if name in _VERBS else _NEEDS[name]
        (question, operation), row = _VERBS[verb], self.table.selected
        if row and (
            not question or await self.app.push_screen_wait(Confirm(question.format(name=row.address)))
        ):
            await attempt(self.app, self.context, lambda fleet: operation(fleet, row.address))
            self.everything |= verb == "abandon"  # it stays in sight, to be restored

    @work
    async def action_send(self) -> None:
        row = self.table.selected
        if row and (text := await self.app.push_screen_wait(AskLine(f"Message for {row.address}"))):
            await attempt(
                self.app,
                self.context,
                lambda fleet: tell(fleet, find_work(fleet, row.address), text, wait=False),
            )

    @work
    async def action_compare(self) -> None:
        row = self.table.selected
        if row and (
            found := await attempt(self.app, self.context, lambda fleet: compare(fleet, row.address))
        ):
            self.app.push_screen(Pager(f"Attempts at {row.shared('attemptOf')}", comparison_table(found)))

    async def _on_selected(self, operation: Callable[[Fleet, Feature], T]) -> T | None:
        row = self.table.selected
        if row is None:
            return None
        return await attempt(self.app, self.context, lambda fleet: operation(fleet, find(fleet, row.address)))

    @work
    async def action_review(self) -> None:
        opened = await self._on_selected(lambda fleet, feature: (feature, open_review(fleet, feature)))
        if opened:
            self.app.run_worker(review_each(self.app, self.context, ReviewScreen(self.context, *opened), []))

    @work
    async def action_attach(self) -> None:
        way = await self._on_selected(attachment)
        if way and way.takes_terminal:
            with self.app.suspend():
                subprocess.run(way.args, env=way.env)
        elif way:
            await asyncio.to_thread(subprocess.run, way.args, env=way.env, capture_output=True)

    @work
    async def action_spawn(self) -> None:
        await ask_and_spawn(self.app, self.context, self.table.selected)
