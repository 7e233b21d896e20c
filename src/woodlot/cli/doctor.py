"""`doctor`."""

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
@json_of(Diagnosis)
def doctor(fix: bool, yes: bool, as_json: bool) -> None:
    """Check programs, hooks, and that the registry, git and tmux agree. Exits 1 if there is a problem."""
    if yes and not fix:
        raise click.UsageError("--yes needs --fix.")
    # Not open_fleet, which would repair what this is to find.
    fleet = Fleet(shell_context(), terminal.TerminalReporter())

    def agree(finding: Finding) -> bool:
        fleet.report.step(f"problem: {finding.problem}\n    fix: {finding.fix}")
        if not (yes or terminal.interactive()):
            raise BadInput(
                "without a terminal, doctor cannot ask before it fixes that",
                hint="woodlot doctor --fix --yes",
            )
        return yes or terminal.confirm("Do that?")

    found = fix_findings(fleet, agree) if fix else diagnose(fleet)
    if as_json:
        terminal.print_json(found)
    else:
        terminal.say(
            ", ".join(f"{name} {version or 'not installed'}" for name, version in found.programs.items())
        )
        terminal.say(f"Confinement is {found.confinement}.")
        for finding in found.mended:
            terminal.say(f"fixed: {finding.problem}")
        for finding in found.findings:
            terminal.say(f"\nproblem: {finding.problem}\n    fix: {finding.fix}")
        if not found.findings:
            terminal.say("No problems found.")
        elif mendable := sum(finding.mendable for finding in found.findings):
            terminal.say(f"\n`woodlot doctor --fix` mends {mendable} of {len(found.findings)}.")
    raise click.exceptions.Exit(int(bool(found.findings)))
