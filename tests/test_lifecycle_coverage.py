"""Each section of the lifecycle specification, and the tests that show it."""

import ast
from pathlib import Path

import pytest

SEVEN_PHASES = "commands/test_worktree_state.py::test_all_seven_phases_in_order_with_every_wrong_move_refused"
HOOKS = "commands/test_scripts.py::test_hooks_and_scripts_run_in_order_with_their_variables"
SHIMS = "commands/test_worktree_state.py::test_the_shims_run_with_uv_and_as_a_hook"
TOOLCHAINS = "commands/test_real_toolchains.py::test_the_baseline_passes_and_the_gate_sees_the_worktrees_code"
BASELINE_FAILS = "commands/test_scripts.py::test_a_failed_baseline_is_recorded_and_can_be_passed"
ASKED = "commands/test_scripts.py::test_at_a_terminal_the_person_is_asked"

SECTIONS = {
    "Overview": [SEVEN_PHASES, HOOKS],
    "Phases: Created": ["commands/test_looking.py::test_new_and_path_print_the_worktree_and_nothing_else"],
    "Phases: Initialized": [
        TOOLCHAINS,
        "model/test_toolchains.py::test_commands_follow_the_manifest_and_the_lock_file",
    ],
    "Phases: Validated": [BASELINE_FAILS, ASKED],
    "Phases: Implementing": ["hook/test_file_tools.py::test_edits_follow_the_phase"],
    "Phases: Human-Manual-Review": [
        "commands/test_review_gate.py::test_the_request_shows_what_a_reviewer_needs",
        "commands/test_review_gate.py::test_approval_needs_the_tree_and_commits_exactly_it",
    ],
    "Phases: Merged": ["commands/test_merge.py::test_nothing_lands_without_approval"],
    "Phases: Cleaned": ["commands/test_merge.py::test_an_approved_feature_lands_and_is_cleaned", HOOKS],
    "Environment Variables": [HOOKS],
    "Configuration: the config": [
        HOOKS,
        "commands/test_scripts.py::test_run_has_the_folder_ports_and_env_file",
        "commands/test_creating.py::test_placement_can_be_set",
    ],
    "Configuration: the status file": [
        "store/test_registry.py::test_a_record_has_every_shared_field_and_the_status_file_every_key"
    ],
    "Without Configuration": [TOOLCHAINS],
    "Error Handling": [
        "commands/test_scripts.py::test_a_failed_set_up_blocks_until_it_is_retried",
        BASELINE_FAILS,
        ASKED,
        "commands/test_scripts.py::test_a_missing_script_warns_and_is_skipped",
    ],
    "Valid Transitions": [SEVEN_PHASES, "model/test_transitions.py::test_only_the_next_phase_is_allowed"],
    "CLI Usage": [SEVEN_PHASES, SHIMS],
    "Protection Hook": [
        SHIMS,
        "hook/test_file_tools.py::test_woodlots_own_files_are_closed_to_every_session",
    ],
}


@pytest.mark.parametrize("section", SECTIONS)
def test_the_tests_named_for_a_section_exist(section):
    for file, _, name in (test.partition("::") for test in SECTIONS[section]):
        module = ast.parse((Path(__file__).parent / file).read_text())
        assert name in {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
