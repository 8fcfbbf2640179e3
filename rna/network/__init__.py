"""The triple (ring, digraph, activations), and its dynamics."""

from rna.network.composition import parallel, series, subnetwork
from rna.network.network import Network, require_network
from rna.network.settling import Settled

__all__ = ["Network", "Settled", "parallel", "require_network", "series", "subnetwork"]
