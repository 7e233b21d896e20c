"""The dashboard's screen, with a key for each thing that can be done to the selected feature."""

import asyncio
import subprocess
from collections.abc import Callable
from typing import ClassVar, NamedTuple, TypeVar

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
from woodlot.dashboard.workers import run_operation
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature
from woodlot.model.text import shortened
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, find_work
from woodlot.operations.features.remove import clean
from woodlot.operations.landing.merge import merge
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.landing.update import update
from woodlot.operations.reverting.plan import plan_revert
from woodlot.operations.reverting.revert import revert
from woodlot.operations.review.request import open_review
from woodlot.operations.review.revise import revise
from woodlot.operations.sessions.attach import attachment
from woodlot.operations.sessions.questions import answer
from woodlot.operations.sessions.resume import resume
from woodlot.operations.spawning.attempts import compare, pick_attempt
from woodlot.operations.spawning.queued_or_started import (
    abandon_work,
    advance_work,
    restore_work,
    send_or_append,
)

T = TypeVar("T")


class _Verb(NamedTuple):
    """An action that needs nothing from the person but, at most, a confirmation."""

    question: str  # what to ask first, with {name} for the feature; empty to ask nothing
    run: Callable[[Fleet, str], object]  # takes the feature's name


def _abandon_other_attempts(fleet: Fleet, name: str) -> None:
    for other in pick_attempt(fleet, find_work(fleet, name)):
        abandon_work(fleet, other)


_VERBS = {
    "advance": _Verb("", lambda fleet, name: advance_work(fleet, find_work(fleet, name))),
    "resume": _Verb("", lambda fleet, name: resume(fleet, find(fleet, name))),
    "merge": _Verb("Merge {name}?", lambda fleet, name: merge(fleet, find(fleet, name))),
    "pr": _Verb(
        "Push {name} and open a pull request?",
        lambda fleet, name: open_pull_request(fleet, find(fleet, name)),
    ),
    "merge-anyway": _Verb(
        "Merge {name}, even if its check fails or is flaky?",
        lambda fleet, name: merge(fleet, find(fleet, name), anyway=True),
    ),
    "pr-anyway": _Verb(
        "Push {name}, even if its check fails or is flaky?",
        lambda fleet, name: open_pull_request(fleet, find(fleet, name), anyway=True),
    ),
    "abandon": _Verb(
        "Abandon {name}? It can be restored for 14 days.",
        lambda fleet, name: abandon_work(fleet, find_work(fleet, name)),
    ),
    "pick": _Verb(
        "Keep {name}, and abandon the other attempts?",
        _abandon_other_attempts,
    ),
    "update": _Verb("Bring the target into {name}?", lambda fleet, name: update(fleet, find(fleet, name))),
    "clean": _Verb("", lambda fleet, name: clean(fleet, find(fleet, name))),
    "revise": _Verb("Open {name} for more work?", lambda fleet, name: revise(fleet, find(fleet, name))),
    "restore": _Verb("", restore_work),
}
# The other verbs that a feature may or may not offer. Each has an action method of its own.
_INTERACTIVE_VERBS = ("answer", "attach", "send", "review", "compare", "revert")
# A key's action -> the verb that a feature must offer for it, where their names differ.
_VERB_OF_ACTION = {"open": "answer", "land": "merge", "modify": "revise", "undo": "restore"}
_EXTRA_KEY_HELP = keys.SCROLLING_KEYS | {"1 to 6": "Choose the detail's tab"}


