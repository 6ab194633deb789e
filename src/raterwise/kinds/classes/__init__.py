"""Answers that are one class or one grade. docs/model-classes.md explains the default model."""
