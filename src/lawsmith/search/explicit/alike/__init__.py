"""Tables with many columns of one dimension, such as momenta: norms, dot products and symmetric forms."""

from lawsmith.search.explicit.alike.tasks import alike_tasks

__all__ = ["alike_tasks"]
