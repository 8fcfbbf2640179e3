"""The triple (ring, digraph, activations), and its dynamics."""

from rna.network.composition import parallel, series, subnetwork
from rna.network.network import Network
from rna.network.network import require_network as require_network
from rna.network.settling import Settled

__all__ = ["Network", "Settled", "parallel", "series", "subnetwork"]
