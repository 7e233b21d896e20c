"""A person's answers to a request: comments, questions, and the verdict."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual import on, work
from textual.binding import BindingType
from textual.events import Mount

from woodlot.dashboard import keys
from woodlot.dashboard.amending_screen import AmendingScreen
from woodlot.dashboard.dialogs import AskLine, AskText, Pager
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.reading_screen import READING_KEYS, Verdict
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Exchange
from woodlot.model.results import Done
from woodlot.model.review.comments import Place, Side
from woodlot.model.sessions.known_clients import BUILT_IN
from woodlot.model.text import counted, first_line, printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.review import comments
from woodlot.operations.review.approve import approve
from woodlot.operations.review.request import (
    ReviewRequest,
)
from woodlot.operations.review.revise import revise
from woodlot.operations.review.second_opinion import second_opinion
from woodlot.operations.sessions.ask import ask
from woodlot.operations.worktree.dev import dev

T = TypeVar("T")


class ReviewScreen(AmendingScreen):
    """Whatever the worktree does meanwhile, the request shown is the one approved."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(
        "keys comment yes delete drop viewed modify approve land leave",
        f"{READING_KEYS} drop_file edit undo ask opinion dev message",
        yes="Choose",
    )

    def __init__(
        self, context: Context, feature: Feature, request: ReviewRequest, reviewer: str = ""
    ) -> None:
        super().__init__(context, feature, request)
        self._reviewer = reviewer
        self._drafts: dict[object, str] = {}  # what was typed and not saved

    @on(Mount)
    def _start_reviewer(self) -> None:
        if self._reviewer:
            self._get_opinion(self._reviewer)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        comment = self.diff.row.comment
        sensible = {
            "yes": comment is not None and not comment.sent,
            "delete": comment is not None,
            "drop": comment is None and self.diff.file is not None,
            "viewed": comment is None,
            "message": not self.request.approved,
        }
        return sensible.get(action, True)

    async def _write(
        self, about: object, title: str, save: Callable[[Fleet, Feature, str], T], text: str = ""
    ) -> T | None:
        """What was typed comes back next time, if it was cancelled or refused."""
        dialog = AskText(title, self._drafts.get(about, text))
        typed = await self.app.push_screen_wait(dialog)
        self._drafts[about] = dialog.text
        done = (
            None if typed is None else await self.attempt(lambda fleet, feature: save(fleet, feature, typed))
        )
        if done:
            self._drafts.pop(about, None)  # the same dialog may have been sent twice
        return done

    @work
    async def action_comment(self) -> None:
        self.diff.make_room_below()
        if comment := self.diff.row.comment:
            await self._write(
                comment.id,
                f"Edit comment #{comment.id}",
                lambda fleet, feature, text: comments.edit_comment(fleet, feature, comment.id, text),
                comment.text,
            )
        else:
            place, side = self._commented_place()
            tree = self.old if side == "old" else self.request.tree
            await self._write(
                (place, side),
                f"Comment on {str(place) or 'the whole change'}" + " (removed)" * (side == "old"),
                lambda fleet, feature, text: comments.add_comment(
                    fleet, feature, place, text, side=side, tree=tree
                ),
            )
        await self.renew_talk()

    def _commented_place(self) -> tuple[Place, Side]:
        file, lines = self.diff.file, self.diff.chosen_lines()
        if file is None or not lines:
            return Place(file.change.path if file else ""), "new"
        if kept := [line.new for line in lines if line.kind != "-"]:
            return Place(file.change.path, range(kept[0], kept[-1] + 1)), "new"
        return Place(file.change.paths[-1], range(lines[0].old, lines[-1].old + 1)), "old"

    async def action_yes(self) -> None:
        if comment := self.diff.row.comment:
            await self.attempt(
                lambda fleet, feature: comments.choose_comment(
                    fleet, feature, comment.id, chosen=not comment.chosen
                )
            )
            await self.renew_talk()

    @work
    async def action_delete(self) -> None:
        comment = self.diff.row.comment
        if comment and await self.confirm(f"Delete comment #{comment.id}?"):
            await self.attempt(lambda fleet, feature: comments.delete_comment(fleet, feature, comment.id))
            await self.renew_talk()

    @work
    async def action_ask(self) -> None:
        def put(fleet: Fleet, feature: Feature, text: str) -> Exchange:
            self.asking = True
            self.post_message(DiffView.Moved())  # which draws the status line
            return ask(fleet, feature, text)

        exchange = await self._write("ask", f"Ask the agent of {self.feature.name}", put)
        self.asking = False
        self.on_diff_view_moved()
        while exchange and not self.is_active:
            await asyncio.sleep(0.2)
        if exchange:
            self.app.push_screen(Pager(f"You asked: {first_line(exchange.question)}", exchange.answer))

    @work
    async def action_opinion(self) -> None:
        usual = self.talk.opinion.agent if self.talk.opinion else ""
        if agent := await self.app.push_screen_wait(
            AskLine(f"Which agent: {', '.join(BUILT_IN)}, or your own?", usual)
        ):
            self._get_opinion(agent.strip())

    @work
    async def _get_opinion(self, agent: str) -> None:
        if opinion := await self.attempt(lambda fleet, feature: second_opinion(fleet, feature, agent)):
            self.notify(printable(f"{opinion.agent}: {opinion.summary}"), markup=False)

    @work
    async def action_dev(self) -> None:
        if server := await self.attempt(
            lambda fleet, feature: dev(fleet, feature, stop=bool(self.talk.dev_url))
        ):
            self.notify(printable(server.summary), markup=False)

    @work
    async def action_message(self) -> None:
        text = await self.app.push_screen_wait(AskText("Commit message", self.message))
        self.message = (text or "").strip() or self.message
        self.draw()

    @work
    async def action_modify(self) -> None:
        due = self.unsent
        title = (
            f"Send {counted(due, 'comment')} to the agent. Anything more?" if due else "What should change?"
        )

        def send(fleet: Fleet, feature: Feature, text: str) -> Done | None:
            if not (due or text.strip()):
                return None
            if self.amending or self.request.checks_running:
                fleet.warn("It will go back to the agent when the running check ends")
            return revise(fleet, feature, text, shown=self.request.tree)

        if sent := await self._write("modify", title, send):
            await self._close(Verdict(sent.summary))

    def action_land(self) -> None:
        self.action_approve(land=True)

    @work(exclusive=True, group="answer")
    async def action_approve(self, land: bool = False) -> None:
        request = self.request
        how = (
            " and open a pull request"
            if request.land == "pr"
            else f" and merge it into {self.feature.target}"
        )
        due = self.unsent
        cautions = [f"{counted(due, 'comment')} will not be sent."] * bool(due)
        cautions += ["Changes to whitespace are not being shown."] * (not self.whitespace)
        question = " ".join([f"Approve {self.feature.name}{how * land}?", *cautions])
        if not (self.loaded and await self.confirm(question)):
            return
        message = "" if self.message == request.message else self.message
        self.approving = True
        try:
            done = await self.attempt(
                lambda fleet, feature: approve(fleet, feature, request=request.request, message=message)
            )
        finally:  # a second answer cancels this one
            self.approving = False
        if done:
            await self._close(Verdict(done.summary, request.land * land))

    async def _close(self, verdict: Verdict) -> None:
        while not self.is_active:
            await asyncio.sleep(0.1)
        self.dismiss(verdict)

    def action_leave(self) -> None:
        if self.diff.selected_from is not None:
            self.diff.toggle_selection()
        elif self.file_list.has_focus:
            self.action_pane()
        else:
            self.dismiss(None)
