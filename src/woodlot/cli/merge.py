"""`merge`."""

from pathlib import Path

import click

from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.options import command, json_of, no_cache_flag, repo_option, several_names
from woodlot.cli.outcome import announce, for_each
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.landing.merge import merge_all, refuse_to_choose


@command()
@several_names
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Every approved feature, in the order that `conflicts` suggests.",
)
@click.option("--into", default="", metavar="BRANCH", help="Land on this branch instead of the base.")
@click.option("--clean", "then_clean", is_flag=True, help="Also remove the worktree and the branch.")
@click.option("--anyway", is_flag=True, help="Land it even if its check fails, is flaky or cannot run.")
@no_cache_flag
@repo_option
@json_of(list[Changed | FailedItem])
def merge(
    names: tuple[str, ...],
    everything: bool,
    into: str,
    then_clean: bool,
    anyway: bool,
    no_cache: bool,
    repo: Path | None,
    as_json: bool,
) -> None:
    """Land approved features. They are first combined and checked together, in a fresh checkout."""
    fleet = open_fleet()
    fleet.permit("merge")  # once, and not for each
    repository = narrowed_to(fleet, repo, only_with=("--all", everything))
    chosen: list[str | None] = [*names] if names or everything else [None]
    if everything:  # a plain merge does without loading this
        from woodlot.operations.landing.conflicts import landing_order

        chosen += announce(fleet, landing_order(fleet, repository))
    # Names are looked up once, before anything lands. One that is refused is reported in its turn.
    found: dict[str | None, Feature] = {}
    refused: dict[str | None, WoodlotError] = {}
    for name in chosen:
        try:
            feature = find(fleet, name)
            if everything and name not in names:
                refuse_to_choose(fleet, feature)
            found[name] = feature
        except WoodlotError as problem:
            refused[name] = problem
    arrivals = merge_all(fleet, list(found.values()), into, anyway=anyway, no_cache=no_cache)
    outcomes: dict[str, Done | WoodlotError] = {}

    def outcome_of(name: str | None) -> Done:
        if name in refused:
            raise refused[name]
        while found[name].id not in outcomes:
            feature, arrived = next(arrivals)
            outcomes[feature.id] = arrived
        if isinstance(outcome := outcomes[found[name].id], WoodlotError):
            raise outcome
        return _cleaned(fleet, outcome) if then_clean else outcome

    for_each(fleet, chosen, outcome_of, as_json, none="No feature is approved.")


def _cleaned(fleet: Fleet, merged: Done) -> Done:
    from woodlot.operations.features.remove import clean_after  # a plain merge does without

    return clean_after(fleet, merged)
