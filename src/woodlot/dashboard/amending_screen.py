"""The part of the review screen with which a reviewer drops or edits parts of a request, and undoes that."""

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
from woodlot.operations.review.parts import preview_drop
from woodlot.operations.review.request import frozen_request, request_being_checked
from woodlot.operations.review.request_result import ReviewRequest

_PREVIEW_LINES = 12


class AmendingScreen(ReadingScreen):
    """A reading screen on which the reviewer can also change the request."""

    def __init__(self, context: Context, feature: Feature, request: ReviewRequest) -> None:
        super().__init__(context, feature, request)
        self.amendments: list[asyncio.Future[amend.Amended | None]] = []  # these outlive the screen
        self._checkpoints: list[int] = []  # one from before each drop or edit, for undo

    async def confirm(self, question: str, diff: Sequence[str] = ()) -> bool:
        """Ask a yes-or-no question in a dialog, with these lines of a diff below it."""
        answer = await self.app.push_screen_wait(Confirm(question, diff))
        return bool(answer)

    def _cursor_place(self) -> Place | None:
        """Return the file and line at the cursor. Outside any file, tell the person and return None."""
        file = self.diff.file
        if file is None:
            self.notify("Move to a file first: } goes to the next")
            return None

        cell = self.diff.cell
        if cell is None:
            return Place(file.change.path, range(0))
        return Place(file.change.path, range(cell.line.new, cell.line.new + 1))

    def action_drop(self) -> None:
        place = self._cursor_place()
        if place:
            self._drop(place)

    def action_drop_file(self) -> None:
        place = self._cursor_place()
        if place:
            self._drop(Place(place.path))

    @work
    async def _drop(self, place: Place) -> None:
        """Preview the hunk or file at `place`, and drop it from the request if the person confirms."""
        shown = self.request
        # A hunk means the lines that are on the screen, and a file always means its whole change.
        since_tree = shown.since_tree if self.only_new and place.lines and not self.feature.host else None
        old_side = since_tree or shown.base_commit
        part = await self.run_operation(
            lambda fleet, feature: preview_drop(fleet, feature, old_side, shown.tree, place)
        )
        if part is None:
            return

        lines = [
            f"{line.kind} {line.text}" for hunk in part.hunks for line in hunk.lines if line.kind in "+-"
        ]
        preview = lines[:_PREVIEW_LINES]
        if len(lines) > _PREVIEW_LINES:
            preview.append(f"… and {len(lines) - _PREVIEW_LINES} more")

        is_whole_file = not place.lines or part.change.status not in ("modified", "renamed")
        extent = "all that it does to" if is_whole_file else "this hunk of"
        if await self.confirm(f"Drop {extent} {place.path}?", preview):
            await self._amend(
                lambda fleet, feature: amend.drop(
                    fleet, feature, [place], request=shown.request, since_review=bool(since_tree)
                )
            )

    @work
    async def action_edit(self) -> None:
        """Open the person's editor at the cursor, and take what they save into the request."""
        place = self._cursor_place()
        if not place:
            return

        request_id = self.request.request
        editing = await self.run_operation(
            lambda fleet, feature: amend.begin_edit(fleet, feature, place, request=request_id)
        )
        if not editing:
            return

        with self.app.suspend():
            exit_code = subprocess.run(editing.editor, cwd=self.feature.worktree).returncode
        await self._amend(lambda fleet, feature: amend.finish_edit(fleet, feature, editing, exit_code))

    @work
    async def action_undo(self) -> None:
        """Undo the last drop or edit that was made on this screen."""
        if not self._checkpoints:
            self.notify("There is no drop or edit to undo")
            return

        checkpoint = self._checkpoints[-1]
        request_id = self.request.request
        if await self._amend(lambda fleet, feature: undo_amendment(fleet, feature, checkpoint, request_id)):
            del self._checkpoints[-2:]  # the checkpoint that was restored, and the one that the undo saved

    async def _amend(self, change: Callable[[Fleet, Feature], amend.Amended]) -> bool:
        """Run an operation that changes the request, and show the new request. Return whether it succeeded."""
        self.amending = True
        amendment = asyncio.ensure_future(self.run_operation(change))
        self.amendments.append(amendment)
        await self._show_request_while_checked(amendment)

        result = amendment.result()
        if result:
            self.notify(printable(result.summary), markup=False)
        if result and result.checkpoint:
            self._checkpoints.append(result.checkpoint)
            latest = await self.run_operation(frozen_request)
            if latest:
                await self.load(latest)

        self.amending = not all(future.done() for future in self.amendments)
        return result is not None

    async def _show_request_while_checked(self, amendment: asyncio.Future[amend.Amended | None]) -> None:
        """Wait for the amendment. Meanwhile show the request that it makes, which can be read during its checks."""
        while True:
            finished, _ = await asyncio.wait([amendment], timeout=0.3)
            if finished:
                return
            new_request = await self.run_operation(request_being_checked)
            if new_request and new_request.request != self.request.request:
                await self.load(new_request)
