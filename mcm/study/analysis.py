"""The questions that a study asks of its cells."""

from mcm.records import Name, Settings


class Comparison(Settings):
    """Is `candidate` better than `reference`?"""

    candidate: Name
    reference: Name


class Analysis(Settings):
    baseline: Name | None = None  # `ablate` gives other variants' effects against this one
    comparisons: tuple[Comparison, ...] = ()
    # Other people's maps, each joining as one more method: name -> a folder under `data/`.
    outside: dict[Name, str] = {}
