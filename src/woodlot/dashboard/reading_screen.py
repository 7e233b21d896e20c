"""The part of the review screen that shows a request: its overview, its diff and its comments.

`amending_screen` and `review_screen` add the ways to change it and to answer it.
"""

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
from woodlot.dashboard.dialogs import AskLine, KeyList, LiveText, Pager, footer
from woodlot.dashboard.diff_view import DiffView
from woodlot.dashboard.file_list import FileList
from woodlot.dashboard.layout import DiffDocument, Row
from woodlot.dashboard.overview import overview, scope_note, title
from woodlot.dashboard.workers import run_operation
from woodlot.model.errors import WoodlotError
from woodlot.model.evidence.result import Finding
from woodlot.model.features.record import Feature
from woodlot.model.review.patch import CONTEXT, FileDiff
from woodlot.model.text import listed, printable, shortened
from woodlot.operations.core.context import Context
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.queries.details import check_log
from woodlot.operations.queries.diff import file_diffs, file_in_context
from woodlot.operations.review.discussion import discussion_of, discussion_stamp
from woodlot.operations.review.request import is_being_checked, open_review, present_request
from woodlot.operations.review.request_result import ReviewRequest
from woodlot.operations.review.viewed import mark_viewed

T = TypeVar("T")

READING_KEYS = (
    "open pane search next_match previous_match next_comment previous_comment more_context less_context "
    "whitespace interdiff select log next_finding"
)
_WIDE = 110  # columns, from which the list of files fits beside the diff
_REFRESH_SECONDS = 0.5
_MORE_CONTEXT = 20  # lines; each further press doubles it


class Decision(NamedTuple):
    """How the person answered a request."""

    summary: str
    land: str = ""  # how the feature is to land next: "merge" or "pr"; empty if it is not


