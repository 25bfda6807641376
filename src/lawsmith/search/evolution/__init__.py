"""Genetic programming in which every tree is dimensionally sound."""
