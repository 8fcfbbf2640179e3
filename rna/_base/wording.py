"""Phrases that messages and displays share."""


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "arc"), counted(2048, "state")
    ('1 arc', '2,048 states')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"
