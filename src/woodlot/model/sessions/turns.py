"""What an agent said at the end of each turn, from the lines that its hook has logged."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct


class Utterance(Struct, frozen=True):
    """One line of the turn log: a prompt, or the message with which the agent ended a turn."""

    at: float
    said: str | None = None  # the agent's message; None for a prompt


class Turn(NamedTuple):
    """One turn of an agent, from a prompt to the agent's last message."""

    began: float
    prompted: float  # the time of its last prompt; a message may reach an agent in mid-turn
    ended: float | None = None
    said: str = ""  # the agent's last message


def as_turns(utterances: Iterable[Utterance]) -> list[Turn]:
    """Group the lines of a turn log into turns, oldest first."""
    turns: list[Turn] = []
    for utterance in utterances:
        if not turns:
            turns.append(Turn(began=utterance.at, prompted=utterance.at))
        elif turns[-1].ended is not None:
            # An agent that its hook sent back to work has no new prompt, so that turn began as the last ended.
            began = utterance.at if utterance.said is None else turns[-1].ended
            turns.append(Turn(began=began, prompted=began))

        if utterance.said is None:
            turns[-1] = turns[-1]._replace(prompted=utterance.at)
        else:
            turns[-1] = turns[-1]._replace(ended=utterance.at, said=utterance.said)
    return turns


def closing_words(turns: Sequence[Turn], submitted: float, *, answered_late: bool) -> str:
    """Return the agent's last message of the turn in which it submitted its work, at the time `submitted`.

    With `answered_late`, the result of `ready` reached the agent as a message, so the next turn is included too.
    """
    turns_begun = sum(turn.began <= submitted for turn in turns)
    if not turns_begun:
        return ""
    stop = turns_begun + 1 if answered_late else turns_begun
    return "\n\n".join(turn.said for turn in turns[turns_begun - 1 : stop] if turn.said)


def answer_after(turns: Sequence[Turn], moment: float) -> str | None:
    """Return the last message of the first finished turn that was prompted at or after `moment`, if there is one."""
    for turn in turns:
        if turn.ended and turn.prompted >= moment:
            return turn.said
    return None
