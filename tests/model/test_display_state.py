"""What a person is told to type next."""

import pytest

from support.records import NOW, draft
from woodlot.model.features.display_state import Observed, display_state
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Need
from woodlot.model.sessions.activity import Activity
from woodlot.model.sessions.stalls import STOPPED_EARLY
from woodlot.model.transitions.blocks import block


@pytest.mark.parametrize(
    ("activity", "advice"),
    [(Activity.IDLE, "woodlot send login TEXT"), (Activity.WAITING, "woodlot attach login")],
)
def test_send_is_not_advised_once_the_agent_is_at_a_dialog(activity, advice):
    feature = block(draft(phase=Phase.IMPLEMENTING), Need.INPUT, STOPPED_EARLY, NOW)
    assert display_state(feature, activity, Observed()).next_command == advice
