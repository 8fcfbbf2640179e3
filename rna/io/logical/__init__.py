"""Logical models, in .bnet and SBML-qual."""
