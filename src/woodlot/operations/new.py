"""`new`: a feature to work on by hand."""

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING
from woodlot.operations.create import create
from woodlot.operations.enrol import Order
from woodlot.operations.fleet import Fleet
from woodlot.operations.hold import claim_for_caller
from woodlot.operations.prepare import prepare
from woodlot.system.repository import Repository


def new(fleet: Fleet, repository: Repository, order: Order, *, claim: bool) -> Feature:
    held = fleet.caller.held
    repeat = held and held.name == order.name and held.phase in PREPARING  # after its shell timed out
    if not repeat:
        fleet.caller.permit("new")
    feature = create(fleet, repository, order)
    return prepare(fleet, claim_for_caller(fleet, feature) if claim else feature)
