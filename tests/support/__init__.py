"""Real git, tmux and agent clients in a throwaway HOME. Only the model is scripted."""
