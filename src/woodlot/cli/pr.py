"""The `pr` command, which opens or updates a feature's pull request."""

import click

from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, no_cache_flag, optional_name
from woodlot.cli.outcome import print_result
from woodlot.model.features.view import Changed
from woodlot.operations.core.lookup import find
from woodlot.operations.landing.pr import open_pull_request


@command()
@optional_name
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("--with-task", is_flag=True, help="Also publish the task and the plan in its description.")
@click.option("--anyway", is_flag=True, help="Push it even if its check fails, is flaky or cannot run.")
@no_cache_flag
@json_of(Changed)
def pr(name: str | None, draft: bool, with_task: bool, anyway: bool, no_cache: bool, as_json: bool) -> None:
    """Push the approved commit, and open or update its pull request. woodlot then follows its checks."""
    fleet = open_fleet()
    result = open_pull_request(
        fleet, find(fleet, name), draft=draft, with_task=with_task, anyway=anyway, no_cache=no_cache
    )
    print_result(fleet, result, as_json)
