"""`answer`: a person's reply to an agent's dialog. It goes through the client's hook, and nothing is typed."""

import time
from collections.abc import Sequence

from woodlot.clients.catalog import client_of_kind
from woodlot.clients.client import InputBox
from woodlot.model.errors import BadInput, Conflict, NotFound, WoodlotError, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, HeldReply, Need
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.sessions.question import ALLOW, ALWAYS, DENY, Question, Reply
from woodlot.model.text import listed, shortened
from woodlot.model.transitions import blocks, runs
from woodlot.operations.core.caller import agent_running, client_of
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.repository.trust import add_rules
from woodlot.operations.sessions.agent_state import current_activity, pane_screen
from woodlot.operations.sessions.attach import in_own_terminal
from woodlot.operations.sessions.slots import back_to_work
from woodlot.store.questions import QuestionFiles
from woodlot.system import files

_DIALOG_DELAY = 3.0  # seconds that a client may take to show a dialog
_REPLY_TIMEOUT = 10.0  # seconds that a waiting hook may take to read a reply


@query
@relayed
def question_of(fleet: Fleet, feature: Feature) -> Question:
    """Return the question of the dialog that the agent is at. Raise if there is none that woodlot can read."""
    state = current_activity(fleet, feature)
    question = fleet.files(feature).question(state)
    if question and not feature.held_reply:
        return question

    at_start_up_dialog = state.heard_at is None and feature.blocked_by(Need.INPUT)
    if agent_running(feature) and (state.stall or at_start_up_dialog):
        raise WrongState(
            f"whatever the agent of {feature.name} waits for can be seen and answered only in its terminal",
            hint="answer it there" if in_own_terminal(feature) else command("attach", feature.name),
        )
    hint = command("send", feature.name, "TEXT") if agent_running(feature) else command("show", feature.name)
    raise NotFound(f"the agent of {feature.name} is not at a dialog", hint=hint)


@operation("answer")
@relayed
def answer(fleet: Fleet, feature: Feature, question_id: str, choices: Sequence[str], words: str = "") -> Done:
    """Answer the agent's open question through its hook.

    `choices` are options, their numbers, `allow`, `always` or `deny`. `words` give the reason for a refusal, or an
    answer in the person's own words.
    """
    prompts.check_text(words, "the message")
    state = current_activity(fleet, feature)
    asked = QuestionFiles(fleet.files(feature).path, question_id)
    question = asked.read() if question_id in state.questions else None
    if question is None:
        raise _no_longer_open(fleet, feature, question_id)
    if not question.answerable:
        raise WrongState(
            f"this question can be answered safely only in the terminal of {client_of(feature)}",
            hint="answer it there" if in_own_terminal(feature) else command("attach", feature.name),
        )

    reply = _reply(feature, question, choices, words.strip())
    if fleet.current(feature).held_reply or _closed_by_hand(fleet, feature, question, asked):
        raise _no_longer_open(fleet, feature, question_id)

    feature = back_to_work(fleet, feature, lambda current: current)
    if feature.awaits_slot:
        held = HeldReply(question_id, reply.allow, reply.text)
        feature = fleet.update(feature, lambda current: runs.hold_reply(current, held), did="answer")
        wake_supervisor(fleet)
    elif _hook_takes(asked, reply):
        feature = fleet.update(feature, lambda current: blocks.unblock(current, Need.INPUT), did="answer")
    else:
        raise _no_longer_open(fleet, feature, question_id)

    summary = f"{_describe(reply)} {feature.name}: {shortened(question.gist, 200)}"
    if question.kind == "permission" and list(choices) == [ALWAYS]:
        add_rules(fleet, fleet.repository(feature), question.always)
        summary += f". This repository's agents may now use {question.always_label} without asking"
    if feature.awaits_slot:
        summary += ". It goes on when max_agents leaves it a place"
    return Done(feature, summary)


def _describe(reply: Reply) -> str:
    if not reply.allow:
        return "Denied"
    return f"Answered {reply.text} to" if reply.text else "Allowed"


