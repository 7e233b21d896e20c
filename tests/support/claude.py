"""The pinned Claude Code, set up as if its user had logged in and trusted the project."""

import json

from support.world import CHECKOUT

CLIENTS = CHECKOUT / ".clients" / "node_modules" / ".bin"
_KEY = "sk-scripted-model-needs-no-real-key"


def enable_claude(world, model, trusted):
    world.provide("claude", CLIENTS / "claude")
    world.env |= {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": _KEY,
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [_KEY[-20:]]},
        "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in trusted},
    }
    (world.home / ".claude.json").write_text(json.dumps(state))
