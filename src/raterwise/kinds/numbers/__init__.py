"""Answers that are one number. docs/model-numbers.md explains the default model."""
