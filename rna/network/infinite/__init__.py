"""Networks on infinite digraphs. They answer exactly, by running finite windows of themselves."""

from rna.network.infinite.configuration import Configuration, History
from rna.network.infinite.digraph import InfiniteNetwork
from rna.network.infinite.lattice import InfiniteLattice

__all__ = ["Configuration", "History", "InfiniteLattice", "InfiniteNetwork"]
