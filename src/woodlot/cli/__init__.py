"""The commands that people and agents type."""
