"""A formula that the user gave, as a template or a guess. It is reported as it was written."""

from collections.abc import Sequence
from typing import NamedTuple

from lawsmith.expressions.tree import Node, constants, with_constants
from lawsmith.results.equation import Constant
from lawsmith.results.frame import Frame
from lawsmith.results.naming import Label


class Given(NamedTuple):
    tree: Node  # over the columns as `frame` converts them
    frame: Frame
    names: Sequence[str]  # of its constants, by label

    @property
    def written(self) -> Node:
        """Over the user's columns."""
        return self.frame.outward(self.tree, None)

    def fitted_as(self, other: Node) -> "Given":
        """With the values of another writing's constants."""
        pairs = zip(constants(self.tree), constants(other), strict=True)
        leaves = (own._replace(value=new.value) for own, new in pairs)
        return self._replace(tree=with_constants(self.tree, leaves))

    def describe_numbers(
        self, errors: Sequence[float], lone_errors: Sequence[float]
    ) -> tuple[tuple[Constant, ...], tuple[str, ...]]:
        labels = {label: Label(name, is_users=True) for label, name in enumerate(self.names, 1)}
        return self.frame.in_coherent_units.describe_numbers(self.tree, errors, lone_errors, labels)
