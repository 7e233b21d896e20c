"""What a shell command would do, as far as that can be told without running it. When unsure, nothing."""
