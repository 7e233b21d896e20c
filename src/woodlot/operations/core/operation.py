"""The decorators that declare an operation. A front end calls only functions that are declared with them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import LOOK, PERSON_ONLY_FLAGS
from woodlot.model.results import Result
from woodlot.operations.core.fleet import Fleet
from woodlot.store.damage import refuse_if_in_fleet

P = ParamSpec("P")
T = TypeVar("T")
Operation = Callable[Concatenate[Fleet, P], T]


def operation(
    verb: str, *, unless: Callable[[Fleet, Any], bool] | None = None
) -> Callable[[Operation[P, T]], Operation[P, T]]:
    """Declare a function as an operation, which checks its caller's permission and collects its warnings.

    Every call is checked against `model/guard/permissions.py`: the verb, the feature and flags such as `anyway`.
    `unless` is given the first argument. If it returns true, the call only repeats what the caller has been allowed
    already, and the verb is not checked.
    """

    def declare(function: Operation[P, T]) -> Operation[P, T]:
        @wraps(function)
        def checked(fleet: Fleet, /, *args: P.args, **keywords: P.kwargs) -> T:
            subject = args[0] if args else keywords.get("feature")
            already_allowed = unless and unless(fleet, subject)
            if not already_allowed:
                fleet.permit(verb, subject if isinstance(subject, Feature) else None)
            for name, value in keywords.items():
                flag = f"--{name.replace('_', '-')}"
                if value and flag in PERSON_ONLY_FLAGS:
                    fleet.permit(flag)
            with fleet.inside_operation() as outermost:
                if outermost:
                    fleet.prepare_home(create=verb != LOOK)
                try:
                    result = function(fleet, *args, **keywords)
                except WoodlotError as error:
                    if outermost:
                        error.warnings += fleet.take_warnings()
                    raise
                except (IsADirectoryError, NotADirectoryError, FileExistsError) as error:
                    if outermost:
                        refuse_if_in_fleet(fleet.home.path, error)
                    raise
            if outermost and isinstance(result, Result):
                return cast(T, result.with_warnings(fleet.take_warnings()))
            return result

        checked.verb = verb  # type: ignore[attr-defined]
        return checked

    return declare


def query(function: Operation[P, T]) -> Operation[P, T]:
    """Declare a function as an operation that anyone may call."""
    return operation(LOOK)(function)
