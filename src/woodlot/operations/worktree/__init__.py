"""One feature's files: setting them up, running scripts among them, and saving them.

- `set_up` prepares a fresh checkout. It copies the files that git does not carry (`copies`), initializes `submodules`,
  and runs git's post-checkout hook (`git_hooks`) and then the set-up script.
- `scripts.run` runs every command of the repository's. It requires trust, saves a checkpoint, builds the environment
  (`variables`) and enters the sandbox. Set-ups and checks first wait for one of the `check_slots`.
- `checkpoints` saves the files in private refs, and `generated_files` tells what scripts wrote from work.
- `landed` says how much of the work is on the target already.
- `dev` runs the dev server, `run` serves `woodlot run`, and `base_checkout` its --base.

It may use `sandbox`, `repository` and `core`.
"""
