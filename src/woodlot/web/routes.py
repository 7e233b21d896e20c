"""A route of the API, and what calling one comes to."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from woodlot.model.errors import BadInput, ErrorKind, WoodlotError, as_error
from woodlot.model.results import encoded, failure
from woodlot.operations.core.fleet import Fleet
from woodlot.store import bug_log

ObjectId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
F = TypeVar("F", bound=Callable[[Fleet, Any], object])

_STATUS = {
    ErrorKind.BAD_INPUT: 400,
    ErrorKind.NOT_PERMITTED: 403,
    ErrorKind.NOT_FOUND: 404,
    ErrorKind.INTERNAL: 500,
    ErrorKind.EXTERNAL: 502,
}
_CONFLICT = 409


class Given(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="camel"):
    """A route's arguments. What is not named here, such as `unattended`, is refused."""


class Named(Given, frozen=True, kw_only=True):
    name: str


class Route(NamedTuple):
    run: Callable[[Fleet, Any], object]
    slow: bool  # it may run scripts or wait, so it gets a process of its own


class Reply(NamedTuple):
    status: int
    body: object


class Routes(dict[tuple[str, str], Route]):
    def add(self, method: str, name: str, *, slow: bool = False) -> Callable[[F], F]:
        """The function's second parameter is `given`, whose type says what the route takes."""

        def register(function: F) -> F:
            self[method, name] = Route(function, slow)
            return function

        return register


def answer(fleet: Fleet, found: Route, arguments: Mapping[str, object], *, from_text: bool = False) -> Reply:
    """What the command would print with --json. `from_text` is for a query string, where all values are text."""
    try:
        given = _checked(arguments, get_type_hints(found.run)["given"], from_text)
        result = found.run(fleet, given)
        return result if isinstance(result, Reply) else Reply(200, encoded(result))
    except (WoodlotError, OSError) as error:
        return refusal(as_error(error))
    except Exception as error:
        return refusal(bug_log.logged(fleet.home, error))


def refusal(problem: WoodlotError, status: int = 0) -> Reply:
    return Reply(status or _STATUS.get(problem.kind, _CONFLICT), encoded(failure(problem)))


def _checked(arguments: Mapping[str, object], kind: type[Given], from_text: bool) -> Given:
    try:
        if any("\0" in text for value in arguments.values() for text in _texts(value)):
            raise msgspec.ValidationError("Expected no NUL character")
        return msgspec.convert(arguments, kind, strict=not from_text)
    except (msgspec.ValidationError, UnicodeError) as error:
        takes = ", ".join(field.encode_name for field in msgspec.structs.fields(kind))
        raise BadInput(str(error), hint=f"this route takes: {takes or 'nothing'}") from None


def _texts(value: object) -> list[str]:
    return [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)]
