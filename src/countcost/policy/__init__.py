"""Rules that turn a model's output into actions."""
