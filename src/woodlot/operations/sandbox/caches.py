"""Where package managers and build tools keep their caches, which a confined process may write."""

import re
from pathlib import Path
from typing import NamedTuple

from woodlot.system import environment, files, programs
from woodlot.system.environment import Environment
from woodlot.system.platforms import user_folders


class Cache(NamedTuple):
    """Where one tool keeps its caches, and which parts of that folder a confined process may write."""

    programs: str  # if one of these is installed, a missing folder is made; without any, it always is
    home: str  # the tool's own folder, as the first of these that is set: variables, then a default
    writable: str = "./"  # below that, between commas; a folder ends in a slash
    read_only: str = ""  # patterns below `home`: the programs and settings that lie among the caches
    manifest: str = ""  # if given, a missing folder is made only for a project that has such a file


_DATA = "$XDG_DATA_HOME/{0} ~/.local/share/{0}"
_STATE = "$XDG_STATE_HOME/{0} ~/.local/state/{0}"
# Some tools follow macOS's conventions there, and others keep to the folders above.
_NATIVE_DATA = "$XDG_DATA_HOME/{0} " + user_folders.DATA + "/{0}"
_PNPM_HOME = f"$PNPM_HOME $XDG_DATA_HOME/pnpm {user_folders.PNPM_HOME}"
_CRASH_REPORTS = f"{user_folders.CRASH_REPORTS}/"

