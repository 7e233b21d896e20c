"""Every key, and the one thing that it means on any screen."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Key(NamedTuple):
    keys: str  # as Textual names them
    shown: str
    label: str  # for the footer
    meaning: str  # for the list of keys


KEYS = {
    "keys": Key("question_mark", "?", "Keys", "List the keys"),
    "leave": Key("q,escape", "q", "Back", "Go back, or quit"),
    "open": Key("enter", "Enter", "Open", "Open what the cursor is on"),
    "pane": Key("tab", "Tab", "Pane", "Go to the other pane"),
    "search": Key("slash", "/", "Search", "Search"),
    "next_match": Key("n", "n", "Next", "Next match"),
    "previous_match": Key("N", "N", "Previous", "Previous match"),
    "next_hunk": Key("right_square_bracket", "]", "Hunk", "Next hunk"),
    "previous_hunk": Key("left_square_bracket", "[", "Hunk", "Previous hunk"),
    "next_file": Key("right_curly_bracket", "}", "File", "Next file"),
    "previous_file": Key("left_curly_bracket", "{", "File", "Previous file"),
    "next_comment": Key("greater_than_sign", ">", "Comment", "Next comment"),
    "previous_comment": Key("less_than_sign", "<", "Comment", "Previous comment"),
    "more_context": Key("plus", "+", "Context", "More context in this file"),
    "less_context": Key("minus", "-", "Context", "The usual context"),
    "whitespace": Key("w", "w", "Whitespace", "Ignore whitespace"),
    "layout": Key("vertical_line", "|", "Layout", "Side by side, or not"),
    "interdiff": Key("i", "i", "Interdiff", "Since your last review, or all"),
    "viewed": Key("v", "v", "Viewed", "Mark the file as viewed"),
    "select": Key("V", "V", "Select", "Select several lines"),
    "log": Key("L", "L", "Log", "Read the log"),
    "comment": Key("c", "c", "Comment", "Comment, or edit a comment"),
    "delete": Key("delete,backspace", "Del", "Delete", "Delete the comment"),
    "yes": Key("y", "y", "Yes", "Yes: confirm, allow, choose"),
    "drop": Key("d", "d", "Drop", "Drop the hunk"),
    "drop_file": Key("D", "D", "Drop file", "Drop the file"),
    "edit": Key("e", "e", "Edit", "Open your editor here"),
    "undo": Key("u", "u", "Undo", "Undo a drop, edit or removal"),
    "ask": Key("Q", "Q", "Ask", "Ask the agent a question"),
    "opinion": Key("o", "o", "Opinion", "Get a second opinion"),
    "dev": Key("T", "T", "Try", "Start or stop the dev server"),
    "message": Key("M", "M", "Message", "Edit the commit message"),
    "modify": Key("m", "m", "Modify", "Send it back for more work"),
    "approve": Key("a", "a", "Approve", "Approve"),
    "land": Key("l", "l", "Land", "Land it, approving it if need be"),
    "anyway": Key("exclamation_mark", "!", "Land anyway", "Land it without a pass"),
    "update": Key("U", "U", "Update", "Bring its target in"),
    "pr": Key("p", "p", "PR", "Open a pull request"),
    "review": Key("r", "r", "Review", "Review"),
    "spawn": Key("S", "S", "Spawn", "Spawn an agent"),
    "attach": Key("t", "t", "Terminal", "Attach to the agent's terminal"),
    "send": Key("s", "s", "Send", "Send the agent a message"),
    "advance": Key("f", "f", "Advance", "Advance past a step, a pause or the queue"),
    "resume": Key("R", "R", "Resume", "Resume the agent"),
    "compare": Key("equals_sign", "=", "Compare", "Compare the attempts at its task"),
    "pick": Key("P", "P", "Pick", "Keep this attempt, and abandon the rest"),
    "clean": Key("C", "C", "Clean", "Remove a merged worktree"),
    "abandon": Key("x", "x", "Abandon", "Abandon"),
    "everything": Key("A", "A", "All", "Include finished features"),
}
MOVES = {
    "j k ↑ ↓": "Move a line",
    "Space b": "Move a page",
    "g G": "Go to the top, the end",
    "← →": "Take the old side, the new",
}


def bindings(footer: str, others: str = "", **labels: str) -> list[BindingType]:
    """NAME's key runs the action NAME, and ACTION:NAME gives it the name. `labels` are this screen's own."""
    found: list[BindingType] = []
    for word in f"{footer} {others}".split():
        action, _, name = word.rpartition(":")
        key, shown = KEYS[name], word in footer.split()
        run = f"{action}({name!r})" if action else name
        found.append(
            Binding(
                key.keys,
                run,
                labels.get(name, key.label),
                show=shown,
                key_display=key.shown,
                priority=name == "open",
            )
        )
    return found


def listing(bound: list[BindingType], more: dict[str, str]) -> list[tuple[str, str]]:
    """A screen's keys and their meanings, in the table's order."""
    used = {binding.key for binding in bound if isinstance(binding, Binding)}
    return [*more.items(), *((key.shown, key.meaning) for key in KEYS.values() if key.keys in used)]
