"""What an installed copy must do: run compiled, find attractors, and use or name its extras."""

import sys
from importlib import resources

import rna

assert "site-packages" in rna.__file__
assert all(resources.files(package).joinpath("py.typed").is_file() for package in ("rna", "rings"))

found = rna.attractors(rna.models.budding_yeast())
assert (found.count, found[0].basin_size) == (7, 1764)

net = rna.models.random("Z/7", 2000, 8, "x**3 + 1", seed=0)
net.run(net.random_state(0, 64), 100)
assert net.explain().path == "compiled"

for name in dir(rna):
    getattr(rna, name)

try:
    table = rna.sweep(lambda seed: {"double": 2 * seed}, {"seed": range(3)})
except rna.MissingExtraError:
    assert "--extras" not in sys.argv
else:
    assert table["double"].tolist() == [0, 2, 4]
    rna.estimators.RNAClassifier(random_state=0).fit([[0], [1]], ["no", "yes"])
    rna.explore(rna.models.budding_yeast())
print("The installed copy works", *sys.argv[1:])
