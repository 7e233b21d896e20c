"""The commands `ask` and `answer`, which carry questions between a person and an agent."""

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name, required_name
from woodlot.cli.outcome import print_result
from woodlot.model.errors import BadInput, NotPermitted
from woodlot.model.features import names
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.hosts.shared_results import Exchange
from woodlot.model.sessions.question import ALLOW, ALWAYS, DENY, Question
from woodlot.model.text import shortened
from woodlot.operations.core.lookup import find
from woodlot.operations.sessions import questions
from woodlot.operations.sessions.ask import ask as ask_agent


@command()
@required_name
@click.argument("question")
@json_of(Exchange)
def ask(name: str, question: str, as_json: bool) -> None:
    """Ask a feature's agent a question, and print its answer. A change that is in review stays as it is."""
    fleet = open_fleet()
    exchange = ask_agent(fleet, find(fleet, name), question)
    if as_json:
        terminal.print_json(exchange)
    else:
        terminal.say(exchange.answer)


def _refuse_extra_arguments(
    _context: click.Context, _parameter: click.Parameter, words: tuple[str, ...]
) -> None:
    if words:
        raise click.UsageError("Give the answer with --allow, --deny, --choose OPTION or -m TEXT.")


@command()
@optional_name
@click.argument("stray", nargs=-1, metavar="", expose_value=False, callback=_refuse_extra_arguments)
@click.option("--allow", is_flag=True, help="Let the agent do what it asks, this once.")
@click.option(
    "--always", is_flag=True, help="Allow it, and from now on that kind of command in this repository."
)
@click.option("--deny", is_flag=True, help="Refuse. The agent goes on without it.")
@click.option(
    "--choose", multiple=True, metavar="OPTION", help="Choose this option, by its text or number. Repeatable."
)
@click.option("-m", "--message", default="", help="The reason for --deny, or an answer in your own words.")
@click.option(
    "--id", "question_id", metavar="ID", help="The question's id, from `show`. Needed without a terminal."
)
@json_of(Changed)
def answer(
    name: str | None,
    allow: bool,
    always: bool,
    deny: bool,
    choose: tuple[str, ...],
    message: str,
    question_id: str | None,
    as_json: bool,
) -> None:
    """Answer the permission request or question that an agent is waiting at.

    Without --id it shows the question, and asks for your answer.
    """
    if sum([allow or always, deny, bool(choose)]) > 1:
        raise click.UsageError("Give only one of --allow, --always, --deny and --choose.")
    fleet = open_fleet()
    feature = find(fleet, name)
    fleet.permit("answer", feature)  # before anything is asked

    if always:
        choices = [ALWAYS]
    elif allow:
        choices = [ALLOW]
    elif deny:
        choices = [DENY]
    else:
        choices = list(choose)

    if question_id is None:
        question = questions.question_of(fleet, feature)
        question_id = question.id
        if question.answerable:
            if as_json or not terminal.is_interactive():
                summary = shortened(question.gist, 200)
                raise BadInput(
                    f"without a terminal, answer needs --id; it asks ({question.id}) {summary}",
                    hint=f"`{names.command('show', feature.name)}` shows the whole question and its id",
                )
            choices, message = _prompt_for_answer(feature, question, choices, message)

    print_result(fleet, questions.answer(fleet, feature, question_id, choices, message), as_json)


def _prompt_for_answer(
    feature: Feature, question: Question, choices: list[str], message: str
) -> tuple[list[str], str]:
    """Show the agent's question, and return the choices and the message that the person answers with.

    An answer that was already given with flags only has to be confirmed.
    """
    # The question may have been replaced since the person last saw it.
    click.echo("\n".join(rendering.question_lines(question)), err=True)

    if choices or message:
        if not terminal.confirm(f"Answer {', '.join(choices) or message}?"):
            raise NotPermitted("nothing was answered", hint=names.command("show", feature.name))
        return choices, message

    if question.kind == "permission":
        from_now_on = "from now on"  # `always` would share its first letters with `allow`
        choice = terminal.choose(
            "Your answer?", [ALLOW, from_now_on, DENY] if question.always else [ALLOW, DENY]
        )
        if choice == from_now_on:
            return [ALWAYS], ""
        if choice == DENY:
            return [DENY], terminal.ask("Why not? (optional)")
        return [choice], ""

    typed = terminal.ask("An option's number, or your own words")
    words = typed.replace(",", " ").split()
    if all(word.isdecimal() for word in words):
        return words, ""
    return [], typed
