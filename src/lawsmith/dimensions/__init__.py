"""Dimensions as vectors of rational exponents, and the units that users write."""
