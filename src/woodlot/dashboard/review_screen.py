"""The review request, its diff, and the person's answer."""

import asyncio
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static

from woodlot.dashboard.dialogs import AskLine, AskText, Confirm
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.work import attempt
from woodlot.model.feature import Feature
from woodlot.model.patch import as_feedback
from woodlot.model.text import age, counted, first_line, listed, printable, shortened
from woodlot.operations.core.context import Context
from woodlot.operations.landing.approve_and_land import approve_and_land
from woodlot.operations.queries.diff import diff_lines
from woodlot.operations.review.approve import approve
from woodlot.operations.review.request import ReviewRequest, open_review
from woodlot.operations.review.revise import revise
from woodlot.system import clock
from woodlot.system.diffs import FileChange

_CHECK_STYLES = {True: "green", False: "bold red", None: "yellow"}


class ReviewScreen(Screen[str | None]):
    """Its result says what was done. Whatever the worktree does meanwhile, the request shown is the one approved."""

    AUTO_FOCUS = "DiffView"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve(False)", "Approve"),
        Binding("l", "approve(True)", "Land"),
        Binding("c", "comment", "Comment"),
        Binding("m", "modify", "Modify"),
        Binding("e", "edit_message", "Message"),
        Binding("s", "since", "Since last"),
        Binding("q,escape", "leave", "Back"),
    ]

    def __init__(self, context: Context, feature: Feature, request: ReviewRequest) -> None:
        super().__init__()
        self.context, self.feature, self.request = context, feature, request
        self.message = request.message
        self.only_new = bool(request.since_last_review) and request.last_review_answered
        self.diff = DiffView()

    @property
    def files(self) -> list[FileChange]:
        return self.request.since_last_review if self.only_new else self.request.files

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(id="request"), id="request-box")
        yield Horizontal(OptionList(id="files"), self.diff)
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._load()
        if self.request.checks_running:
            self._await_checks()

    @work(group="checks")
    async def _await_checks(self) -> None:
        """The same request is then shown with its result. Another is never swapped in under the reader."""
        latest: ReviewRequest | None = self.request
        while latest and latest.checks_running:
            await asyncio.sleep(1)
            latest = await attempt(self.app, self.context, lambda fleet: open_review(fleet, self.feature))
        if latest and latest.request == self.request.request:
            self.request = latest
            self.query_one("#request", Static).update(self._summary())
        elif latest:
            self.notify("The check changed the request; open the review again", severity="warning")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"since": bool(self.request.since_last_review), "edit_message": not self.request.approved}.get(
            action, True
        )

    @work(exclusive=True, group="diff")
    async def _load(self) -> None:
        request = self.request
        self.query_one("#request", Static).update(self._summary())
        self.query_one(OptionList).set_options(map(_file_row, self.files))
        old = (self.only_new and request.last_reviewed_tree) or request.base_commit
        self.diff.show(
            await attempt(
                self.app, self.context, lambda fleet: diff_lines(fleet, self.feature, old, request.tree)
            )
            or []
        )

    def _summary(self) -> Text:
        request = self.request
        added, deleted = (sum(getattr(file, side) for file in request.files) for side in ("added", "deleted"))
        notes = list(request.notes)
        if request.commits:
            notes.append(f"Already committed: {listed((commit.subject for commit in request.commits), 50)}")
        if request.incoming:
            notes.append(
                f"Upstream commits that land with it: {listed((commit.subject for commit in request.incoming), 50)}"
            )
        if request.history_only:
            notes.append(f"Only in those commits: {listed(request.history_only, 50)}")
        failures = {
            "Failing now": request.checks_output,
            "Failing before the work began": request.baseline_failure,
        }
        notes += [f"{when}:\n{output}" for when, output in failures.items() if output]
        got = (
            request.checks_at
            and f", {age(clock.seconds_since(request.checks_at))} ago in {request.checks_where}"
        )
        return Text.assemble(
            (printable(request.address), "bold"),
            (
                printable(
                    f"  {request.branch} \N{RIGHTWARDS ARROW} {request.base_branch}  tree {request.tree[:10]}\n"
                ),
                "dim",
            ),
            f"{counted(len(request.files), 'file')}  ",
            *((f"+{added} ", "green"), (f"-{deleted}", "red"), "  Checks: "),
            (printable(request.checks_summary), _CHECK_STYLES[request.checks_passed]),
            (
                printable(
                    f" ({shortened(first_line(request.checks_command), 60)})" * bool(request.checks_command)
                ),
                "dim",
            ),
            (printable(got or ""), "dim"),
            ("  approved" * request.approved, "bold green"),
            ("\nShowing only what is new since your last review" * self.only_new, "bold"),
            *((f"\n! {printable(note)}", "yellow") for note in notes),
            ("\nMessage: ", "dim"),
            printable(self.message),
        )

    def on_option_list_option_highlighted(self, chosen: OptionList.OptionHighlighted) -> None:
        self.diff.go_to_file(self.files[chosen.option_index].path)

    def on_option_list_option_selected(self) -> None:
        self.diff.focus()

    def action_since(self) -> None:
        self.only_new, self.diff.cursor = not self.only_new, 0
        self._load()

    @work
    async def action_comment(self) -> None:
        if line := self.diff.current:
            place = f"{line.path}:{line.number}" if line.number else line.path
            text = await self.app.push_screen_wait(
                AskLine(f"Comment on {place}", self.diff.comments.get(line, ""))
            )
            if text is not None:
                self.diff.comments = {
                    at: said for at, said in (self.diff.comments | {line: text.strip()}).items() if said
                }
                self.diff.lay_out()

    @work
    async def action_edit_message(self) -> None:
        text = await self.app.push_screen_wait(AskText("Commit message", self.message))
        self.message = (text or "").strip() or self.message
        self.query_one("#request", Static).update(self._summary())

    @work
    async def action_modify(self) -> None:
        comments = self.diff.comments
        question = (
            f"Send {counted(len(comments), 'comment')} to the agent. Anything more?"
            if comments
            else "What should change?"
        )
        general = await self.app.push_screen_wait(AskLine(question))
        if general is None or not (feedback := as_feedback(general, comments)):
            return
        sent = await attempt(self.app, self.context, lambda fleet: revise(fleet, self.feature, feedback))
        if sent:
            self.dismiss(f"Sent {sent.feature.name} back with your feedback")

    @work(exclusive=True, group="answer")
    async def action_approve(self, land: bool) -> None:
        request, name = self.request, self.feature.name
        how = (
            " and open a pull request"
            if request.land == "pr"
            else f" and merge it into {self.feature.target}"
        )
        unsent = " Your comments will not be sent." * bool(self.diff.comments)
        if not await self.app.push_screen_wait(Confirm(f"Approve {name}{how * land}?{unsent}")):
            return

        message = "" if self.message == request.message else self.message
        answer = partial(approve_and_land, by_pull_request=request.land == "pr") if land else approve
        done = await attempt(
            self.app,
            self.context,
            lambda fleet: answer(fleet, self.feature, request=request.request, message=message),
        )
        if done:
            self.dismiss(done.summary)

    @work
    async def action_leave(self) -> None:
        if self.diff.comments:
            sure = await self.app.push_screen_wait(Confirm("Leave, and drop your comments?"))
            if not sure:
                return
        self.dismiss(None)


def _file_row(file: FileChange) -> Text:
    counts = (
        (f" +{file.added}" * bool(file.added), "green"),
        (f" -{file.deleted}" * bool(file.deleted), "red"),
    )
    return Text.assemble(
        (f"{file.status[0].upper()} ", "dim"),
        listed([file.path]),
        *counts,
        (f" {listed(file.remarks)}", "italic"),
    )
