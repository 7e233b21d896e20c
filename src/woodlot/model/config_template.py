"""The commented config that `init` writes."""

import tomli_w

# Key -> its comment and an example value.
_KEYS: dict[str, tuple[str, object]] = {
    "setup_script": (
        "Makes a new worktree fit to work in. Unset, it is detected; empty, nothing runs.",
        "make deps",
    ),
    "validation_command": ("Must pass before review, and on a merged result.", "make test"),
    "cleanup_script": ("Runs just before a worktree is removed.", "docker compose down"),
    "env_file": ("A dotenv file in the main checkout, loaded for scripts and the agent.", ".env"),
    "worktree_dir": ("Where worktrees go. {repo} is this folder's name.", "../{repo}.worktrees"),
}


def config_template(values: dict[str, str]) -> str:
    """Keys without a value are left as commented examples."""
    blocks = ["# Settings for woodlot. Commands run with `sh -c` in a feature's worktree.\n"]
    for key, (comment, example) in _KEYS.items():
        line = tomli_w.dumps({key: values.get(key) or example})
        blocks.append(f"# {comment}\n{'' if values.get(key) else '# '}{line}")
    return "\n".join(blocks)
