"""The default search for y = f(x)."""
