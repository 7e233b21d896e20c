"""The `doctor` command, which reports what is wrong with the installation or the fleet, and can fix it."""

import click

from woodlot.cli import terminal
from woodlot.cli.context import shell_context
from woodlot.cli.options import command, json_of
from woodlot.model.errors import BadInput
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.diagnose import Diagnosis, diagnose, fix_findings
from woodlot.operations.doctor.finding import Finding


@command()
@click.option("--fix", is_flag=True, help="Fix what can be fixed, asking before each step.")
@click.option("--yes", is_flag=True, help="With --fix, do not ask.")
@click.option("--notify", is_flag=True, help="Also send a test notification to the desktop.")
@json_of(Diagnosis)
def doctor(fix: bool, yes: bool, notify: bool, as_json: bool) -> None:
    """Check programs, hooks, and that the registry, git and tmux agree. Exits 1 if there is a problem."""
    if yes and not fix:
        raise click.UsageError("--yes needs --fix.")
    # open_fleet is avoided, because it would silently repair the hooks that doctor should report.
    fleet = Fleet(shell_context(), terminal.TerminalReporter())

    def confirm_fix(finding: Finding) -> bool:
        fleet.report.step(f"problem: {finding.problem}\n    fix: {finding.fix}")
        if not (yes or terminal.is_interactive()):
            raise BadInput(
                "without a terminal, doctor cannot ask before it fixes that",
                hint="woodlot doctor --fix --yes",
            )
        return yes or terminal.confirm("Do that?")

    if fix:
        diagnosis = fix_findings(fleet, confirm_fix, notify=notify)
    else:
        diagnosis = diagnose(fleet, notify=notify)
    if as_json:
        terminal.print_json(diagnosis)
    else:
        _print_diagnosis(diagnosis)
    raise click.exceptions.Exit(1 if diagnosis.findings else 0)


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    versions = [f"{name} {version or 'not installed'}" for name, version in diagnosis.programs.items()]
    terminal.say(", ".join(versions))
    terminal.say(f"Confinement is {diagnosis.confinement}.")
    terminal.say(f"Desktop notifications are {diagnosis.notifications}.")

    for finding in diagnosis.mended:
        terminal.say(f"fixed: {finding.problem}")
    for finding in diagnosis.findings:
        terminal.say(f"\nproblem: {finding.problem}\n    fix: {finding.fix}")

    fixable_count = sum(finding.mendable for finding in diagnosis.findings)
    if not diagnosis.findings:
        terminal.say("No problems found.")
    elif fixable_count:
        terminal.say(f"\n`woodlot doctor --fix` mends {fixable_count} of {len(diagnosis.findings)}.")
