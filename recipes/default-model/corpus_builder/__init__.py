"""Builds the training corpus of the bundled models from the repositories in a manifest."""
