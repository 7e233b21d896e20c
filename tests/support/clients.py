"""The pinned agent clients, set up as if their user had logged in and trusted the project.

Each `enable_` function puts a client on a world's PATH, points it at a scripted model, and has it trust the folders
in `trusted`.
"""

import json

import tomli_w

from support.project import Folder
from support.requirements import require_marker
from support.world import CHECKOUT

CLIENTS = CHECKOUT / ".clients" / "node_modules" / ".bin"
_KEY = "sk-scripted-model-needs-no-real-key"


def _provide_client(world, name):
    require_marker("client")
    world.provide(name, CLIENTS / name)


def enable_claude(world, model, trusted):
    _provide_client(world, "claude")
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


def enable_codex(world, model, trusted):
    _provide_client(world, "codex")
    world.env["SCRIPTED_KEY"] = _KEY
    provider = {
        "name": "scripted",
        "base_url": f"{model.url}/v1",
        "wire_api": "responses",
        "env_key": "SCRIPTED_KEY",
    }
    config = {
        "model": "gpt-5.5",
        "model_provider": "scripted",
        "model_providers": {"scripted": provider | {"request_max_retries": 0, "stream_max_retries": 0}},
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},
        "projects": {str(folder): {"trust_level": "trusted"} for folder in trusted},
        # The test's whole world is under /tmp, which the sandbox would otherwise let the agent write.
        "sandbox_workspace_write": {"exclude_slash_tmp": True},
    }
    Folder(world, world.home).write(".codex/config.toml", tomli_w.dumps(config))


def enable_gemini(world, model, trusted):
    _provide_client(world, "gemini")
    world.env |= {"GEMINI_API_KEY": _KEY, "GOOGLE_GEMINI_BASE_URL": model.url}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    home = Folder(world, world.home)
    home.write(".gemini/settings.json", json.dumps(settings))
    home.write(".gemini/trustedFolders.json", json.dumps({str(folder): "TRUST_FOLDER" for folder in trusted}))


def enable_opencode(world, model, trusted):
    _provide_client(world, "opencode")
    for download in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        world.env[f"OPENCODE_DISABLE_{download}"] = "1"
    world.env["npm_config_offline"] = "true"

    provider = {
        "options": {"baseURL": f"{model.url}/v1", "apiKey": _KEY},
        "models": {"claude-sonnet-4-5": {}},
    }
    config = {"model": "anthropic/claude-sonnet-4-5", "provider": {"anthropic": provider}}
    Folder(world, world.home).write(".config/opencode/opencode.json", json.dumps(config))


def enable_copilot(world, model, trusted):
    _provide_client(world, "copilot")
    world.env |= {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": model.url,
        "COPILOT_PROVIDER_API_KEY": _KEY,
        "COPILOT_MODEL": "claude-sonnet-4.6",
        "XDG_CACHE_HOME": str(CHECKOUT / ".clients" / "cache"),  # it unpacks itself there, which is slow
    }
    Folder(world, world.home).write(
        ".copilot/config.json", json.dumps({"trustedFolders": list(map(str, trusted))})
    )
