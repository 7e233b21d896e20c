"""When a usage limit lifts, by each way of saying so."""

from datetime import UTC, datetime

import pytest

from woodlot.model.sessions.usage_limits import is_limit, lifts_at

pytestmark = pytest.mark.quick

NOON = datetime(2026, 12, 30, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("You've hit your session limit · resets 3pm (Europe/Berlin)", 2 * 3600),
        ("5-hour limit reached · resets 9:30am (UTC)", 21.5 * 3600),
        ("You've hit your weekly limit · resets Jan 2, 12am (UTC)", 60 * 3600),
        (f"Claude AI usage limit reached|{NOON + 500:.0f}", 500),
        ("You've hit your usage limit. Try again in 1 day 2 hours 3 minutes.", 93780),
        ("Quota exceeded. Please retry in 12.5s.", 12.5),
        ("Your quota will reset after 1h2m3s.", 3723),
    ],
)
def test_a_named_time_is_kept_to(error, seconds):
    assert is_limit(error) and 0 < lifts_at(error, NOON, 1) - NOON - seconds <= 5


@pytest.mark.parametrize(
    "error",
    ["429 Too Many Requests", "rate_limit, resets 99pm (No/Where)", "limit reached · resets 11:45am (UTC)"],
)
def test_without_one_it_is_tried_ever_less_often(error):
    assert is_limit(error) and [lifts_at(error, NOON, times) - NOON for times in (1, 2, 500)] == [30, 60, 900]


def test_other_errors_are_not_limits():
    assert not any(map(is_limit, ["API Error: 401 invalid key", "Prompt is too long", "529 Overloaded"]))
