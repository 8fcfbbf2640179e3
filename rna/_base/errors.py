"""The errors that rna raises. Each message names the culprit and a way forward."""

from rings import RingError


class RNAError(Exception):
    """The root of every error that rna raises."""


class NetworkError(RNAError, ValueError):
    """A network, state, schedule or argument is malformed."""


class NotFoundError(NetworkError, KeyError):
    """A node or an arc was looked up that the network does not have."""

    __str__ = Exception.__str__


class FormulaError(RNAError, ValueError):
    """A formula cannot be read, or has no meaning in a ring."""


class RingMismatchError(RNAError, RingError):
    """A weight, state or activation does not belong in the network's ring."""


class ActivationError(RNAError, ArithmeticError):
    """A node's output is undefined, or leaves the ring or the alphabet."""


class NotDifferentiableError(NetworkError):
    """A gradient was asked of a ring or an activation that has none."""


class DivergenceError(RNAError, ArithmeticError):
    """Training made the error or a weight infinite or undefined."""


class TooLargeError(RNAError):
    """A job is well defined, but past a stated limit."""


class TimeLimitError(TooLargeError, TimeoutError):
    """The time ran out before the answer was known."""


class NotLinearError(NetworkError):
    """A question of linear algebra was put to a network that is not affine."""


class UndecidedError(NetworkError):
    """A ring's equations have no method that could decide them."""


class NotSettledError(RNAError):
    """The budget ran out before a state repeated: whether one ever does is unknown."""


class FileError(RNAError, ValueError):
    """A file cannot be read or written, or is ambiguous."""


class MissingExtraError(RNAError, ImportError):
    """An optional dependency is not installed."""