_CACHES = [
    Cache("", "$XDG_CACHE_HOME ~/.cache"),
    Cache("uv", _DATA.format("uv"), read_only="tools/[!.]* python/[!.]* credentials"),
    Cache("poetry tox virtualenv", _NATIVE_DATA.format("virtualenv")),
    Cache("hatch", _NATIVE_DATA.format("hatch")),
    Cache("pipenv", _DATA.format("virtualenvs")),
    Cache("npm", "~/.npm"),
    Cache("pnpm corepack", _PNPM_HOME, "store/,.tools/"),
    Cache("pnpm corepack", _STATE.format("pnpm")),
    Cache("yarn corepack", "~/.yarn", "berry/"),
    Cache("bun", "$BUN_INSTALL ~/.bun", "install/cache/"),
    Cache("cargo", "$CARGO_HOME ~/.cargo", "git/,registry/,.package-cache,.package-cache-mutate"),
    Cache("go", "$GOPATH ~/go", "pkg/", manifest="go.mod"),
    Cache("java", "~/.m2", "repository/,wrapper/", manifest="pom.xml"),
    Cache("java", "$GRADLE_USER_HOME ~/.gradle", read_only="gradle.properties init.*", manifest="*.gradle*"),
    Cache("dotnet", "~/.nuget", "packages/"),
    Cache("bundle", "~/.bundle", "cache/"),
    Cache("dart flutter", "$PUB_CACHE ~/.pub-cache", read_only="bin global_packages"),
    Cache("mix", "$HEX_HOME ~/.hex", read_only="hex.config"),
    Cache("docker", "$DOCKER_CONFIG ~/.docker", "buildx/"),
    # A browser does not start unless it can write its crash reports.
    Cache("chromium chromium-browser", f"$XDG_CONFIG_HOME/chromium {user_folders.CHROMIUM}", _CRASH_REPORTS),
    Cache("google-chrome", f"$XDG_CONFIG_HOME/google-chrome {user_folders.CHROME}", _CRASH_REPORTS),
]
# Each of these moves one cache to the folder that it names.
_VARIABLES = (
    *("UV_CACHE_DIR", "PIP_CACHE_DIR", "POETRY_CACHE_DIR", "PRE_COMMIT_HOME", "PYTHONPYCACHEPREFIX"),
    *("npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "COREPACK_HOME"),
    *("PLAYWRIGHT_BROWSERS_PATH", "GOCACHE", "GOMODCACHE", "SCCACHE_DIR", "CCACHE_DIR", "DENO_DIR"),
)
_PNPM_STORE_VARIABLES = ("npm_config_store_dir", "pnpm_config_store_dir")
_PNPM_STORE_SETTING = re.compile(r"""(?m)^\s*(?:store-dir\s*=|storeDir:)\s*["']?([^"'\r\n]+)""")
_NPM_CACHE_SETTING = re.compile(r"""(?m)^\s*cache\s*=\s*["']?([^"'\r\n]+)""")


def cache_paths(env: Environment, main_checkout: Path) -> tuple[list[Path], list[Path]]:
    """Return what is to be writable, and what inside that is to stay read-only. Only what exists can be."""
    writable: list[Path] = []
    read_only: list[Path] = []
    for cache in _CACHES:
        home = _first_set(cache.home, env)
        is_used = home.is_dir() or _may_be_used(cache, env, main_checkout)
        for name in cache.writable.split(","):
            path = home / name
            if is_used:
                files.create_if_missing(path, is_folder=name.endswith("/"))
            writable.append(path)
        for pattern in cache.read_only.split():
            read_only += home.glob(pattern)

    writable += [environment.expanded(name, env) for name in user_folders.system_caches()]

    chosen = [env.get(name, "") for name in _VARIABLES]
    chosen.append(_setting(_NPM_CACHE_SETTING, [environment.expanded("~/.npmrc", env)]))
    chosen.append(_chosen_pnpm_store(env, main_checkout))
    for text in chosen:
        path = environment.expanded(text, env)
        if path.is_absolute():
            files.create_if_missing(path, is_folder=True)
            writable.append(path)
    return writable, read_only


def _may_be_used(cache: Cache, env: Environment, main_checkout: Path) -> bool:
    """Whether the cache's tool is installed, and the project has its manifest if it needs one."""
    if cache.programs and not any(programs.find(name, env) for name in cache.programs.split()):
        return False
    return not cache.manifest or _has_file(main_checkout, cache.manifest)


def _has_file(checkout: Path, pattern: str) -> bool:
    """Whether a file matches at the top of the checkout, or up to two folders down."""
    return any(files.matching(checkout, above + pattern) for above in ("", "*/", "*/*/"))


def package_manager_settings(env: Environment, main_checkout: Path) -> dict[str, str]:
    """Return the variables that make uv, and pnpm in a pnpm project, copy files out of their stores.

    They would make hard links, through which an edit in one checkout changes every other.
    """
    settings = {"UV_LINK_MODE": "copy"}
    # npm warns of a setting that it does not know, so only a pnpm project gets these.
    if not _has_file(main_checkout, "pnpm-lock.yaml"):
        return settings

    pnpm = {"package_import_method": "clone-or-copy"}
    if not _chosen_pnpm_store(env, main_checkout):
        # Left to itself, pnpm starts a store on each mount, and in a sandbox the worktree is one.
        pnpm["store_dir"] = str(_first_set(_PNPM_HOME, env) / "store")

    for name, value in pnpm.items():
        settings[f"npm_config_{name}"] = value  # up to pnpm 10
        settings[f"pnpm_config_{name}"] = value
    return settings


def _chosen_pnpm_store(env: Environment, main_checkout: Path) -> str:
    """Return the store that the person or the project has set, or ""."""
    for name, value in env.items():
        if name.lower() in _PNPM_STORE_VARIABLES:
            return value

    own_settings = _first_set(f"$XDG_CONFIG_HOME/pnpm {user_folders.PNPM_SETTINGS}", env)
    setting_files = [
        main_checkout / "pnpm-workspace.yaml",
        main_checkout / ".npmrc",
        environment.expanded("~/.npmrc", env),
        own_settings / "config.yaml",
        own_settings / "rc",
    ]
    return _setting(_PNPM_STORE_SETTING, setting_files)


def _setting(pattern: re.Pattern[str], setting_files: list[Path]) -> str:
    """Return the value that the pattern captures in the first of these files that has it, or ""."""
    for path in setting_files:
        match = pattern.search(files.head(path).decode(errors="replace"))
        if match:
            return match[1].strip()
    return ""


def _first_set(choices: str, env: Environment) -> Path:
    """Return the first of `$VARIABLE/rest` whose variable is set, or else the last choice."""
    *with_variables, default = re.split(r" (?=[$~])", choices)  # the default may have spaces
    for choice in with_variables:
        variable, _, rest = choice.removeprefix("$").partition("/")
        value = env.get(variable, "").partition(":")[0]  # GOPATH is a list
        if value.startswith("/"):
            return Path(value, rest)
    return environment.expanded(default, env)
