"""Phrases that messages and displays share."""

from collections.abc import Iterable
from itertools import islice


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "arc"), counted(2048, "state")
    ('1 arc', '2,048 states')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(texts: Iterable[str], most: int = 8) -> str:
    """Join the first of some texts, and mark that there are more.

    >>> first_few("abc", 2), first_few("ab", 2)
    ('a, b, ...', 'a, b')
    """
    shown = list(islice(texts, most + 1))
    return ", ".join(shown[:most]) + ", ..." * (len(shown) > most)


def clipped(text: str, most: int) -> str:
    """Cut the end off a long text.

    >>> clipped("abcdefghij", 7)
    'abcd...'
    """
    return text if len(text) <= most else f"{text[: most - 3]}..."
