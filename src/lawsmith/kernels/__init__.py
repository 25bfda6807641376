"""Compiled loops over flat arrays. All release the GIL and are cached on disk."""
