"""What an agent said at the end of each turn, from the lines that its hook has logged."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct


class Utterance(Struct, frozen=True):
    at: float
    said: str | None = None  # None for a prompt


class Turn(NamedTuple):
    began: float
    prompted: float  # last; a message may reach an agent in mid-turn
    ended: float | None = None
    said: str = ""


def as_turns(utterances: Iterable[Utterance]) -> list[Turn]:
    turns: list[Turn] = []
    for one in utterances:
        if not turns or turns[-1].ended is not None:
            # A turn that its hook sent back to work goes on without a prompt.
            began = one.at if one.said is None or not turns else turns[-1].ended or 0
            turns.append(Turn(began, began))
        now = turns[-1]
        turns[-1] = (
            now._replace(prompted=one.at) if one.said is None else now._replace(ended=one.at, said=one.said)
        )
    return turns


def closing_words(turns: Sequence[Turn], submitted: float, *, answered_late: bool) -> str:
    """Of the turn that submitted the work. If the result came as a message, the turn after it counts too."""
    begun = sum(turn.began <= submitted for turn in turns)
    closing = turns[max(0, begun - 1) : begun + answered_late] if begun else []
    return "\n\n".join(turn.said for turn in closing if turn.said)


def answer_after(turns: Sequence[Turn], moment: float) -> str | None:
    """How the first turn ended that was prompted since then."""
    return next((turn.said for turn in turns if turn.ended and turn.prompted >= moment), None)