def _hook_takes(asked: QuestionFiles, reply: Reply) -> bool:
    """Offer a reply to the waiting hook, and return whether it took it. One that it did not take is withdrawn."""
    if not asked.offer(reply):
        return False
    _await_hook(asked)
    return not asked.withdraw()


def _await_hook(asked: QuestionFiles) -> None:
    """Wait a limited time for the hook to take the reply, while the question can still be answered."""
    deadline = time.monotonic() + _REPLY_TIMEOUT
    while not asked.taken:
        question = asked.read()
        if not (question and question.answerable) or time.monotonic() >= deadline:
            return
        time.sleep(0.05)


def _reply(feature: Feature, question: Question, choices: Sequence[str], words: str) -> Reply:
    """Turn the person's choices and words into a reply. Raise if they do not fit the question."""
    if list(choices) == [DENY] and (question.kind == "permission" or DENY not in question.options):
        return Reply(False, words)
    if question.kind == "permission":
        if list(choices) not in ([ALLOW], [ALWAYS]) or words:
            how = command("answer", feature.name, "--allow | --always | --deny [-m WHY]")
            raise BadInput("it asks for a permission, and only a refusal can carry a message", hint=how)
        if list(choices) == [ALWAYS] and not question.always:
            raise _no_rule(feature)
        return Reply(True)
    chosen = dict.fromkeys(_option(feature, question, choice) for choice in choices)
    if not (chosen or words):
        raise _not_an_option(feature, question, "nothing was chosen")
    if len(chosen) > 1 and not question.multiple:
        raise _not_an_option(feature, question, "it takes one answer")
    return Reply(True, ", ".join(filter(None, [*chosen, words])))


def _no_rule(feature: Feature) -> WoodlotError:
    """Return the error for `--always` where there is no rule to add."""
    if feature.controller:
        cause = "rules apply only to agents on your own machine"
    else:
        cause = "no rule would allow this and little else, or your own settings ask for the question"
    return BadInput(f"nothing was answered, as {cause}", hint=command("answer", feature.name, "--allow"))


def _option(feature: Feature, question: Question, choice: str) -> str:
    """Return the option that `choice` names, by its text in any case or by its number."""
    options = question.options
    numbered = {str(number): option for number, option in enumerate(options, start=1)}
    known = numbered | {option.casefold(): option for option in options}
    chosen = choice if choice in options else known.get(choice.casefold())
    if chosen:
        return chosen
    raise _not_an_option(feature, question, f"{choice} is not an option")


def _not_an_option(feature: Feature, question: Question, cause: str) -> WoodlotError:
    return BadInput(
        f"{cause}; the options are: {listed(question.options) or 'none'}",
        hint=command("answer", feature.name, "--choose OPTION") + ", or -m TEXT for your own words",
    )


def _closed_by_hand(fleet: Fleet, feature: Feature, question: Question, asked: QuestionFiles) -> bool:
    """Whether the dialog has left the screen, because someone answered it at the terminal.

    After a yes there, the hook keeps waiting until the command ends, and a late refusal would stop nothing.
    """
    client = client_of_kind(client_of(feature))
    drawn_by = files.modified_at(asked.asked) + _DIALOG_DELAY
    while not question.subagent and (screen := pane_screen(fleet, feature)):
        if client.input_box(screen) is InputBox.HIDDEN:
            break
        if time.time() > drawn_by:
            return True
        time.sleep(0.1)
    return False


def _no_longer_open(fleet: Fleet, feature: Feature, question_id: str) -> WoodlotError:
    """Return the error for a question that has closed, which names the one that is open now, if any."""
    present = fleet.files(feature).question(current_activity(fleet, feature))
    instead = ""
    if present and present.id != question_id:
        instead = f"; it now asks ({present.id}) {shortened(present.gist, 200)}"
    return Conflict(
        f"that question of {feature.name} is no longer open, so nothing was answered{instead}",
        hint=command("show", feature.name),
    )
