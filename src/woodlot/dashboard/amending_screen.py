"""A reviewer's own changes to a request: drops, edits, and undoing them."""

import asyncio
import subprocess
from collections.abc import Callable, Sequence

from textual import work

from woodlot.dashboard.dialogs import Confirm
from woodlot.dashboard.reading_screen import ReadingScreen
from woodlot.model.features.record import Feature
from woodlot.model.review.comments import Place
from woodlot.model.text import printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.restore_checkpoint import undo_amendment
from woodlot.operations.review import amend
from woodlot.operations.review.parts import part_at
from woodlot.operations.review.request import (
    ReviewRequest,
    frozen_request,
    request_being_checked,
)

_PREVIEW_LINES = 12


class AmendingScreen(ReadingScreen):
    def __init__(self, context: Context, feature: Feature, request: ReviewRequest) -> None:
        super().__init__(context, feature, request)
        self.amendments: list[asyncio.Future[amend.Amended | None]] = []  # which go on if the screen is left
        self._checkpoints: list[int] = []  # from before each of the person's own changes

    async def confirm(self, question: str, diff: Sequence[str] = ()) -> bool:
        yes = await self.app.push_screen_wait(Confirm(question, diff))
        return bool(yes)

    def _cursor_place(self) -> Place | None:
        file, cell = self.diff.file, self.diff.cell
        if file is None:
            self.notify("Move to a file first: } goes to the next")
        return file and Place(file.change.path, range(cell.line.new, cell.line.new + 1) if cell else range(0))

    def action_drop(self) -> None:
        if place := self._cursor_place():
            self._drop(place)

    def action_drop_file(self) -> None:
        if place := self._cursor_place():
            self._drop(Place(place.path))

    @work
    async def _drop(self, place: Place) -> None:
        shown = self.request
        part = await self.attempt(
            lambda fleet, feature: part_at(fleet, feature, shown.base_commit, shown.tree, place)
        )
        if part is None:
            return
        whole = not place.lines or part.change.status not in ("modified", "renamed")
        lines = [
            f"{line.kind} {line.text}" for hunk in part.hunks for line in hunk.lines if line.kind in "+-"
        ]
        preview = lines[:_PREVIEW_LINES] + [f"… and {len(lines) - _PREVIEW_LINES} more"] * (
            len(lines) > _PREVIEW_LINES
        )
        question = f"Drop {'all that it does to' if whole else 'this hunk of'} {place.path}?"
        if await self.confirm(question, preview):
            await self._amend(
                lambda fleet, feature: amend.drop(fleet, feature, [place], request=shown.request)
            )

    @work
    async def action_edit(self) -> None:
        place, shown = self._cursor_place(), self.request.request
        if place and (
            editing := await self.attempt(
                lambda fleet, feature: amend.begin_edit(fleet, feature, place, request=shown)
            )
        ):
            with self.app.suspend():
                code = subprocess.run(editing.editor, cwd=self.feature.worktree).returncode
            await self._amend(lambda fleet, feature: amend.take_edits(fleet, feature, editing, code))

    @work
    async def action_undo(self) -> None:
        if not self._checkpoints:
            self.notify("There is no drop or edit to undo")
            return
        number, shown = self._checkpoints[-1], self.request.request
        if await self._amend(lambda fleet, feature: undo_amendment(fleet, feature, number, shown)):
            del self._checkpoints[-2:]  # that one, and the undo's own

    async def _amend(self, change: Callable[[Fleet, Feature], amend.Amended]) -> bool:
        """The result can be read while its checks run."""
        self.amending, running = True, asyncio.ensure_future(self.attempt(change))
        self.amendments.append(running)
        while not (await asyncio.wait([running], timeout=0.3))[0]:
            early = await self.attempt(request_being_checked)
            if early and early.request != self.request.request:
                await self.load(early)
        if done := running.result():
            self.notify(printable(done.summary), markup=False)
        if done and done.checkpoint:
            self._checkpoints.append(done.checkpoint)
            if latest := await self.attempt(frozen_request):
                await self.load(latest)
        self.amending = not all(amendment.done() for amendment in self.amendments)
        return done is not None
