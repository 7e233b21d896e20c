"""The table of keys. Each key has one meaning, on whichever screen it is used."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Key(NamedTuple):
    """A key of the dashboard, and how it is described to the user."""

    keys: str  # as Textual names them
    shown: str  # as the user sees them
    label: str  # for the footer
    meaning: str  # for the list of keys


# The name of an action -> its key.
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
    "next_finding": Key("F", "F", "Finding", "Go to the next finding's place"),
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
    "yes": Key("y", "y", "Yes", "Yes: confirm, allow, choose, pass a finding on"),
    "drop": Key("d", "d", "Drop", "Drop the hunk"),
    "drop_file": Key("D", "D", "Drop file", "Drop the file"),
    "edit": Key("e", "e", "Edit", "Open your editor here"),
    "undo": Key("u", "u", "Undo", "Undo a drop, edit or removal"),
    "ask": Key("Q", "Q", "Ask", "Ask the agent a question"),
    "opinion": Key("o", "o", "Opinion", "Get a second opinion"),
    "deep": Key("E", "E", "Deep", "Undo each hunk, to see whether a test fails"),
    "dev": Key("T", "T", "Try", "Start or stop the dev server"),
    "message": Key("M", "M", "Message", "Edit the commit message"),
    "modify": Key("m", "m", "Send back", "Send it back for more work"),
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
    "revert": Key("Z", "Z", "Revert", "Revert a feature that has landed"),
    "news": Key("H", "H", "News", "Read what has happened since you last looked"),
    "abandon": Key("x", "x", "Abandon", "Abandon"),
    "everything": Key("A", "A", "All", "Include finished features"),
}
# Help for the keys that widgets bind by themselves.
SCROLLING_KEYS = {
    "j k ↑ ↓": "Move a line",
    "Space b": "Move a page",
    "g G": "Go to the top, the end",
}
MOVEMENT_KEYS = SCROLLING_KEYS | {"← →": "Take the old side, the new"}


def bindings(footer: str, others: str = "", **labels: str) -> list[BindingType]:
    """Return Textual's bindings for the names of `KEYS` in `footer` and `others`, separated by spaces.

    Only those in `footer` are shown in the footer. The key of NAME calls `action_NAME()`, and that of HANDLER:NAME
    calls `action_HANDLER(NAME)`. `labels` replace the footer's usual labels on this screen.
    """
    footer_words = footer.split()
    result: list[BindingType] = []
    for word in [*footer_words, *others.split()]:
        handler, _, name = word.rpartition(":")
        key = KEYS[name]
        action = f"{handler}({name!r})" if handler else name
        binding = Binding(
            key.keys,
            action,
            labels.get(name, key.label),
            show=word in footer_words,
            key_display=key.shown,
            priority=name == "open",
        )
        result.append(binding)
    return result


def listing(bound: list[BindingType], more: dict[str, str]) -> list[tuple[str, str]]:
    """Return each key and its meaning for a screen's help: those in `more`, then the bound ones in table order."""
    bound_keys = {binding.key for binding in bound if isinstance(binding, Binding)}
    entries = [(key.shown, key.meaning) for key in KEYS.values() if key.keys in bound_keys]
    return [*more.items(), *entries]
