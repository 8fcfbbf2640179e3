import json

import numpy as np
import pytest

import rna

GRAPHS = [
    "celegans_herm_edgelist.csv",
    "celegans_herm_igraph.graphml",
    "celegansneural.gml",
    "drosophila_left_adjacency.csv",
]


@pytest.mark.parametrize("name", GRAPHS)
def test_connectome_counts(name, data):
    expected = json.loads((data / "graphs/expected.json").read_text())["graphs"][name]
    net = rna.load(data / "graphs" / name, "Z")
    sources, targets, weights = net.arcs()
    found = {
        "nodes": len(net.nodes),
        "arcs": net.arc_count,
        "distinct_ordered_pairs": len(set(zip(sources, targets, strict=True))),
        "self_loops": np.count_nonzero(sources == targets),
        "arcs_without_weight": sum(w is None for *_, w in net.graph.edges(data="weight")),
        "zero_weight_arcs": np.count_nonzero(weights == 0),
        "total_weight": weights.sum(),
    }
    assert found == {key: expected[key] for key in found}
    assert net.weight_key == expected.get("weight_attribute", net.weight_key)


@pytest.mark.parametrize("name", ["G1.txt", "G11.txt", "G22.txt", "G43.txt"])
def test_gset_counts(name, data):
    expected = json.loads((data / "maxcut/expected.json").read_text())["instances"][name]
    net = rna.load(data / "maxcut" / name, "Z")
    weights = net.arcs()[2]
    assert (len(net.nodes), net.arc_count) == (expected["nodes"], 2 * expected["edges"])
    assert weights.sum() == 2 * expected["total_weight"]
    assert np.unique(weights).tolist() == expected["weights"]
