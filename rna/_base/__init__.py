"""Errors, limits, progress and seeds."""
