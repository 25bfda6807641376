"""Find the law behind a table of measurements, right in its physical units."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use: scikit-learn alone takes longer to import than most searches take to run.
_HOMES = {
    "LawsmithError": "errors",
    "SymbolicRegressor": "estimators.regressor",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lawsmith' has no attribute {name!r}")
    return getattr(import_module(f"lawsmith.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
