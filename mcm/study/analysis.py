"""The questions that a study asks of its cells."""

from collections.abc import Collection

from mcm.errors import UserError, nearest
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

    def check_names(self, variants: Collection[str]) -> None:
        """Refuse a question about a method that the study does not have."""
        methods = [*variants, *self.outside]
        for name in self.outside:
            if name in variants:
                raise UserError(f"study.analysis.outside.{name} has a variant's name. Rename it.")
        asked = [("baseline", self.baseline, variants)] if self.baseline else []
        for place, comparison in enumerate(self.comparisons):
            asked += [(f"comparisons.{place}.{side}", name, methods) for side, name in comparison]
        for key, name, known in asked:
            if name not in known:
                raise UserError(
                    f"study.analysis.{key} is '{name}', which is not in the study. "
                    f"{nearest(name, known)}"
                )
