"""Finite networks as Boolean constraints: decision diagrams, clauses, and rules for AEON."""
