"""A merge train: features are stacked, each as its own commit, and checked once."""

from contextlib import suppress
from typing import NamedTuple

from woodlot.model.feature import Checks, Landing
from woodlot.model.problem import Busy, Conflict, Objection, Problem
from woodlot.model.text import listed
from woodlot.operations.checks.memory import surroundings
from woodlot.operations.checks.trial import try_alone, try_quickly
from woodlot.operations.checks.validation import Verdict
from woodlot.operations.landing.car import Car
from woodlot.operations.landing.clearance import Candidate, checks_for, clear, passed
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.move_target import TargetMoved, publish
from woodlot.operations.review.approved import approved_commit
from woodlot.store.tickets import Tickets
from woodlot.system.programs import Killed

_ATTEMPTS = 5  # at a target that something other than woodlot keeps moving


class _Stacked(NamedTuple):
    car: Car
    before: str
    after: str


class Train:
    """Needs the repository's landing lock. Each of our cars ends up merged, or with its problem."""

    def __init__(self, cars: list[Car], tickets: Tickets, *, anyway: bool) -> None:
        self._waiting = [car for car in cars if not car.failed_once]
        self._suspects = [car for car in cars if car.failed_once]
        self._one_by_one: set[Car] = set()
        self._tickets, self._anyway = tickets, anyway
        self._moves = 0

    def run(self) -> None:
        while self._waiting:
            if len(stack := self._stack()) > 1:
                self._land_together(stack)
            else:
                self._land_alone(self._waiting.pop(0))
        # By now the others have shown whether the target can pass.
        for car in self._suspects:
            self._land_alone(car)

    def _stack(self) -> list[_Stacked]:
        """The first, and those that are judged as it is. One that conflicts is left for later."""
        if len(self._waiting) < 2 or not (judge := self._judge(self._waiting[0])):
            return []
        stack: list[_Stacked] = []
        for car in (car for car in self._waiting if self._judge(car) == judge):
            try:
                before = stack[-1].after if stack else car.target_tip()
                if (after := combine(car.space, car.approved, car.target, before)) != before:
                    stack.append(_Stacked(car, before, after))
            except Killed:
                raise
            except Problem:
                pass
            if not stack:
                break
        return stack

    def _judge(self, car: Car) -> tuple[list[Checks], str] | None:
        """Its commands and what they are given. None if it goes alone, as does one that is known to fail."""
        review = car.space.feature.review
        if (
            review is None
            or review.passed is False
            or car in self._one_by_one
            or not (checks := checks_for(car.space))
        ):
            return None
        return checks, surroundings(car.space)

    def _land_together(self, stack: list[_Stacked]) -> None:
        try:
            good, verdict = self._longest_passing(stack)
            if verdict:
                self._publish(stack[:good], verdict)
            if good < len(stack):
                self._suspect(stack[good], after_a_pass=good > 0)
        except TargetMoved:
            self._moves += 1
            if self._moves >= _ATTEMPTS:
                self._one_by_one.update(self._waiting)
        except Killed:
            raise
        except Problem:  # alone, each finds out whether it is the cause
            self._one_by_one |= {stacked.car for stacked in stack}

    def _longest_passing(self, stack: list[_Stacked]) -> tuple[int, Verdict | None]:
        """By bisection: how many cars from the front have passed together, where one more has failed."""
        good, bad, tried, found = 0, len(stack) + 1, len(stack), None
        while bad - good > 1:
            verdict = self._check(stack[:tried])
            good, bad, found = (tried, bad, verdict) if verdict.passed else (good, tried, found)
            tried = (good + bad) // 2
        return good, found

    def _check(self, stack: list[_Stacked]) -> Verdict:
        car = stack[0].car
        what = f"validation of {listed(stacked.car.space.feature.name for stacked in stack)}, merged"
        for checks in checks_for(car.space):
            verdict = try_quickly(car.space, what, stack[-1].after, checks, target=car.target)
            if not verdict.passed:
                break
        return verdict

    def _publish(self, stack: list[_Stacked], verdict: Verdict) -> None:
        still_waiting = {ticket.feature for ticket in self._tickets.waiting()}
        for car, _, _ in stack:  # in the queue or during validation, its worktree may have changed
            with car.answering_for_itself():
                car.space.reload()
                if approved_commit(car.space) != car.approved or not (
                    car.ours or car.space.feature.id in still_waiting
                ):
                    raise Conflict(f"{car.space.feature.name} changed in the queue", hint=car.retry_command)
            if car.problem:
                self._waiting.remove(car)
                raise TargetMoved  # or as good as: the rest must be stacked again
        whole = (stack[0].before, stack[-1].after)
        publish(
            {
                car: Landing(car.target, before, after, *passed(car.space, verdict), whole)
                for car, before, after in stack
            }
        )
        self._waiting = [car for car in self._waiting if car.space.feature.open]

    def _suspect(self, failed: _Stacked, *, after_a_pass: bool) -> None:
        car = failed.car
        car.failed_once, car.failed_on = True, None if after_a_pass else failed.before
        self._waiting.remove(car)
        self._suspects.append(car)
        if not car.ours:
            self._tickets.mark_failed(car.space.feature.id)
        # If it is the target that fails, every bisection would end at the first car.
        if len(self._suspects) > 1 and not after_a_pass:
            alone = (
                try_alone(car.space, failed.before, checks, car.target) for checks in checks_for(car.space)
            )
            if not all(verdict.passed for verdict in alone):
                self._one_by_one.update(self._waiting)

    def _land_alone(self, car: Car) -> None:
        if not car.ours:
            return None
        with car.answering_for_itself():
            for _ in range(_ATTEMPTS):
                landing = self._checked_landing(car, car.target_tip())
                approved_commit(car.space)  # in the queue or during validation, the worktree may have changed
                with suppress(TargetMoved):
                    return publish({car: landing})
                car.failed_once = False
            raise Busy(f"{car.target} keeps moving", hint=car.retry_command)

    def _checked_landing(self, car: Car, tip: str) -> Landing:
        space, target = car.space, car.target
        try:
            result = combine(space, car.approved, target, tip)
            if result == tip:
                return Landing(target, tip, result, f"not run: {target} had the change already")
            candidate = Candidate(result, target, tip, "merge", car.failed_once, car.failed_on in (None, tip))
            return Landing(target, tip, result, *clear(space, candidate, anyway=self._anyway))
        except Objection as failure:
            from woodlot.operations.landing.turn_back import turn_back  # it loads all that talks to agents

            raise turn_back(space, failure, target, tip) from None
