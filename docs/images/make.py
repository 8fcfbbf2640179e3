"""Draws the figures in this folder: python docs/images/make.py"""

from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import rna
from rna import models, viz


def save(figure, name):
    path = Path(__file__).parent / name
    figure.savefig(path, dpi=130)
    with Image.open(path) as image:
        smaller = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    smaller.save(path, optimize=True)


def yeast():
    net = models.budding_yeast()
    rest = {protein: int(protein in ("Cdh1", "Sic1")) for protein in net.nodes}
    figure = plt.figure(figsize=(9.5, 4), layout="constrained")
    left, right = figure.subfigures(1, 2)
    viz.draw(net, rest, labels=False, legend=False, ax=left.subplots())
    viz.basins(net, legend=False, ax=right.subplots())
    left.suptitle("The yeast cell cycle, at rest")
    right.suptitle("All 2,048 states: 1,764 flow to rest")
    save(figure, "yeast.png")


def missing_path():
    mlp = rna.Multilayer.dense([2, 2, 2, 1])
    formula = r"a^4_1(1-a^4_1) w^3_{11} a^3_1(1-a^3_1) w^2_{11} a^2_1(1-a^2_1) a^1_1"
    verdict = rna.check_derivative(mlp, formula, of="y_1", wrt="w^1_{11}", notation="tutorial")
    figure, ax = plt.subplots(figsize=(6.4, 2.5), layout="constrained")
    viz.paths(verdict, ax=ax)
    figure.suptitle(rf"$\partial y_1 / \partial w^1_{{11}} \neq {formula}$")
    figure.supxlabel(f"{verdict.verdict.capitalize()}. {verdict.hint}", fontsize=11)
    save(figure, "missing-path.png")


if __name__ == "__main__":
    yeast()
    missing_path()
