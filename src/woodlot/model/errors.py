"""The errors that users see. Each says what happened, what to try next, and what kind of error it is."""

from enum import StrEnum


class ErrorKind(StrEnum):
    """The category of an error, by which a program can tell errors apart."""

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
        self.warnings: tuple[str, ...] = ()  # the warnings that the command gave before it failed

    def report(self) -> str:
        """Return the message followed by the program output, for a log or an agent."""
        return f"{self.message}\n\n{self.output}".strip()


class NotFound(WoodlotError):
    kind = ErrorKind.NOT_FOUND


class NotPermitted(WoodlotError):
    """The caller is not allowed to do this, or the person declined."""

    kind = ErrorKind.NOT_PERMITTED


class WrongState(WoodlotError):
    """The command does not apply in the current state: another command has to come first."""

    kind = ErrorKind.WRONG_STATE


class OnlyAsked(WrongState):
    """An agent tried to change a request when the reviewer had only asked a question about it."""


class OffBranch(WrongState):
    """A worktree is not on its feature's branch."""


class Conflict(WoodlotError):
    """A name or a path is taken, or something that the caller relied on has changed."""

    kind = ErrorKind.CONFLICT


class CheckFailed(WoodlotError):
    kind = ErrorKind.CHECKS_FAILED


class BadInput(WoodlotError):
    """There is a mistake in the arguments, or in a file that a person wrote."""

    kind = ErrorKind.BAD_INPUT


class Busy(WoodlotError):
    """Something is in use, so the same command may work later."""

    kind = ErrorKind.BUSY


class External(WoodlotError):
    """Another program, a server or the system failed."""

    kind = ErrorKind.EXTERNAL


class Unreachable(External):
    """A host did not answer, so what was asked of it may or may not have been done."""


class RunnerFailed(External):
    """A check's job did not reach its end, so the check has neither passed nor failed."""


class Internal(WoodlotError):
    """A bug in woodlot."""

    kind = ErrorKind.INTERNAL


class CheckError(CheckFailed):
    """A failure caused by the feature's own work. Unlike other errors, it can be fixed in the worktree, or waived."""


class MergeConflict(CheckError):
    """The work conflicts with its base."""

    kind = ErrorKind.CONFLICT


class ForwardedError(WoodlotError):
    """Another error, reworded or passed on, that keeps its original kind."""

    def __init__(self, kind: ErrorKind, message: str, *, hint: str = "", output: str = "") -> None:
        super().__init__(message, hint=hint, output=output)
        self.kind = kind


def as_error(error: WoodlotError | OSError) -> WoodlotError:
    """Return a WoodlotError unchanged, and convert an OSError to an `External` error."""
    if isinstance(error, WoodlotError):
        return error
    if error.filename:
        cause = f"{error.filename}: {error.strerror}"
    else:
        cause = str(error.strerror or error)
    return External(cause, hint="fix that, then run the same command again")
