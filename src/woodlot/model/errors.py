"""The errors that users see. Each says what happened, what to try, and what kind of thing it is."""

from enum import StrEnum


class Kind(StrEnum):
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


class Problem(Exception):
    """A failure the user can act on, raised as one of the kinds below. Any other exception is a bug in woodlot."""

    kind: Kind

    def __init__(self, message: str, *, hint: str = "", output: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.output = output  # what a script or program printed
        self.warnings: tuple[str, ...] = ()  # those that came before it

    def report(self) -> str:
        """The cause with its evidence, for a log or an agent."""
        return f"{self.message}\n\n{self.output}".strip()


class NotFound(Problem):
    kind = Kind.NOT_FOUND


class NotPermitted(Problem):
    """This caller may not, or the person said no."""

    kind = Kind.NOT_PERMITTED


class WrongState(Problem):
    """Another command has to come first."""

    kind = Kind.WRONG_STATE


class OnlyAsked(WrongState):
    """An agent would change a request that it has only been asked about."""


class Conflict(Problem):
    """Something else has the name or the place, or has changed what the caller counted on."""

    kind = Kind.CONFLICT


class CheckFailed(Problem):
    kind = Kind.CHECKS_FAILED


class BadInput(Problem):
    """In the arguments, or in a file that a person wrote."""

    kind = Kind.BAD_INPUT


class Busy(Problem):
    """The same command may work later."""

    kind = Kind.BUSY


class External(Problem):
    """Another program, a server or the system failed."""

    kind = Kind.EXTERNAL


class Unreachable(External):
    """A host did not answer, so what was asked of it may or may not have been done."""


class RunnerFailed(External):
    """A check's job did not reach its end, so the check has neither passed nor failed."""


class Internal(Problem):
    kind = Kind.INTERNAL


class Objection(CheckFailed):
    """The work itself is at fault. Unlike other problems, this can be fixed in the worktree, or waived."""


class Clash(Objection):
    """The work conflicts with its base."""

    kind = Kind.CONFLICT


class PassedOn(Problem):
    """Another problem in new words, which keeps its kind."""

    def __init__(self, kind: Kind, message: str, *, hint: str = "", output: str = "") -> None:
        super().__init__(message, hint=hint, output=output)
        self.kind = kind


def as_problem(error: Problem | OSError) -> Problem:
    if isinstance(error, Problem):
        return error
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    return External(cause, hint="fix that, then run the same command again")
