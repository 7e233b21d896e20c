"""Reading a request: its overview, its diff and its comments. `amending_screen` and `review_screen` build on it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import OptionList

from woodlot.dashboard import keys
from woodlot.dashboard.dialogs import AskLine, KeyList, Pager, Steady, footer
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.file_list import FileList
from woodlot.dashboard.layout import Sheet
from woodlot.dashboard.overview import about_the_round, overview, title
from woodlot.dashboard.workers import attempt
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.review.patch import CONTEXT, FileDiff
from woodlot.model.text import listed, printable
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.queries.details import check_log
from woodlot.operations.queries.diff import file_diffs, file_in_context
from woodlot.operations.review.discussion import discussion_of, discussion_stamp
from woodlot.operations.review.request import ReviewRequest, is_being_checked, open_review, present_request
from woodlot.operations.review.viewed import mark_viewed

T = TypeVar("T")

READING_KEYS = (
    "open pane search next_match previous_match next_comment previous_comment more_context less_context "
    "whitespace interdiff select log"
)
_REFRESH = 0.5  # seconds
_MORE_CONTEXT = 20  # lines; each further press doubles it


class Verdict(NamedTuple):
    """How the person answered."""

    summary: str
    land: str = ""  # what is still to do: merge or pr


class ReadingScreen(Screen[Verdict | None]):
    AUTO_FOCUS = "DiffView"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]  # noqa: RUF012 (Textual declares it so)

    def __init__(self, context: Context, feature: Feature, request: ReviewRequest) -> None:
        super().__init__()
        self.context, self.feature, self.request = context, feature, request
        self.talk, self.message = request.discussion, request.message
        self.only_new = bool(request.since_last_review) and request.last_review_answered
        self.whitespace = True
        # A worker may outlive the screen by a moment, when a search for these would fail.
        self.diff, self.file_list = DiffView(), FileList()
        self._heading, self._status = Steady(id="title"), Steady(id="status")
        self.old = request.base_commit  # the side that the files on the screen are compared with
        self.files: list[FileDiff] = []
        self._contexts: dict[str, int] = {}
        self._folds: dict[str, bool] = {}  # where the person has chosen
        self._opened: frozenset[str] = frozenset()
        self._state: object = None
        self._renewing = asyncio.Lock()
        self.loaded = self.superseded = False
        self.asking = False
        self.amending = False  # a change of the person's own is being checked
        self.approving = False  # with a reworded message, that too gives the request another id

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Horizontal(self.file_list, self.diff)
        yield self._status
        yield footer()

    async def on_mount(self) -> None:
        await self.load(self.request, from_top=True)
        self._follow()

    @property
    def unsent(self) -> int:
        """How many comments would go to the agent."""
        return sum(comment.due for comment in self.talk.comments)

    async def attempt(self, operation: Callable[[Fleet, Feature], T]) -> T | None:
        return await attempt(
            self.app, self.context, lambda fleet: operation(fleet, fleet.current(self.feature))
        )

    async def load(
        self,
        request: ReviewRequest,
        *,
        from_top: bool = False,
        only_new: bool | None = None,
        whitespace: bool | None = None,
    ) -> None:
        """A request, its diff and the view's settings change together, so that an approval is of what is shown."""
        only_new = self.only_new if only_new is None else only_new
        spaces = self.whitespace if whitespace is None else whitespace
        old, replaced = (only_new and request.since_tree) or request.base_commit, self.request.request
        files = await self.attempt(
            lambda fleet, feature: file_diffs(fleet, feature, old, request.tree, whitespace=spaces)
        )
        if files is not None:
            self.only_new, self.whitespace = only_new, spaces
            self.talk = self.talk if request is self.request else request.discussion
            self.request, self.old, self.files, self._contexts = request, old, files, {}
            self.loaded, self.superseded = True, self.superseded and request.request == replaced
            self.draw(from_top=from_top)

    def draw(self, *, from_top: bool = False) -> None:
        request, talk = self.request, self.talk
        remarks = request.folded | dict.fromkeys(talk.viewed, "viewed")
        folded = frozenset(
            path for path, fold in (dict.fromkeys(remarks, True) | self._folds).items() if fold
        )
        prose = [*overview(request, talk, self.message), *about_the_round(request, only_new=self.only_new)]
        self.diff.show(
            Sheet(list(self.files), prose, talk.comments, remarks, folded, self._opened), from_top=from_top
        )
        self.file_list.show([file.change for file in self.files], talk.viewed)
        self._heading.show(title(request, talk))
        self.on_diff_view_moved()

    def on_diff_view_moved(self) -> None:
        index, file, talk = self.diff.row.file, self.diff.file, self.talk
        if not self.file_list.has_focus:
            self.file_list.follow(index if file else None)
        parts = [
            "THIS REQUEST HAS BEEN REPLACED; open it again" * self.superseded,
            "waiting for the agent's answer" * self.asking,
            "selecting lines" * (self.diff.selected_from is not None),
            "since last review" * self.only_new,
            "whitespace ignored" * (not self.whitespace),
            f"{self.unsent} to send" * bool(self.unsent),
            f"{len(talk.viewed)} viewed" * bool(talk.viewed),
            talk.dev_url,
            file and f"{index + 1}/{len(self.files)} {listed([file.change.path])}",
        ]
        self._status.show(Text(" · ".join(filter(None, parts))))
        if (state := (self.diff.row.comment, file is None, self.request.approved)) != self._state:
            self._state = state
            self.refresh_bindings()

    @work(group="follow")
    async def _follow(self) -> None:
        """The agent's last words, a second opinion and the check's result may all come while the person reads."""
        fleet, seen = Fleet(self.context), None
        while True:
            with suppress(WoodlotError, OSError):
                if not self.approving and (stamp := discussion_stamp(fleet, self.feature)) != seen:
                    seen = stamp
                    await self.renew_talk()
                    if not self.amending:
                        self.superseded = present_request(fleet, self.feature) != self.request.request
                        self.on_diff_view_moved()
                if self._awaits_result and not is_being_checked(fleet, self.feature):
                    await self._take_result()
            await asyncio.sleep(_REFRESH)

    @property
    def _awaits_result(self) -> bool:
        return self.request.checks_running and not (self.amending or self.superseded)

    async def renew_talk(self) -> None:
        async with self._renewing:
            shown = self.request
            talk = await self.attempt(
                lambda fleet, feature: discussion_of(fleet, feature, shown.base_commit, shown.tree)
            )
            if talk and talk != self.talk and shown is self.request:
                self.talk = talk
                self.draw()

    async def _take_result(self) -> None:
        """Another request is never swapped in under the reader."""
        latest = await self.attempt(open_review)
        if latest and latest.request == self.request.request:
            self.request = latest
            self.draw()
        else:
            self.superseded = True
            self.on_diff_view_moved()
            self.notify(
                "The check has failed or changed the request; open the review again", severity="warning"
            )

    def action_keys(self) -> None:
        self.app.push_screen(KeyList(keys.listing([*self.BINDINGS, *DiffView.BINDINGS], keys.MOVES)))

    def action_pane(self) -> None:
        """On a narrow screen the list is there only while it has the keys."""
        to_list = not self.file_list.has_focus
        self.set_class(to_list, "listing")
        (self.file_list if to_list else self.diff).focus()
        if to_list and self.file_list.highlighted is None and self.files:
            self.file_list.highlighted = 0

    def on_option_list_option_highlighted(self, chosen: OptionList.OptionHighlighted) -> None:
        self.diff.go_to_file(chosen.option_index)

    def on_option_list_option_selected(self) -> None:
        self.action_pane()

    def action_open(self) -> None:
        row, file = self.diff.row, self.diff.file
        if self.file_list.has_focus:
            self.action_pane()
        elif row.section:
            self._opened ^= {row.section}
        elif (comment := row.comment) and row.kind == "prose":
            self.diff.go_to(
                lambda at: self.diff.rows[at].kind == "comment" and self.diff.rows[at].comment == comment
            )
        elif row.kind == "hunk":
            self.action_more_context()
        elif file and row.kind == "file":
            self._folds[file.change.path] = file.change.path not in self.diff.sheet.folded
        self.draw()

    def action_select(self) -> None:
        self.diff.toggle_selection()

    def action_next_comment(self, step: int = 1) -> None:
        rows = self.diff.rows

        def starts_comment(at: int) -> bool:
            row, above = rows[at], rows[at - 1]
            return row.kind == "comment" and (above.kind, above.comment) != (row.kind, row.comment)

        self.diff.go_to(starts_comment, step, wrap=True)

    def action_previous_comment(self) -> None:
        self.action_next_comment(-1)

    @work
    async def action_search(self) -> None:
        if (term := await self.app.push_screen_wait(AskLine("Search for"))) is None:
            return
        for file in self.files if term else ():  # a match in a folded file must not be missed
            if any(term.lower() in line.text.lower() for hunk in file.hunks for line in hunk.lines):
                self._folds[file.change.path] = False
        self.draw()
        if not self.diff.find(term) and term:
            self.notify(printable(f"Not found: {term}"), markup=False)

    def action_next_match(self) -> None:
        self.diff.find(self.diff.term)

    def action_previous_match(self) -> None:
        self.diff.find(self.diff.term, -1)

    @work(group="context")
    async def action_more_context(self, lines: int = 0) -> None:
        if (file := self.diff.file) is None:
            return
        change, tree = file.change, self.request.tree
        lines = self._contexts[change.path] = lines or min(
            10**6, max(_MORE_CONTEXT, 2 * self._contexts.get(change.path, 0))
        )
        wider = await self.attempt(
            lambda fleet, feature: file_in_context(
                fleet, feature, self.old, tree, change, context=lines, whitespace=self.whitespace
            )
        )
        if wider and self._contexts.get(change.path) == lines:
            self.files = [wider if one.change is change else one for one in self.files]
            self.draw()

    def action_less_context(self) -> None:
        self.action_more_context(CONTEXT)

    async def action_whitespace(self) -> None:
        await self.load(self.request, whitespace=not self.whitespace)

    async def action_interdiff(self) -> None:
        if not self.request.since_tree:
            return self.notify("There is no earlier review to compare with")
        return await self.load(self.request, from_top=True, only_new=not self.only_new)

    async def action_viewed(self) -> None:
        if (file := self.diff.file) is None:
            return self.diff.action_next_file()
        path, shown, index = (
            file.change.path,
            (self.request.base_commit, self.request.tree),
            self.diff.row.file,
        )
        viewed = path not in self.talk.viewed
        if any(
            change.path == path for change in self.request.files
        ):  # an interdiff also has those that are gone
            await self.attempt(
                lambda fleet, feature: mark_viewed(fleet, feature, [path], viewed=viewed, shown=shown)
            )
            self._folds.pop(path, None)
            await self.renew_talk()
        self.diff.go_to_file(min(index + viewed, len(self.files) - 1))
        return self.file_list.follow(self.diff.row.file)

    @work
    async def action_log(self) -> None:
        if found := await self.attempt(check_log):
            self.app.push_screen(Pager("The check's log", found.log or "No script has run.", at_end=True))
