"""Learning rules that need no derivative."""

from rna.learning.rules.reinforcement import reinforce
from rna.learning.rules.rosenblatt import perceptron
from rna.learning.rules.shaping import learn_activations
from rna.learning.rules.unsupervised import competitive, hebb, oja

__all__ = ["competitive", "hebb", "learn_activations", "oja", "perceptron", "reinforce"]
