"""What operations return. A command's JSON is its result, encoded; text and screens are views of it."""

from typing import Any, Self

import msgspec

from woodlot.model.errors import ErrorKind, WoodlotError
from woodlot.model.features.record import Feature, Record

Json = dict[str, Any]
# What a field's name may begin with.
INLINE = "*"  # its own keys go into the object that holds it
DECODED = "?"  # it is the typed form of an inline field, which the schema describes and JSON does not repeat


class Result(Record, frozen=True, kw_only=True):
    warnings: tuple[str, ...] = ()  # what the command warned of on the way; absent if nothing

    def warned_of(self, warnings: tuple[str, ...]) -> Self:
        return msgspec.structs.replace(self, warnings=self.warnings + warnings)


class Done(Result, frozen=True):
    """What a command did to a feature. Its JSON is `Changed`, which takes a look at git to fill in."""

    feature: Feature
    summary: str
    then: str = ""  # what the person would do next


class Failure(Result, frozen=True):
    """A command that failed."""

    error: str  # what happened
    kind: ErrorKind  # what sort of failure it is
    hint: str  # what to try next
    output: str  # what a script or program printed


class FailedItem(Failure, frozen=True):
    """One of several features that a command failed on. It went on with the rest."""

    name: str | None  # as it was given, if it was


def failure(problem: WoodlotError) -> Failure:
    return Failure(problem.message, problem.kind, problem.hint, problem.output, warnings=problem.warnings)


def encoded(result: object) -> Any:
    """As the lists, dictionaries and plain values that JSON has."""
    if isinstance(result, list):
        return list(map(encoded, result))
    return _flat(result) if isinstance(result, msgspec.Struct) else msgspec.to_builtins(result)


def _flat(value: msgspec.Struct) -> Json:
    """Its own keys come first, and win."""
    own: Json = msgspec.to_builtins(value)
    if isinstance(value, Result) and not value.warnings:
        del own["warnings"]
    inner: Json = {}
    for key in [key for key in own if key.startswith((INLINE, DECODED))]:
        del own[key]
        if key.startswith(INLINE):
            inner |= encoded(getattr(value, key.removeprefix(INLINE))) or {}
    return own | inner | own
