import pytest

from woodlot.model.sessions.stalls import is_prompt

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    "line", ["Go on? [y/N] ", "Add it? (Y)es/(N)o [Yes]: ", "> ", "Which? ", "Password: "]
)
def test_a_line_that_asks_for_input_is_a_prompt(line):
    assert is_prompt(line)


@pytest.mark.parametrize(
    "line", ["", "Thinking...", "I will change these files:", "tests/test_a.py ....", "<div>"]
)
def test_a_line_of_output_is_no_prompt(line):
    assert not is_prompt(line)
