"""The `merge` command, which lands approved features."""

from pathlib import Path

import click

from woodlot.cli.context import open_fleet, repository_filter
from woodlot.cli.options import command, json_of, no_cache_flag, repo_option, several_names
from woodlot.cli.outcome import announce_selection, run_for_each
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem
from woodlot.operations.core.lookup import find
from woodlot.operations.landing.merge import merge_all, refuse_competing_attempt, refuse_interrupted_revert


@command(usual=("--clean", "--all"))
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
    fleet.permit("merge")  # here, so that a refusal is reported once and not for each feature
    repository = repository_filter(fleet, repo, only_with=("--all", everything))

    selected: list[str | None] = list(names)
    if everything:
        # Imported here for speed: only --all needs it.
        from woodlot.operations.landing.conflicts import landing_order

        selected += announce_selection(fleet, landing_order(fleet, repository))
    elif not names:
        selected = [None]  # the feature whose worktree this is

    # Names are looked up once, before anything lands. A refusal is reported at its place in the order.
    features: dict[str | None, Feature] = {}
    refusals: dict[str | None, WoodlotError] = {}
    for name in selected:
        try:
            feature = find(fleet, name)
            if everything and name not in names:
                refuse_competing_attempt(fleet, feature)
                refuse_interrupted_revert(fleet, feature)
            features[name] = feature
        except WoodlotError as error:
            refusals[name] = error

    merges = merge_all(fleet, list(features.values()), into, anyway=anyway, no_cache=no_cache)
    outcomes: dict[str, Done | WoodlotError] = {}  # by feature id

    def wait_for_merge(name: str | None) -> Done:
        """Go on merging until this feature has an outcome. Return its result, or raise its error."""
        if name in refusals:
            raise refusals[name]

        feature_id = features[name].id
        while feature_id not in outcomes:
            finished_feature, outcome = next(merges)
            outcomes[finished_feature.id] = outcome

        outcome = outcomes[feature_id]
        if isinstance(outcome, WoodlotError):
            raise outcome
        if then_clean:
            # Imported here for speed: only --clean needs it.
            from woodlot.operations.features.remove import clean_after

            return clean_after(fleet, outcome)
        return outcome

    run_for_each(fleet, selected, wait_for_merge, as_json, if_empty="No feature is approved.")
