"""How a route of the API is declared and called, and how its result or error becomes a reply."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from woodlot.model.errors import BadInput, ErrorKind, WoodlotError, as_error
from woodlot.model.results import encoded, failure
from woodlot.operations.core.fleet import Fleet
from woodlot.store import bug_log
from woodlot.web.rows import require_as_shown

# A feature across repositories has an id for each, joined by commas.
ObjectId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40,64}(,[0-9a-f]{40,64})*\Z")]
F = TypeVar("F", bound=Callable[[Fleet, Any], object])

_STATUS_BY_KIND = {
    ErrorKind.BAD_INPUT: 400,
    ErrorKind.NOT_PERMITTED: 403,
    ErrorKind.NOT_FOUND: 404,
    ErrorKind.INTERNAL: 500,
    ErrorKind.EXTERNAL: 502,
}
_DEFAULT_ERROR_STATUS = 409  # Conflict


class Arguments(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="camel"):
    """The base of each route's arguments. One that a route does not declare, such as `unattended`, is refused."""


class NamedArguments(Arguments, frozen=True, kw_only=True):
    """The arguments of a route that is about one feature."""

    name: str
    feature_id: str = ""  # if given, the call is refused once the name means another feature
    stamp: str = ""  # with an id: the call is also refused once the feature's row has another stamp


class Route(NamedTuple):
    name: str
    run: Callable[[Fleet, Any], object]
    slow: bool  # it may run scripts or wait, so it gets a process of its own


class Reply(NamedTuple):
    """An HTTP status, and the body to send as JSON."""

    status: int
    body: object


class Routes(dict[tuple[str, str], Route]):
    """A table of routes, by HTTP method and name."""

    def add(self, method: str, name: str, *, slow: bool = False) -> Callable[[F], F]:
        """Return a decorator that registers a function as a route.

        The function takes the fleet and a parameter called `args`, whose type declares the route's arguments.
        """

        def register(function: F) -> F:
            self[method, name] = Route(name, function, slow)
            return function

        return register


def call_route(
    fleet: Fleet, route: Route, arguments: Mapping[str, object], *, from_text: bool = False
) -> Reply:
    """Check the arguments, run the route, and reply with what its command would print with --json.

    `from_text` is for a query string, where all values are text.
    """
    try:
        arguments_type = get_type_hints(route.run)["args"]
        args = _parse_arguments(arguments, arguments_type, from_text)
        if isinstance(args, NamedArguments) and args.feature_id:
            require_as_shown(fleet, args.name, args.feature_id, args.stamp)
        result = route.run(fleet, args)
        if isinstance(result, Reply):
            return result
        return Reply(200, encoded(result))
    except (WoodlotError, OSError) as error:
        return error_reply(as_error(error))
    except Exception as error:
        return error_reply(bug_log.log_bug(fleet.home, error))


def error_reply(error: WoodlotError, status: int = 0) -> Reply:
    """Return the reply for an error. Unless `status` is given, the error's kind decides it."""
    return Reply(status or _STATUS_BY_KIND.get(error.kind, _DEFAULT_ERROR_STATUS), encoded(failure(error)))


def _parse_arguments(
    arguments: Mapping[str, object], arguments_type: type[Arguments], from_text: bool
) -> Arguments:
    """Convert a request's arguments to the route's type. Raise BadInput if they do not fit it."""
    try:
        if any(_contains_nul(value) for value in arguments.values()):
            raise msgspec.ValidationError("Expected no NUL character")
        return msgspec.convert(arguments, arguments_type, strict=not from_text)
    except (msgspec.ValidationError, UnicodeError) as error:
        names = ", ".join(field.encode_name for field in msgspec.structs.fields(arguments_type))
        raise BadInput(str(error), hint=f"this route takes: {names or 'nothing'}") from None


def _contains_nul(value: object) -> bool:
    """Whether a value is a string with a NUL character, or a list with such a string."""
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, str) and "\0" in item for item in items)
