"""Results as lines of text: one problem, one system, and one system against another."""

from collections.abc import Sequence
from statistics import mean, median

from benchmarks.runner import Result


def describe(result: Result) -> str:
    mark = (
        {True: "ok", False: "MISS"}[result["recovered"]] if "recovered" in result else f"{result['r2']:.3f}"
    )
    shown = result.get("error") or result.get("best") or result.get("laws")
    warning = "FALSE EXACT " * bool(result.get("false_exact"))
    return f"{mark:5} {result['name']:24} {result.get('seconds', 0):6.2f}s  {warning}{str(shown)[:110]}"


def score(results: Sequence[Result]) -> float:
    """The share of laws recovered or, where none is known, the mean test R²."""
    return mean(result["recovered"] if "recovered" in result else result["r2"] for result in results)


def summarise(results: Sequence[Result], budget: float) -> str:
    """A problem with no answer counts as having taken the whole budget."""

    def total(key: str) -> int:
        return sum(result.get(key, 0) for result in results)

    def has(key: str) -> bool:
        return any(key in result for result in results)

    if has("recovered"):
        parts = [f"{total('recovered')}/{len(results)} recovered ({score(results):.0%})"]
    else:
        parts = [f"mean test R² {score(results):.4f}", f"mean size {total('size') / len(results):.0f}"]
    if has("chosen"):
        parts.append(f"{total('chosen')} of them chosen as best")
    if has("wanted"):
        invented = sum(result["false"] for result in results if result.get("wanted") == 0)
        parts.append(f"{total('false')} inexact laws, {invented} of them on tables that hold none")
    if has("false_exact"):
        parts.append(f"{total('false_exact')} called exact but failing on fresh rows")
    if has("error"):
        parts.append(f"{sum('error' in result for result in results)} errors")
    seconds = [result.get("seconds", budget) for result in results]
    return ", ".join([*parts, f"median {median(seconds):.2f}s", f"total {sum(seconds):.0f}s"])


def compare(first: Sequence[Result], second: Sequence[Result]) -> str:
    """Speed is compared only on the problems that both recovered, so that giving up early earns nothing."""
    what = "laws recovered" if "recovered" in first[0] else "mean test R²"
    parts = [
        f"{score(first) / score(second):.2f}× the {what}" if score(second) else "the second scored nothing"
    ]
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a.get("recovered") and b.get("recovered")]
    if pairs:
        speed = median(b["seconds"] / a["seconds"] for a, b in pairs)
        parts.append(f"{speed:.3g}× the speed (median over the {len(pairs)} that both recovered)")
    return ", ".join(parts)
