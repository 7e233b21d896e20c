"""Runs one background job: `python -m woodlot.background HOME JOB [FEATURE_ID] [ARGUMENT]...`."""

import gc
import os
import sys
from pathlib import Path

from woodlot.background.jobs import FeatureJob, FleetJob, HookJob, load
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.supervisor.decisions import ALREADY_RUNNING
from woodlot.model.supervisor.jobs import Job
from woodlot.model.text import printable
from woodlot.operations.core.context import Context, Origin, Reporter
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.workspace import saved_environment
from woodlot.operations.supervisor.jobs import run_exclusively
from woodlot.store.home import Home
from woodlot.system import clock, signals


class _LogReporter(Reporter):
    """Writes progress and warnings to stderr with a timestamp, and skips immediate repeats."""

    def __init__(self) -> None:
        self._last_text = ""

    def step(self, text: str) -> None:
        if text != self._last_text:  # a lasting fault would otherwise be logged on every pass
            print(clock.now(), printable(text), file=sys.stderr, flush=True)
        self._last_text = text

    warn = step


def main(home: str, name: str, *args: str) -> None:
    """Run the job called `name` on the fleet at `home`. For a job on a feature, `args` starts with its id."""
    job = Job(name)
    handler = load(job)
    gc.freeze()  # what the imports made is no garbage, and need not be scanned
    gc.set_threshold(700)

    via = "hook" if isinstance(handler, HookJob) else "supervisor"
    fleet = Fleet(Context(Origin.WOODLOT, via, Home(Path(home)), dict(os.environ), None), _LogReporter())
    if isinstance(handler, FleetJob):
        handler.run(fleet, *args)
        return

    feature = by_id(fleet, args[0])
    if feature is None:
        return  # it has been removed meanwhile
    if isinstance(handler, HookJob):
        handler.run(fleet, feature, *args[1:])
    elif isinstance(handler, FeatureJob):
        handler.run(_with_feature_environment(fleet, feature), feature, *args[1:])
    else:
        fleet = _with_feature_environment(fleet, feature, for_forge=handler.calls_forge)
        if not run_exclusively(fleet, feature, job, handler.run):
            sys.exit(ALREADY_RUNNING)


def _with_feature_environment(fleet: Fleet, feature: Feature, *, for_forge: bool = False) -> Fleet:
    """Return a Fleet that runs programs in the environment that was saved for the feature."""
    env = saved_environment(fleet, feature, for_forge=for_forge)
    return Fleet(fleet.context._replace(env=env), fleet.report)


if __name__ == "__main__":
    signals.interrupt_on_termination()
    try:
        main(*sys.argv[1:])
    except WoodlotError as error:
        sys.exit(printable(f"woodlot: {error.report()}\n{error.hint}"))
    except KeyboardInterrupt:
        sys.exit(130)
