"""Constructors of classical networks. Each returns the triple, and has no simulator of its own."""

from rna.models.automata import automaton, elementary, greenberg_hastings, life, totalistic
from rna.models.blocks import billiard_balls, block_rule, tm
from rna.models.boltzmann import boltzmann
from rna.models.boltzmann_learning import train_boltzmann
from rna.models.finite_machines import finite_automaton, read_word
from rna.models.gas_states import density, flow, gas_state, momentum, time_reversed
from rna.models.gases import fhp, hpp
from rna.models.hopfield import hopfield
from rna.models.images import decode_colour, decode_grey, encode_colour, encode_grey
from rna.models.ising import ising, qubo
from rna.models.lattices import lattice, linear
from rna.models.neighbourhoods import neighbourhood
from rna.models.neurons import mcculloch_pitts
from rna.models.optimisation import independent_set, max_cut
from rna.models.random import random
from rna.models.state_machines import state_machine
from rna.models.threshold import budding_yeast, threshold
from rna.models.turing import turing_machine

__all__ = [
    "automaton",
    "billiard_balls",
    "block_rule",
    "boltzmann",
    "budding_yeast",
    "decode_colour",
    "decode_grey",
    "density",
    "elementary",
    "encode_colour",
    "encode_grey",
    "fhp",
    "finite_automaton",
    "flow",
    "gas_state",
    "greenberg_hastings",
    "hopfield",
    "hpp",
    "independent_set",
    "ising",
    "lattice",
    "life",
    "linear",
    "max_cut",
    "mcculloch_pitts",
    "momentum",
    "neighbourhood",
    "qubo",
    "random",
    "read_word",
    "state_machine",
    "threshold",
    "time_reversed",
    "tm",
    "totalistic",
    "train_boltzmann",
    "turing_machine",
]
