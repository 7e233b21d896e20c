import pytest

from woodlot.model.dependencies import may_have_dropped

FILES = {"scripts/setup.sh": "for tool in $(cat tools.list); do ./install $tool; done; ./generate protos/"}


@pytest.mark.parametrize(
    ("path", "gone", "dropped"),
    [
        *(
            (path, False, True)
            for path in ("requirements/test.txt", "web/package.json", "uv.lock", "setup.py", "go.mod")
        ),
        *((path, False, True) for path in ("scripts/setup.sh", "tools.list", "protos/user.proto", "Gemfile")),
        ("protos/old.py", True, True),
        *(
            (path, False, False)
            for path in ("src/app.py", "README.md", "src/lock.py", "data/rows.csv", "protos/new.py")
        ),
        ("notes.txt", True, False),
    ],
)
def test_only_what_set_up_may_have_read_makes_it_start_cold(path, gone, dropped):
    assert may_have_dropped({path: gone}, "sh scripts/setup.sh", lambda name: FILES.get(name, "")) is dropped
