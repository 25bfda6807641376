"""Sums of two features of a large bank, neither of which need be of any use alone."""

from lawsmith.proposers.pairs.approximate import bidirectional
from lawsmith.proposers.pairs.exact import among_all_columns, among_inner_columns, quick_look, shorter_form

__all__ = ["among_all_columns", "among_inner_columns", "bidirectional", "quick_look", "shorter_form"]
