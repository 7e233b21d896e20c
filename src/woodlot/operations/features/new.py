"""`new`: a feature to work on by hand."""

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order
from woodlot.operations.preparation.steps import prepare
from woodlot.operations.sessions.claim import claim_for_caller
from woodlot.system.repository import Repository


def new(fleet: Fleet, repository: Repository, order: Order, *, claim: bool) -> Feature:
    held = fleet.caller.held
    repeat = held and held.name == order.name and held.phase in PREPARING  # after its shell timed out
    if not repeat:
        fleet.caller.permit("new")
    feature = create(fleet, repository, order)
    return prepare(fleet, claim_for_caller(fleet, feature) if claim else feature)
