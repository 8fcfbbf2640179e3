"""Hensel's letters for the ways that live cells can lie around a cell, up to symmetry."""

import numpy as np

# For 1 to 4 live neighbours, an example of each letter, by compass points. A letter of 5 to 7
# neighbours is the complement of the same letter of 3 to 1.
_EXAMPLES = {
    1: "c:NW e:N",
    2: "c:NW,NE e:N,W a:NW,N i:W,E k:NW,E n:NE,SW",
    3: "c:NW,NE,SW e:N,W,E a:NW,N,W i:NW,N,NE k:N,E,SW n:NW,NE,W j:N,NE,W q:N,NE,SW r:NW,W,E "
    "y:NW,E,SW",
    4: "c:NW,NE,SW,SE e:N,W,E,S a:NW,N,NE,W i:NW,NE,W,E k:NW,N,E,SW n:NW,N,NE,SW j:N,W,E,SW "
    "q:N,NE,E,SW r:NW,N,W,E y:NW,NE,E,SW t:NW,W,E,SW w:N,NE,W,SW z:NE,W,E,SW",
}
_COMPASS = np.array([["NW", "N", "NE"], ["W", "", "E"], ["SW", "S", "SE"]])
Cells = tuple[int, ...]


def arrangements(count: int) -> dict[str, set[Cells]]:
    """Return each letter's arrangements of 3×3 cells, in reading order with a dead centre.

    >>> {letter: len(cells) for letter, cells in arrangements(2).items()}
    {'c': 4, 'e': 4, 'a': 8, 'i': 2, 'k': 8, 'n': 2}
    """
    found = {}
    for example in _EXAMPLES.get(min(count, 8 - count), ":none").split():
        letter, points = example.split(":")
        cells = (np.isin(_COMPASS, points.split(",")) != (count > 4)) & (_COMPASS != "")
        images = (np.rot90(image, turns) for image in (cells, cells.T) for turns in range(4))
        found[letter] = {tuple(image.ravel().astype(int).tolist()) for image in images}
    return found
