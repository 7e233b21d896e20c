import shlex
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodlot.model.features.names import command, file_name, name_from_task
from woodlot.model.text import plain, printable, printable_code

pytestmark = pytest.mark.quick

branch_names = st.text("ab/.+%-", min_size=1, max_size=4).filter(lambda name: "/." not in name)


@given(st.text(st.characters()))
def test_printable_text_has_no_control_codes_and_encodes(text):
    shown = printable(text)
    assert all(unicodedata.category(char) not in ("Cc", "Cs") for char in shown if char not in "\n\t")
    assert printable(shown) == shown


def test_direction_overrides_are_spelt_out():
    assert printable("if admin\u202e") == "if admin\\u202e"


def test_a_diff_also_shows_characters_of_no_width():
    assert printable_code("é\u200d\U000e0041") == "é\\u200d\\U000e0041"


def test_plain_output_has_no_colours_or_overdrawn_progress():
    assert plain("10%\r\x1b[32mdone\x1b[0m\r\nnext") == "done\nnext"


@given(branch_names, branch_names)
def test_different_names_get_different_visible_folders(one, other):
    assert (file_name(one) == file_name(other)) == (one == other)
    assert "/" not in file_name(one) and not file_name(one).startswith(".")


@given(st.text("a$'\"; -", min_size=1))
def test_a_suggested_command_carries_the_name_through_a_shell(name):
    assert shlex.split(command("show", name))[-1] == name


def test_colour_codes_stay_out_of_a_name():
    assert name_from_task("Fix \x1b[31mlogin\x1b[0m page") == "fix-login-page"
