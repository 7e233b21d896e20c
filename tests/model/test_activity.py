import pytest

from woodlot.model.sessions.activity import ActivityEntry, activity_state

pytestmark = pytest.mark.quick


def after(story):
    """Words such as `call:1@helper` are signals: kind, call id, subagent."""
    signals = []
    for at, word in enumerate(story.split()):
        word, _, actor = word.partition("@")
        kind, _, call = word.partition(":")
        signals.append(ActivityEntry(at, kind, call, actor, "why" if kind in ("ask", "error") else ""))
    return activity_state(signals)


@pytest.mark.parametrize(
    ("story", "activity", "mid_call"),
    [
        ("launch", "unknown", False),
        ("launch start", "idle", False),
        ("start prompt call:1", "working", True),
        ("start prompt call:1 result:1", "working", False),
        ("start prompt call:1 call:2 result:1", "working", True),
        ("start prompt call:1 ask", "waiting", True),
        ("start prompt call:1 ask result:1", "working", False),
        ("start prompt call:1 ask call:2@helper result:2@helper", "waiting", True),
        ("start prompt call:1@helper ask@helper stop", "waiting", True),
        ("start prompt error", "waiting", False),
        ("start prompt error prompt", "working", False),
        ("start prompt call:1 stop", "idle", False),
        ("start prompt call:1 ask launch", "unknown", False),
        ("start prompt call:1 ask answered", "working", True),
        ("start prompt call:1 ask interrupted", "idle", False),
        ("start prompt pause", "working", False),
        ("start end", "stopped", False),
    ],
)
def test_signals_add_up_to_an_activity(story, activity, mid_call):
    assert (after(story).activity, after(story).mid_call) == (activity, mid_call)
