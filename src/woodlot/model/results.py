"""What operations return. A command's JSON is its result, encoded; text and screens are views of it."""

from typing import Any, Self

import msgspec

from woodlot.model.errors import ErrorKind, WoodlotError
from woodlot.model.features.record import Feature, Record

Json = dict[str, Any]
# Prefixes of a field's encoded name, which change how `encoded` treats the field.
INLINE = "*"  # the keys of the field's value are merged into the object that holds the field
DECODED = "?"  # the typed form of an inline field: the schema describes it, and the JSON leaves it out


class Result(Record, frozen=True, kw_only=True):
    warnings: tuple[str, ...] = ()  # the warnings that the command gave; absent if there were none

    def with_warnings(self, warnings: tuple[str, ...]) -> Self:
        """Return a copy with these warnings added."""
        return msgspec.structs.replace(self, warnings=self.warnings + warnings)


class Done(Result, frozen=True):
    """The result of a command that changed a feature. It is printed as `Changed`, which adds the state in git."""

    feature: Feature
    summary: str
    then: str = ""  # the suggested next step for the person


class Failure(Result, frozen=True):
    """A command that failed."""

    error: str  # what happened
    kind: ErrorKind  # what sort of failure it is
    hint: str  # what to try next
    output: str  # what a script or program printed


class FailedItem(Failure, frozen=True):
    """One of several features that a command failed on. The command continued with the others."""

    name: str | None  # the name that the caller gave for the feature; null if none was given


def failure(error: WoodlotError) -> Failure:
    """Return the result that reports an error."""
    return Failure(error.message, error.kind, error.hint, error.output, warnings=error.warnings)


def encoded(result: object) -> Any:
    """Convert a result to the lists, dictionaries and plain values of JSON."""
    if isinstance(result, list):
        return [encoded(item) for item in result]
    if isinstance(result, msgspec.Struct):
        return _encode_struct(result)
    return msgspec.to_builtins(result)


def _encode_struct(value: msgspec.Struct) -> Json:
    """Convert a struct to a dictionary, with the keys of its inline fields merged in."""
    own: Json = msgspec.to_builtins(value)
    if isinstance(value, Result) and not value.warnings:
        del own["warnings"]

    inlined: Json = {}
    prefixed_keys = [key for key in own if key.startswith((INLINE, DECODED))]
    for key in prefixed_keys:
        del own[key]
        if key.startswith(INLINE):
            inlined |= encoded(getattr(value, key.removeprefix(INLINE))) or {}

    # The struct's own keys come first in the output, and their values win over inlined ones.
    return own | inlined | own
