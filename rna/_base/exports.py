"""Where each public name lives, so that listing or finding one imports nothing else.

This is a table, and not read from the source, which a zip file or a frozen program may lack.
"""

_NAMES = {
    "rna": "activations damage models schedules viz",
    "rna._base.errors": """
        RNAError NetworkError NotFoundError FormulaError RingMismatchError ActivationError
        NotDifferentiableError DivergenceError TooLargeError TimeLimitError NotLinearError
        UndecidedError NotSettledError FileError MissingExtraError
    """,
    "rna.dynamics": """
        Attractor Attractors CycleStructure CycleTime FixedPoints SampledAttractors Stability
        StateSet attractors cycle_structure cycle_time cycles fixed_points gardens_of_eden
        is_reversible period preimages reaches_consensus sample_attractors stability state_graph
        step_jacobian
    """,
    "rna.energetics": """
        Annealed Distribution Samples anneal boltzmann_distribution boltzmann_samples energy recall
    """,
    "rna.io": "load save to_onnx to_pandas to_scipy",
    "rna.io.patterns": "Pattern load_pattern",
    "rna.learning": "Gradient Multilayer Training gradient initialised jacobian roll train unroll",
    "rna.learning.fitting": "Certificate Fit infer_weights solve_weights",
    "rna.learning.quantising": "Quantised quantise",
    "rna.learning.rules": "competitive hebb learn_activations oja perceptron reinforce",
    "rna.network": "Network Settled parallel series subnetwork",
    "rna.network.infinite": "Configuration History InfiniteLattice InfiniteNetwork",
    "rna.sweeps": "SweepWarning sweep",
    "rna.symbolic": """
        Derivative GradientCheck Notation SymbolicGradient Verdict Verdicts Witness check_derivative
        check_gradient check_many derivative symbolic_gradient
    """,
    "rna.viz": "explore",
}
HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
