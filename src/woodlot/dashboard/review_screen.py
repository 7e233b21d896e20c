"""The review screen, on which a person comments on a request, asks about it, and approves it or sends it back."""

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
from woodlot.dashboard.reading_screen import READING_KEYS, Decision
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
from woodlot.operations.review.evidence import measure_deeply
from woodlot.operations.review.request_result import ReviewRequest
from woodlot.operations.review.revise import revise
from woodlot.operations.review.second_opinion import second_opinion
from woodlot.operations.sessions.ask import ask
from woodlot.operations.worktree.dev import dev

T = TypeVar("T")


class ReviewScreen(AmendingScreen):
    """The complete review screen. It approves the request that it shows, whatever the worktree does meanwhile.

    If `reviewer` names an agent, that agent is asked for a second opinion at once.
    """

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(
        "keys comment yes delete drop viewed modify approve land leave",
        f"{READING_KEYS} drop_file edit undo ask opinion deep dev message",
        yes="To agent",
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
        """Whether a key applies to what the cursor is on. The footer shows only the keys that do."""
        comment = self.diff.row.comment
        is_available = {
            "yes": self.finding is not None or (comment is not None and not comment.sent),
            "delete": comment is not None,
            "drop": comment is None and self.diff.file is not None,
            "viewed": comment is None,
            "message": not (self.request.approved or self.request.report),
            "land": not self.request.report,
        }
        return is_available.get(action, True)

    async def _ask_and_save(
        self, draft_key: object, title: str, save: Callable[[Fleet, Feature, str], T], text: str = ""
    ) -> T | None:
        """Ask for a text in a dialog, pass it to the operation `save`, and return that operation's result.

        If the dialog is cancelled or `save` fails, what was typed is offered again for the same `draft_key`.
        """
        dialog = AskText(title, self._drafts.get(draft_key, text))
        typed = await self.app.push_screen_wait(dialog)
        self._drafts[draft_key] = dialog.text
        if typed is None:
            return None

        result = await self.run_operation(lambda fleet, feature: save(fleet, feature, typed))
        if result:
            self._drafts.pop(draft_key, None)  # it may be gone, if the same dialog was sent twice
        return result

    @work
    async def action_comment(self) -> None:
        """Edit the comment at the cursor, or else add a new one there."""
        self.diff.make_room_below()
        comment = self.diff.row.comment
        if comment:
            await self._ask_and_save(
                comment.id,
                f"Edit comment #{comment.id}",
                lambda fleet, feature, text: comments.edit_comment(fleet, feature, comment.id, text),
                comment.text,
            )
        else:
            await self._add_comment()
        await self.refresh_discussion()

    async def _add_comment(self) -> None:
        place, side = self._place_for_comment()
        title = f"Comment on {str(place) or 'the whole change'}"
        tree = self.request.tree
        if side == "old":
            title += " (removed)"
            tree = self.old_side

        await self._ask_and_save(
            (place, side),
            title,
            lambda fleet, feature, text: comments.add_comment(
                fleet, feature, place, text, side=side, tree=tree
            ),
        )

    def _place_for_comment(self) -> tuple[Place, Side]:
        """Return what a new comment is about: the selected lines, or else the file, or else the whole change."""
        file = self.diff.file
        if file is None:
            return Place(""), "new"
        lines = self.diff.selected_lines()
        if not lines:
            return Place(file.change.path), "new"

        new_numbers = [line.new for line in lines if line.kind != "-"]
        if new_numbers:
            return Place(file.change.path, range(new_numbers[0], new_numbers[-1] + 1)), "new"
        old_path = file.change.paths[-1]
        return Place(old_path, range(lines[0].old, lines[-1].old + 1)), "old"

    async def action_yes(self) -> None:
        """Make a comment of the finding at the cursor. On a comment, choose it for sending or hold it back."""
        comment = self.diff.row.comment
        finding = self.finding
        if finding:
            tree = self.request.tree
            if await self.run_operation(
                lambda fleet, feature: comments.comment_on_finding(fleet, feature, finding, tree)
            ):
                self.notify("It is a comment now, which m sends to the agent")
            await self.refresh_discussion()
        elif comment:
            await self.run_operation(
                lambda fleet, feature: comments.choose_comment(
                    fleet, feature, comment.id, chosen=not comment.chosen
                )
            )
            await self.refresh_discussion()

    @work
    async def action_delete(self) -> None:
        """Delete the comment at the cursor, if the person confirms."""
        comment = self.diff.row.comment
        if comment and await self.confirm(f"Delete comment #{comment.id}?"):
            await self.run_operation(
                lambda fleet, feature: comments.delete_comment(fleet, feature, comment.id)
            )
            await self.refresh_discussion()

    @work
    async def action_ask(self) -> None:
        """Ask the agent a question, and show its answer when that arrives."""

        def ask_agent(fleet: Fleet, feature: Feature, text: str) -> Exchange:
            self.asking = True
            self.post_message(DiffView.Moved())  # redraws the status line
            return ask(fleet, feature, text)

        exchange = await self._ask_and_save("ask", f"Ask the agent of {self.feature.name}", ask_agent)
        self.asking = False
        self.on_diff_view_moved()
        if not exchange:
            return

        while not self.is_active:  # another dialog is open
            await asyncio.sleep(0.2)
        self.app.push_screen(Pager(f"You asked: {first_line(exchange.question)}", exchange.answer))

    @work
    async def action_opinion(self) -> None:
        """Ask which agent should give a second opinion, and start it."""
        last_agent = self.discussion.opinion.agent if self.discussion.opinion else ""
        dialog = AskLine(f"Which agent: {', '.join(BUILT_IN)}, or your own?", last_agent)
        agent = await self.app.push_screen_wait(dialog)
        if agent:
            self._get_opinion(agent.strip())

    @work
    async def _get_opinion(self, agent: str) -> None:
        """Have this agent review the change, and show its summary."""
        opinion = await self.run_operation(lambda fleet, feature: second_opinion(fleet, feature, agent))
        if opinion:
            self.notify(printable(f"{opinion.agent}: {opinion.summary}"), markup=False)

    @work
    async def action_deep(self) -> None:
        """Have each hunk undone in turn. The results arrive among the evidence."""
        if await self.run_operation(measure_deeply):
            await self.refresh_discussion()

    @work
    async def action_dev(self) -> None:
        """Start the feature's dev server, or stop it if it is running."""
        server = await self.run_operation(
            lambda fleet, feature: dev(fleet, feature, stop=bool(self.discussion.dev_url))
        )
        if server:
            self.notify(printable(server.summary), markup=False)

    @work
    async def action_message(self) -> None:
        """Let the person reword the commit message. It takes effect with the approval."""
        text = await self.app.push_screen_wait(AskText("Commit message", self.message))
        if text and text.strip():
            self.message = text.strip()
        self.draw()

    @work
    async def action_modify(self) -> None:
        """Ask for feedback, and send the feature back to its agent with that and the unsent comments."""
        comment_count = self.unsent_count
        if comment_count:
            title = f"Send {counted(comment_count, 'comment')} to the agent. Anything more?"
        else:
            title = "What should change?"

        def send_back(fleet: Fleet, feature: Feature, text: str) -> Done | None:
            if not comment_count and not text.strip():
                return None
            if self.amending or self.request.checks_running:
                fleet.warn("It will go back to the agent when the running check ends")
            return revise(fleet, feature, text, shown=self.request.tree)

        result = await self._ask_and_save("modify", title, send_back)
        if result:
            await self._dismiss_when_active(Decision(result.summary))

    def action_land(self) -> None:
        self.action_approve(land=True)

    @work(exclusive=True, group="answer")
    async def action_approve(self, land: bool = False) -> None:
        """Approve the request that is shown, if the person confirms. With `land`, have it landed too."""
        request = self.request
        if not self.loaded:
            return
        if not await self.confirm(self._approval_question(land=land)):
            return

        new_message = "" if self.message == request.message else self.message
        self.approving = True
        try:
            result = await self.run_operation(
                lambda fleet, feature: approve(fleet, feature, request=request.request, message=new_message)
            )
        finally:  # also if a second approval cancels this worker
            self.approving = False

        if result:
            await self._dismiss_when_active(Decision(result.summary, land=request.land if land else ""))

    def _approval_question(self, *, land: bool) -> str:
        """Return the question that confirms an approval, followed by anything that the person may have missed."""
        if not land:
            landing = ""
        elif self.request.land == "pr":
            landing = " and open a pull request"
        else:
            landing = f" and merge it into {self.feature.target}"

        sentences = [f"Approve {self.feature.name}{landing}?"]
        if self.unsent_count:
            sentences.append(f"{counted(self.unsent_count, 'comment')} will not be sent.")
        if not self.whitespace:
            sentences.append("Changes to whitespace are not being shown.")
        return " ".join(sentences)

    async def _dismiss_when_active(self, decision: Decision) -> None:
        """Close the screen with this decision, once no dialog is open above it."""
        while not self.is_active:
            await asyncio.sleep(0.1)
        self.dismiss(decision)

    def action_leave(self) -> None:
        """End the selection, or else leave the file list, or else close the review unanswered."""
        if self.diff.selected_from is not None:
            self.diff.toggle_selection()
        elif self.file_list.has_focus:
            self.action_pane()
        else:
            self.dismiss(None)
