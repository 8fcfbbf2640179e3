"""Exhaustive searches, beside BoolNet (Debian's r-cran-boolnet)."""

import shutil
import subprocess

import numpy as np

import rna
from benchmarks.harness import Row, best, peak_memory

TITLE = "Every attractor"

_BOOLNET = """
library(BoolNet)
genes <- paste0("g", seq_along(interactions))
names(interactions) <- genes
fixed <- setNames(rep(-1, length(genes)), genes)
net <- structure(list(interactions=interactions, genes=genes, fixed=fixed), class="BooleanNetwork")
seconds <- system.time(found <- getAttractors(net))[["elapsed"]]
cat(seconds, sapply(found$attractors, function(a) c(a$basinSize, ncol(a$involvedStates))))
"""


def boolean_network(size, degree, seed):
    """Return a random Boolean network, with its sources and truth tables by node."""
    rng = np.random.default_rng(seed)
    sources = np.array([rng.choice(size, degree, replace=False) for _ in range(size)])
    tables = rng.integers(2, size=(size, 2**degree))
    net = rna.Network.from_arcs(
        "Z",
        range(size),
        sources.ravel(),
        np.repeat(np.arange(size), degree),
        np.tile(2 ** np.arange(degree)[::-1], size),
        {node: rna.activations.Table(table) for node, table in enumerate(tables)},
        alphabet=(0, 1),
    )
    return net, sources, tables


def boolnet(sources, tables):
    """Return BoolNet's own time for the search, and its (basin, period) pairs."""

    def vector(numbers):
        return f"c({','.join(map(str, numbers))})"

    rules = ",\n".join(
        f"list(input={vector(inputs + 1)}, func={vector(table)}, expression='')"
        for inputs, table in zip(sources, tables, strict=True)
    )
    script = f"interactions <- list({rules})\n{_BOOLNET}"
    output = subprocess.run(
        ["Rscript", "-"], input=script, text=True, capture_output=True, check=True
    )
    seconds, *numbers = map(float, output.stdout.split())
    return seconds, sorted(zip(numbers[::2], numbers[1::2], strict=True))


def bench_boolean():
    for size, degree, target in ((24, 4, "15× / 40×"), (22, 2, ""), (20, 8, "")):
        net, sources, tables = boolean_network(size, degree, seed=0)
        work = f"Boolean, {size} nodes, in-degree {degree}, with basins"
        found, seconds = best(lambda net=net: rna.attractors(net))
        if not shutil.which("Rscript"):
            yield Row(work, seconds, "BoolNet is not installed")
            continue
        theirs, expected = boolnet(sources, tables)
        assert sorted((a.basin_size, a.period) for a in found) == expected
        yield Row(work, seconds, "BoolNet", theirs, target)


def bench_others():
    cases = {
        "Z/7, x³+1, 9 nodes (40 million states)": rna.models.random("Z/7", 9, 3, "x**3 + 1", 0),
        "GF(4), x²+x, 11 nodes (4 million)": rna.models.random("GF(4)", 11, 3, "x**2 + x", 0),
        "R, sign, 22 nodes, all pairs joined": rna.models.random("R", 22, 22, "sign", 0),
        "Z/5, x³, 9 nodes (2 million)": rna.models.random("Z/5", 9, 9, "x**3", 1),
    }
    for work, net in cases.items():
        yield Row(work, best(lambda net=net: rna.attractors(net))[1])


def bench_memory():
    yield peak_memory(
        "Boolean, 30 nodes, in-degree 4 (2³⁰ states)",
        "import rna\nfrom benchmarks.attractors import boolean_network\n"
        "assert rna.attractors(boolean_network(30, 4, 0)[0]).basin_sizes.sum() == 2**30",
        limit_gib=6,
    )
    yield peak_memory(
        "2³⁰ states and 2²⁰ attractors: 20 bits that hold, 10 that copy them",
        "import networkx as nx, rna\n"
        "net = rna.Network('Z/2', nx.DiGraph([(v % 20, v) for v in range(30)]), 'x')\n"
        "assert rna.attractors(net, method='enumeration').count == 2**20",
        limit_gib=6,
    )
