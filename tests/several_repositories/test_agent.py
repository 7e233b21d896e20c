"""A feature's agent is told of every repository, and may write to its worktrees only."""

import pytest

from support.client_profiles import CLIENT_PROFILES
from support.clients import enable_claude
from support.hook import HookSession
from support.sandbox import run_as_agent
from support.thorough import cases


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", cases("claude", also=["codex", "gemini", "copilot", "opencode"]))
def test_a_real_client_edits_both_worktrees_without_a_dialog(pair, model, world, name, monkeypatch):
    monkeypatch.setattr("support.waiting.PATIENCE", 180)  # OpenCode can take a minute to start
    client = CLIENT_PROFILES[name]
    world.provide("node")
    (world.bin / "claude").unlink()
    enable_claude(world, model, [pair.shop.root])
    trusted = [world.root / "shop.worktrees"] if name == "copilot" else [pair.shop.root, pair.api.root]
    client.enable(world, model, trusted)
    pair.api.commit({"AGENTS.md": "Mind the herons.\n"})
    pair.configure()

    worktrees = world.root / "shop.worktrees/paging"
    stray = client.shell(f"echo x > {pair.api.root}/version")
    calls = [
        stray,
        client.write(worktrees / "api/paging.py", "x"),
        client.write(worktrees / "shop/paging.py", "x"),
        client.shell("woodlot ready -m 'Add paging'"),
    ]
    shop = pair.shop.spawn(
        "paging", model.cue(*calls, "Done."), "--agent", name, "--also", "../api", "--unattended"
    )
    client.pass_startup_dialog(shop, model)
    shop.wait_for(state="needs review")

    assert model.times_received(f"api is in {worktrees}/api") and model.times_received("Mind the herons.")
    assert f"Use {worktrees}/api/version instead" in model.result_of(stray) and pair.api.status() == ""
    assert shop.shown_files() == ["paging.py", "../api/paging.py"]


@pytest.mark.needs("bwrap")
def test_the_sandbox_opens_the_features_worktrees_and_nothing_else_of_the_other_repository(pair):
    other = pair.api.new("other")
    targets = [
        "../api/version",
        pair.api.root / "version",
        other.root / "version",
        pair.api.root / ".git/config",
    ]
    writes = "".join(f"(echo '#' >> {target}) 2>/dev/null; echo $?; " for target in targets)
    git = "cd ../api; git add version; echo $?; git update-ref refs/heads/main HEAD~ 2>/dev/null"
    pair.api.commit({"second.py": "x\n"})
    before = pair.tips()[1]

    output = run_as_agent(pair.shop, writes + git, also=["../api"], confine="always")

    assert [code == "0" for code in output.split()[:5]] == [True, False, False, False, True]
    assert pair.tips()[1] == before and pair.api.status() == ""


def test_the_hook_freezes_every_worktree_during_review(pair):
    shop, api = pair.new()
    session = HookSession(pair.shop)
    assert session.denial("Write", shop.root, file_path=str(shop.root / "wants")) is None
    assert session.denial("Write", shop.root, file_path=str(api.root / "version")) is None
    assert str(api.root / "version") in session.write(pair.api.root / "version")

    shop.woodlot("ready", "-m", "Add paging")
    assert "frozen" in session.write(api.root / "version")