class FleetScreen(BoardScreen):
    """The dashboard: the live table of features, and the actions on the selected one."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(
            "keys open review land anyway verb:update verb:advance verb:resume verb:clean verb:undo compare attach send"
            " spawn leave",
            "verb:pick verb:pr verb:modify verb:abandon revert news search everything pane log",
            open="Answer",
            undo="Restore",
            leave="Quit",
        ),
        *(Binding(str(number), f"tab('{title}')", show=False) for number, title in enumerate(TABS, start=1)),
    ]

    def on_data_table_row_selected(self) -> None:
        """Do what the chosen feature most needs: answer it, review it or attach to it."""
        if "answer" in self.available_actions:
            self.action_open()
        elif "review" in self.available_actions:
            self.action_review()
        elif "attach" in self.available_actions:
            self.action_attach()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Whether a key applies to the selected feature. The footer shows only the keys that do."""
        if action == "anyway":
            return any(verb.endswith("-anyway") for verb in self.available_actions)

        name = str(parameters[0]) if action == "verb" else action
        verb = _VERB_OF_ACTION.get(name, name)
        if verb in _VERBS or verb in _INTERACTIVE_VERBS:
            return verb in self.available_actions
        return True

    def action_keys(self) -> None:
        self.app.push_screen(KeyList(keys.listing(self.BINDINGS, _EXTRA_KEY_HELP)))

    def action_land(self) -> None:
        """Merge the selected feature or open its pull request, whichever it is set to land by."""
        row = self.table.selected
        verb = landing_verb(row.feature) if row and row.feature else "merge"
        self.action_verb(verb)

    def action_anyway(self) -> None:
        """Land the selected feature even if its check fails or is flaky."""
        self.action_verb("pr-anyway" if "pr-anyway" in self.available_actions else "merge-anyway")

    @work
    async def action_open(self) -> None:
        """Show the question that the selected feature's agent is asking, and send the person's answer."""
        row = self.table.selected
        if row is None or row.question is None:
            return
        question = row.question

        if not question.answerable:
            summary = f"{row.address}: {question.title}: {shortened(question.text, 500)}"
            dialog = Confirm(f"{summary}\n\nOnly its own terminal can take the answer. Attach?")
            if await self.app.push_screen_wait(dialog):
                self.action_attach()
            return

        def is_open() -> bool:
            return any(live.view.question == question for live in self.rows)

        choice = await self.app.push_screen_wait(QuestionDialog(row.address, question, is_open))
        if choice:
            await run_operation(
                self.app,
                self.context,
                lambda fleet: answer(
                    fleet, find(fleet, row.address), question.id, choice.options, choice.message
                ),
            )
            await self.show_rows()

    @work
    async def action_verb(self, name: str) -> None:
        """Run one of `_VERBS` on the selected feature, after asking its question if it has one."""
        verb_name = name if name in _VERBS else _VERB_OF_ACTION[name]
        verb = _VERBS[verb_name]
        row = self.table.selected
        if row is None:
            return

        if verb.question:
            confirmed = await self.app.push_screen_wait(Confirm(verb.question.format(name=row.address)))
            if not confirmed:
                return
        await run_operation(self.app, self.context, lambda fleet: verb.run(fleet, row.address))
        if verb_name == "abandon":
            self.everything = True  # so that the feature stays visible, and can be restored

    @work
    async def action_send(self) -> None:
        """Ask for a message, and send it to the selected feature's agent."""
        row = self.table.selected
        if row is None:
            return
        text = await self.app.push_screen_wait(AskLine(f"Message for {row.address}"))
        if text:
            await run_operation(
                self.app,
                self.context,
                lambda fleet: send_or_append(fleet, find_work(fleet, row.address), text, wait=False),
            )

    @work
    async def action_compare(self) -> None:
        """Show all attempts at the selected feature's task side by side."""
        row = self.table.selected
        if row is None:
            return
        attempts = await run_operation(self.app, self.context, lambda fleet: compare(fleet, row.address))
        if attempts:
            self.app.push_screen(
                Pager(f"Attempts at {row.stored_text('attemptOf')}", comparison_table(attempts))
            )

    @work
    async def action_revert(self) -> None:
        """Show what reverting the selected feature would undo, ask why, and revert it."""
        plan = await self._run_on_selected(plan_revert)
        if plan is None or not await self.app.push_screen_wait(Confirm(plan.preview.question)):
            return
        reason = await self.app.push_screen_wait(AskLine("Why? Its agent is told"))
        if reason:
            await run_operation(
                self.app, self.context, lambda fleet: revert(fleet, plan.feature, reason, shown=plan.tree)
            )

    async def _run_on_selected(self, operation: Callable[[Fleet, Feature], T]) -> T | None:
        """Run an operation on the selected feature. Return None if it fails or nothing is selected."""
        row = self.table.selected
        if row is None:
            return None
        return await run_operation(
            self.app, self.context, lambda fleet: operation(fleet, find(fleet, row.address))
        )

    @work
    async def action_review(self) -> None:
        """Open the selected feature's review, and after it the others that are waiting."""
        opened = await self._run_on_selected(lambda fleet, feature: (feature, open_review(fleet, feature)))
        if opened:
            feature, request = opened
            screen = ReviewScreen(self.context, feature, request)
            self.app.run_worker(review_each(self.app, self.context, screen, outcomes=[]))

    @work
    async def action_attach(self) -> None:
        """Open the terminal of the selected feature's agent."""
        program = await self._run_on_selected(attachment)
        if program and program.takes_terminal:
            with self.app.suspend():
                subprocess.run(program.args, env=program.env)
        elif program:
            await asyncio.to_thread(subprocess.run, program.args, env=program.env, capture_output=True)

    @work
    async def action_spawn(self) -> None:
        await ask_and_spawn(self.app, self.context, self.table.selected)
