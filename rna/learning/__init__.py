"""Multilayer networks, and how they learn."""

from rna.learning.multilayer import Multilayer

__all__ = ["Multilayer"]
