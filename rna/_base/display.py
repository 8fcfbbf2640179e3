"""The hook by which objects show themselves in a notebook."""


class Displayed:
    """Has a rich display, which rna.viz chooses by the object's class and imports on first use."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        from rna.viz.displays import html_of

        return html_of(self)
