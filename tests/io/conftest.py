from collections import Counter

import pytest

import rna


@pytest.fixture
def load(tmp_path):
    """Load text or bytes as a file, over Q unless told otherwise."""

    def load(contents, suffix=".csv", ring="Q", **options):
        path = tmp_path / f"graph{suffix}"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return rna.load(path, ring, **options)

    return load


@pytest.fixture
def arcs():
    """Count a network's arcs as (source, target, weight as text)."""

    def arcs(net):
        sources, targets, weights = net.arcs()
        texts = map(net.ring.format, net.ring.to_elements(weights))
        return Counter(
            (net.nodes[u], net.nodes[v], w) for u, v, w in zip(sources, targets, texts, strict=True)
        )

    return arcs
