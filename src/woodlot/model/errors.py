"""The errors that users see. Each says what happened, what to try, and what kind of thing it is."""

from enum import StrEnum


class ErrorKind(StrEnum):
    """What a program may tell errors apart by."""

    NOT_FOUND = "not_found"
    NOT_PERMITTED = "not_permitted"
    WRONG_STATE = "wrong_state"
    CONFLICT = "conflict"
    CHECKS_FAILED = "checks_failed"
    BAD_INPUT = "bad_input"
    BUSY = "busy"
    EXTERNAL = "external"
    INTERNAL = "internal"


class WoodlotError(Exception):
    """A failure the user can act on, raised as one of the kinds below. Any other exception is a bug in woodlot."""

    kind: ErrorKind

    def __init__(self, message: str, *, hint: str = "", output: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.output = output  # what a script or program printed
        self.warnings: tuple[str, ...] = ()  # those that came before it

    def report(self) -> str:
        """The cause with its evidence, for a log or an agent."""
        return f"{self.message}\n\n{self.output}".strip()


class NotFound(WoodlotError):
    kind = ErrorKind.NOT_FOUND


class NotPermitted(WoodlotError):
    """This caller may not, or the person said no."""

    kind = ErrorKind.NOT_PERMITTED


class WrongState(WoodlotError):
    """Another command has to come first."""

    kind = ErrorKind.WRONG_STATE


class OnlyAsked(WrongState):
    """An agent would change a request that it has only been asked about."""


class Conflict(WoodlotError):
    """Something else has the name or the place, or has changed what the caller counted on."""

    kind = ErrorKind.CONFLICT


class CheckFailed(WoodlotError):
    kind = ErrorKind.CHECKS_FAILED


class BadInput(WoodlotError):
    """In the arguments, or in a file that a person wrote."""

    kind = ErrorKind.BAD_INPUT


class Busy(WoodlotError):
    """The same command may work later."""

    kind = ErrorKind.BUSY


class External(WoodlotError):
    """Another program, a server or the system failed."""

    kind = ErrorKind.EXTERNAL


class Unreachable(External):
    """A host did not answer, so what was asked of it may or may not have been done."""


class RunnerFailed(External):
    """A check's job did not reach its end, so the check has neither passed nor failed."""


class Internal(WoodlotError):
    kind = ErrorKind.INTERNAL


class CheckError(CheckFailed):
    """The work itself is at fault. Unlike other problems, this can be fixed in the worktree, or waived."""


class MergeConflict(CheckError):
    """The work conflicts with its base."""

    kind = ErrorKind.CONFLICT


class ForwardedError(WoodlotError):
    """Another problem in new words, which keeps its kind."""

    def __init__(self, kind: ErrorKind, message: str, *, hint: str = "", output: str = "") -> None:
        super().__init__(message, hint=hint, output=output)
        self.kind = kind


def as_error(error: WoodlotError | OSError) -> WoodlotError:
    if isinstance(error, WoodlotError):
        return error
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    return External(cause, hint="fix that, then run the same command again")
