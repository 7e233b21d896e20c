"""`answer`: a person's reply to an agent's dialog. It goes through the client's hook, and nothing is typed."""

import time
from collections.abc import Sequence

from woodlot.clients.catalog import client_of_kind
from woodlot.clients.client import InputBox
from woodlot.model.errors import BadInput, Conflict, NotFound, WoodlotError, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.sessions.question import ALLOW, DENY, Question, Reply
from woodlot.model.text import listed, shortened
from woodlot.model.transitions import blocks
from woodlot.operations.core.caller import agent_running, client_of
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.sessions.agent_state import current_activity, pane_screen
from woodlot.operations.sessions.attach import in_own_terminal
from woodlot.store.questions import QuestionFiles
from woodlot.system import files

_DRAWING = 3.0  # seconds that a client may take to show a dialog
_PICK_UP = 10.0  # seconds that a waiting hook may take to read a reply


@query
@relayed
def question_of(fleet: Fleet, feature: Feature) -> Question:
    pulse = current_activity(fleet, feature)
    if question := fleet.files(feature).question(pulse):
        return question
    at_start_up_dialog = pulse.heard_at is None and feature.blocked_by(Need.INPUT)
    if agent_running(feature) and (pulse.stall or at_start_up_dialog):
        raise WrongState(
            f"whatever the agent of {feature.name} waits for can be seen and answered only in its terminal",
            hint="answer it there" if in_own_terminal(feature) else command("attach", feature.name),
        )
    hint = command("send", feature.name, "TEXT") if agent_running(feature) else command("show", feature.name)
    raise NotFound(f"the agent of {feature.name} is not at a dialog", hint=hint)


@operation("answer")
@relayed
def answer(fleet: Fleet, feature: Feature, question_id: str, choices: Sequence[str], words: str = "") -> Done:
    """`choices` are options, their numbers, `allow` or `deny`. `words` say why not, or stand in for a choice."""
    prompts.check_text(words, "the message")
    pulse, asked = current_activity(fleet, feature), QuestionFiles(fleet.files(feature).path, question_id)
    question = asked.read() if question_id in pulse.questions else None
    if question is None:
        raise _gone(fleet, feature, question_id)
    if not question.answerable:
        raise WrongState(
            f"this question can be answered safely only in the terminal of {client_of(feature)}",
            hint="answer it there" if in_own_terminal(feature) else command("attach", feature.name),
        )
    reply = _reply(feature, question, choices, words.strip())
    if _closed_by_hand(fleet, feature, question, asked) or not asked.offer(reply):
        raise _gone(fleet, feature, question_id)
    deadline = time.monotonic() + _PICK_UP
    while not asked.taken and (now := asked.read()) and now.answerable and time.monotonic() < deadline:
        time.sleep(0.05)
    if asked.withdraw():
        raise _gone(fleet, feature, question_id)
    did = "Denied" if not reply.allow else f"Answered {reply.text} to" if reply.text else "Allowed"
    feature = fleet.update(feature, lambda now: blocks.unblock(now, Need.INPUT), did="answer")
    return Done(feature, f"{did} {feature.name}: {shortened(question.gist, 200)}")


def _reply(feature: Feature, question: Question, choices: Sequence[str], words: str) -> Reply:
    if list(choices) == [DENY] and (question.kind == "permission" or DENY not in question.options):
        return Reply(False, words)
    if question.kind == "permission":
        if list(choices) != [ALLOW] or words:
            how = command("answer", feature.name, "--allow | --deny [-m WHY]")
            raise BadInput("it asks for a permission, and only a refusal can carry a message", hint=how)
        return Reply(True)
    chosen = dict.fromkeys(_option(feature, question, choice) for choice in choices)
    if not (chosen or words) or (len(chosen) > 1 and not question.multiple):
        raise _not_an_option(feature, question, "it takes one answer")
    return Reply(True, ", ".join(filter(None, [*chosen, words])))


def _option(feature: Feature, question: Question, choice: str) -> str:
    options = question.options
    numbered = {str(number): option for number, option in enumerate(options, start=1)}
    known = numbered | {option.casefold(): option for option in options}
    if found := choice if choice in options else known.get(choice.casefold()):
        return found
    raise _not_an_option(feature, question, f"{choice} is not an option")


def _not_an_option(feature: Feature, question: Question, cause: str) -> WoodlotError:
    return BadInput(
        f"{cause}; the options are: {listed(question.options) or 'none'}",
        hint=command("answer", feature.name, "--choose OPTION") + ", or -m TEXT for your own words",
    )


def _closed_by_hand(fleet: Fleet, feature: Feature, question: Question, asked: QuestionFiles) -> bool:
    """After a yes at the terminal the hook waits on until the command ends, and a late refusal would stop nothing."""
    client, drawn_by = client_of_kind(client_of(feature)), files.modified_at(asked.asked) + _DRAWING
    while not question.subagent and (screen := pane_screen(fleet, feature)):
        if client.input_box(screen) is InputBox.HIDDEN:
            break
        if time.time() > drawn_by:
            return True
        time.sleep(0.1)
    return False


def _gone(fleet: Fleet, feature: Feature, question_id: str) -> WoodlotError:
    present = fleet.files(feature).question(current_activity(fleet, feature))
    replaced = present and present.id != question_id
    now = f"; it now asks ({present.id}) {shortened(present.gist, 200)}" if present and replaced else ""
    return Conflict(
        f"that question of {feature.name} is no longer open, so nothing was answered{now}",
        hint=command("show", feature.name),
    )
