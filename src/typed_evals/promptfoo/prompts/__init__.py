"""The prompts of a config: where they come from, and how each is rendered for a test."""