class ReadingScreen(Screen[Decision | None]):
    """A screen for reading one request. Its result is the person's decision, or None if they leave."""

    AUTO_FOCUS = "DiffView"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (_WIDE, "wide")]  # noqa: RUF012 (Textual declares it so)

    def __init__(self, context: Context, feature: Feature, request: ReviewRequest) -> None:
        super().__init__()
        self.context = context
        self.feature = feature
        self.request = request
        self.discussion = request.discussion
        self.message = request.message  # the commit message, which the person may reword

        # These are kept because a worker may briefly outlive the screen, and a query for them would then fail.
        self.diff = DiffView()
        self.file_list = FileList()
        self._heading = LiveText(id="title")
        self._status = LiveText(id="status")

        self.only_new = bool(request.since_last_review) and request.last_review_answered
        self.whitespace = True  # whether changes to whitespace are shown
        self.old_side = request.base_commit  # the commit or tree that the files are compared with
        self.files: list[FileDiff] = []
        self._context_lines: dict[str, int] = {}  # by path, where the person has asked for more or less
        self._folds: dict[str, bool] = {}  # by path, where the person has folded or unfolded a file
        self._expanded_prose: frozenset[str] = frozenset()
        self._visited: tuple[Finding, Row] | None = (
            None  # the finding that was last gone to, and the row of its place
        )
        self._footer_state: object = None  # what the footer's keys were last chosen for
        self._discussion_lock = asyncio.Lock()

        self.loaded = False
        self.superseded = False  # the feature no longer has the request that is shown
        self.asking = False  # a question to the agent is waiting for its answer
        self.amending = False  # a drop or edit by the person is being checked
        self.approving = False  # an approval is running; with a reworded message it changes the request's id

    def compose(self) -> ComposeResult:
        # Textual sets this only after the first layout, and a large diff is slow to lay out twice.
        self.add_class("wide" if self.app.size.width >= _WIDE else "narrow")
        yield self._heading
        yield Horizontal(self.file_list, self.diff)
        yield self._status
        yield footer()

    async def on_mount(self) -> None:
        await self.load(self.request, from_top=True)
        self._watch_for_changes()

    @property
    def unsent_count(self) -> int:
        """How many comments would go to the agent."""
        return sum(comment.due for comment in self.discussion.comments)

    @property
    def finding(self) -> Finding | None:
        """The finding that the cursor is on, or whose place it has just gone to."""
        if self._visited and self._visited[1] == self.diff.row:
            return self._visited[0]
        return self.diff.row.finding

    async def run_operation(self, operation: Callable[[Fleet, Feature], T]) -> T | None:
        """Run an operation on the feature's current record. If it fails, show the error and return None."""
        return await run_operation(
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
        """Compute a request's diff, and show it. A setting that is None keeps its current value."""
        if only_new is None:
            only_new = self.only_new
        if whitespace is None:
            whitespace = self.whitespace
        old_side = request.since_tree if only_new and request.since_tree else request.base_commit
        previous_id = self.request.request

        files = await self.run_operation(
            lambda fleet, feature: file_diffs(fleet, feature, old_side, request.tree, whitespace=whitespace)
        )
        if files is None:
            return

        # The request, its diff and the settings change together, so that an approval is of what is shown.
        if request is not self.request:
            self.discussion = request.discussion
        self.request = request
        self.files = files
        self.old_side = old_side
        self.only_new = only_new
        self.whitespace = whitespace
        self._context_lines = {}
        self.loaded = True
        if request.request != previous_id:
            self.superseded = False
        self.draw(from_top=from_top)

    def draw(self, *, from_top: bool = False) -> None:
        """Redraw the whole screen from the request and the discussion that are loaded."""
        request = self.request
        discussion = self.discussion

        remarks = request.folded | dict.fromkeys(discussion.viewed, "viewed")
        # A file with a remark is folded, unless the person has chosen otherwise.
        is_folded = dict.fromkeys(remarks, True) | self._folds
        document = DiffDocument(
            files=list(self.files),
            prose=[
                *overview(request, discussion, self.message),
                *scope_note(request, only_new=self.only_new),
            ],
            comments=discussion.comments,
            remarks=remarks,
            folded=frozenset(path for path in is_folded if is_folded[path]),
            expanded=self._expanded_prose,
            lines_not_run=discussion.evidence.lines_not_run,
        )

        self.diff.show(document, from_top=from_top)
        self.file_list.show([file.change for file in self.files], discussion.viewed)
        self._heading.show(title(request, discussion))
        self.on_diff_view_moved()

    def on_diff_view_moved(self) -> None:
        """Bring the file list, the status line and the footer's keys in step with the cursor."""
        file = self.diff.file
        if not self.file_list.has_focus:
            self.file_list.highlight_quietly(self.diff.row.file if file else None)
        self._status.show(Text(self._status_text()))

        footer_state = (self.diff.row.comment, self.finding, file is None, self.request.approved)
        if footer_state != self._footer_state:
            self._footer_state = footer_state
            self.refresh_bindings()

    def _status_text(self) -> str:
        parts = []
        if self.superseded:
            parts.append("THIS REQUEST HAS BEEN REPLACED; open it again")
        if self.asking:
            parts.append("waiting for the agent's answer")
        if self.finding and self.diff.file:
            parts.append(f"finding: {shortened(self.finding.headline, 60)}")
        if self.diff.selected_from is not None:
            parts.append("selecting lines")
        if self.only_new:
            parts.append("since last review")
        if not self.whitespace:
            parts.append("whitespace ignored")
        if self.unsent_count:
            parts.append(f"{self.unsent_count} to send")
        if self.discussion.viewed:
            parts.append(f"{len(self.discussion.viewed)} viewed")
        if self.discussion.dev_url:
            parts.append(self.discussion.dev_url)

        file = self.diff.file
        if file:
            parts.append(f"{self.diff.row.file + 1}/{len(self.files)} {listed([file.change.path])}")
        return " · ".join(parts)

    @work(group="follow")
    async def _watch_for_changes(self) -> None:
        """Keep showing what arrives while the person reads: the agent's message, comments and check results."""
        fleet = Fleet(self.context)
        last_stamp = None
        while True:
            with suppress(WoodlotError, OSError):
                if not self.approving:
                    stamp = discussion_stamp(fleet, self.feature)
                    if stamp != last_stamp:
                        last_stamp = stamp
                        await self.refresh_discussion()
                        self._check_if_superseded(fleet)
                if self._awaits_check_result and not is_being_checked(fleet, self.feature):
                    await self._show_check_result()
            await asyncio.sleep(_REFRESH_SECONDS)

    def _check_if_superseded(self, fleet: Fleet) -> None:
        """Note in the status line whether the feature still has the request that is shown."""
        if self.amending:
            return  # the person's own change replaces the request, and is shown when it has
        self.superseded = present_request(fleet, self.feature) != self.request.request
        self.on_diff_view_moved()

    @property
    def _awaits_check_result(self) -> bool:
        return self.request.checks_running and not (self.amending or self.superseded)

    async def refresh_discussion(self) -> None:
        """Read the request's comments, viewed files and check status again, and show any change."""
        async with self._discussion_lock:
            shown = self.request
            discussion = await self.run_operation(
                lambda fleet, feature: discussion_of(fleet, feature, shown.base_commit, shown.tree)
            )
            if discussion and discussion != self.discussion and shown is self.request:
                self.discussion = discussion
                self.draw()

    async def _show_check_result(self) -> None:
        """Show the result of the check that has just ended, or warn if the request has changed."""
        latest = await self.run_operation(open_review)
        # Another request is never swapped in while the person is reading.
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
        self.app.push_screen(KeyList(keys.listing([*self.BINDINGS, *DiffView.BINDINGS], keys.MOVEMENT_KEYS)))

    def action_pane(self) -> None:
        """Move the focus between the diff and the file list."""
        to_list = not self.file_list.has_focus
        self.set_class(to_list, "listing")  # a narrow screen shows the list only while it has the focus
        if not to_list:
            self.diff.focus()
            return

        self.file_list.focus()
        if self.file_list.highlighted is None and self.files:
            self.file_list.highlighted = 0

    def on_option_list_option_highlighted(self, chosen: OptionList.OptionHighlighted) -> None:
        self.diff.go_to_file(chosen.option_index)

    def on_option_list_option_selected(self) -> None:
        self.action_pane()

    def action_open(self) -> None:
        """Open what the cursor is on: expand prose, go to a finding or a comment, add context, or fold a file."""
        row = self.diff.row
        file = self.diff.file
        if self.file_list.has_focus:
            self.action_pane()
        elif row.finding:
            self._go_to_finding(row.finding)
        elif row.section:
            self._expanded_prose ^= {row.section}
        elif row.comment and row.kind == "prose":
            rows = self.diff.rows
            self.diff.go_to(
                lambda index: rows[index].kind == "comment" and rows[index].comment == row.comment
            )
        elif row.kind == "hunk":
            self.action_more_context()
        elif file and row.kind == "file":
            self._folds[file.change.path] = file.change.path not in self.diff.document.folded
        self.draw()

    def action_next_finding(self) -> None:
        findings = self.discussion.evidence.findings
        if not findings:
            self.notify("There is no finding")
            return
        last = self._visited[0] if self._visited else None
        index = findings.index(last) + 1 if last in findings else 0
        self._go_to_finding(findings[index % len(findings)])

    def _go_to_finding(self, finding: Finding) -> None:
        """Move the cursor to a finding's place or, if the diff does not show that, to the finding itself."""
        paths = [file.change.path for file in self.files]
        if finding.path in paths:
            self._folds[finding.path] = False
            self.draw()
            self.diff.go_to_line(paths.index(finding.path), finding.line or 1)
        else:
            rows = self.diff.rows
            first = next(index for index, row in enumerate(rows) if row.finding == finding)
            self.diff.go_to(lambda index: index == first, wrap=True)
        self._visited = (finding, self.diff.row)
        self.on_diff_view_moved()

    def action_select(self) -> None:
        self.diff.toggle_selection()

    def action_next_comment(self, step: int = 1) -> None:
        rows = self.diff.rows

        def starts_comment(index: int) -> bool:
            row = rows[index]
            above = rows[index - 1]
            continues_above = above.kind == "comment" and above.comment == row.comment
            return row.kind == "comment" and not continues_above

        self.diff.go_to(starts_comment, step, wrap=True)

    def action_previous_comment(self) -> None:
        self.action_next_comment(-1)

    @work
    async def action_search(self) -> None:
        term = await self.app.push_screen_wait(AskLine("Search for"))
        if term is None:
            return

        if term:
            self._unfold_files_containing(term)  # a match in a folded file must not be missed
        self.draw()
        has_match = self.diff.find(term)
        if term and not has_match:
            self.notify(printable(f"Not found: {term}"), markup=False)

    def _unfold_files_containing(self, term: str) -> None:
        for file in self.files:
            if any(term.lower() in line.text.lower() for hunk in file.hunks for line in hunk.lines):
                self._folds[file.change.path] = False

    def action_next_match(self) -> None:
        self.diff.find(self.diff.term)

    def action_previous_match(self) -> None:
        self.diff.find(self.diff.term, -1)

    @work(group="context")
    async def action_more_context(self, lines: int = 0) -> None:
        """Show `lines` of context around the changes in the cursor's file. By default, twice as many as now."""
        file = self.diff.file
        if file is None:
            return

        change = file.change
        tree = self.request.tree
        if not lines:
            doubled = 2 * self._context_lines.get(change.path, 0)
            lines = min(10**6, max(_MORE_CONTEXT, doubled))
        self._context_lines[change.path] = lines

        new_file = await self.run_operation(
            lambda fleet, feature: file_in_context(
                fleet, feature, self.old_side, tree, change, context=lines, whitespace=self.whitespace
            )
        )
        is_still_wanted = self._context_lines.get(change.path) == lines
        if new_file and is_still_wanted:
            self.files = [new_file if shown.change is change else shown for shown in self.files]
            self.draw()

    def action_less_context(self) -> None:
        self.action_more_context(CONTEXT)

    async def action_whitespace(self) -> None:
        """Hide or show the changes to whitespace."""
        await self.load(self.request, whitespace=not self.whitespace)

    async def action_interdiff(self) -> None:
        """Switch between the whole change and what is new since the last review."""
        if self.request.since_tree:
            await self.load(self.request, from_top=True, only_new=not self.only_new)
        else:
            self.notify("There is no earlier review to compare with")

    async def action_viewed(self) -> None:
        """Mark the cursor's file as viewed and go to the next, or take that mark off."""
        file = self.diff.file
        if file is None:
            self.diff.action_next_file()
            return

        path = file.change.path
        index = self.diff.row.file
        shown = (self.request.base_commit, self.request.tree)
        viewed = path not in self.discussion.viewed
        # The diff since the last review also has files that are no longer in the request.
        if any(change.path == path for change in self.request.files):
            await self.run_operation(
                lambda fleet, feature: mark_viewed(fleet, feature, [path], viewed=viewed, shown=shown)
            )
            self._folds.pop(path, None)
            await self.refresh_discussion()

        if viewed:
            index += 1
        self.diff.go_to_file(min(index, len(self.files) - 1))
        self.file_list.highlight_quietly(self.diff.row.file)

    @work
    async def action_log(self) -> None:
        """Show what the feature's checks printed."""
        result = await self.run_operation(check_log)
        if result:
            self.app.push_screen(Pager("The check's log", result.log or "No script has run.", at_end=True))
