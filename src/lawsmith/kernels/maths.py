"""exp, log, sin and their kin as branch-free polynomials, in single or double precision.

Numba has no vector maths library, and a loop that calls libm stays scalar. These inline and
vectorise, and are right to a few units in the last place.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from lawsmith.kernels.jit import inline

_LN2_REST = 2.3190468138462996e-17  # what math.log(2) leaves out
_PI_REST = 1.2246467991473532e-16


class _Format(NamedTuple):
    """The constants of one floating-point format."""

    mantissa: int
    bias: int
    rounder: float  # adding it rounds to a whole number, left in the low bits
    exp_limit: float
    angle_limit: float
    tiny: float
    ln2: tuple[float, float]  # a short head, whose multiples are exact, and a tail
    pi: tuple[float, float]
    exp_series: tuple[float, ...]
    log_series: tuple[float, ...]
    sin_series: tuple[float, ...]


def _describe(real: Any, exp_terms: int, log_terms: int, sin_terms: int) -> _Format:
    info = np.finfo(real)

    def split(value: float, rest: float) -> tuple[float, float]:
        head = round(value * 2 ** (info.nmant // 2 - 2)) / 2 ** (info.nmant // 2 - 2)
        return real(head), real(value - head + rest)

    return _Format(
        info.nmant,
        info.maxexp - 1,
        real(1.5 * 2**info.nmant),
        real(1.2 * math.log(info.max)),
        real(2 ** (info.nmant // 2 + 4)),
        info.tiny,
        split(math.log(2), _LN2_REST),
        split(math.pi, _PI_REST),
        tuple(real(1 / math.factorial(k)) for k in reversed(range(exp_terms))),
        tuple(real(2 / (2 * k + 1)) for k in reversed(range(log_terms))),
        tuple(real((-1) ** k / math.factorial(2 * k + 1)) for k in reversed(range(sin_terms))),
    )


_FORMATS = {types.float32: _describe(np.float32, 8, 4, 6), types.float64: _describe(np.float64, 14, 10, 11)}


def _format(x: float) -> _Format:
    return _FORMATS[types.float64]


@overload(_format, strict=False, jit_options={"forceinline": True})
def _format_of_type(x: Any) -> Any:
    chosen = _FORMATS[x]
    return lambda x: chosen


@intrinsic
def like(_: Any, x: Any, value: Any) -> Any:
    """`value` in the precision of `x`. A bare literal would widen single precision to double."""
    return x(x, value), lambda context, builder, _, args: context.cast(builder, args[1], value, x)


@intrinsic
def _bits(_: Any, x: Any) -> Any:
    integer = types.Integer.from_bitwidth(x.bitwidth)
    return integer(x), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(x.bitwidth))


@intrinsic
def _from_bits(_: Any, x: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        narrow = context.cast(builder, args[1], bits, types.Integer.from_bitwidth(x.bitwidth))
        return builder.bitcast(narrow, args[0].type)

    return x(x, bits), emit


@inline
def _horner(x: float, series: tuple[float, ...]) -> float:
    total = series[0]
    for coefficient in series[1:]:
        total = total * x + coefficient
    return total


@inline
def _two_to(shifted: float) -> float:
    """2**k, given k + rounder."""
    form = _format(shifted)
    return _from_bits(shifted, (_bits(shifted) + form.bias) << form.mantissa)


@inline
def exp(x: float) -> float:
    form = _format(x)
    x = form.exp_limit if x > form.exp_limit else x
    x = -form.exp_limit if x < -form.exp_limit else x
    k = (x * like(x, 1 / math.log(2)) + form.rounder) - form.rounder
    rest = x - k * form.ln2[0] - k * form.ln2[1]
    # 2**k goes in as two factors, so that the result overflows or underflows of itself.
    half = k * like(x, 0.5) + form.rounder
    return _horner(rest, form.exp_series) * _two_to(half) * _two_to(k - (half - form.rounder) + form.rounder)


@inline
def log(x: float) -> float:
    form, one = _format(x), like(x, 1)
    k = (_bits(x) - _bits(like(x, math.sqrt(0.5)))) >> form.mantissa
    mantissa = _from_bits(x, _bits(x) - (k << form.mantissa))
    s = (mantissa - one) / (mantissa + one)
    result = s * _horner(s * s, form.log_series) + like(x, np.int32(k)) * like(x, math.log(2))
    result = result if x < like(x, np.inf) else x
    result = like(x, -np.inf) if x < form.tiny else result
    return like(x, np.nan) if x < like(x, 0) else result


@inline
def _sine(x: float, shift: float) -> float:
    """sin(x + shift·π). Undefined where x is too large to hold a phase."""
    form = _format(x)
    turns = (x * like(x, 1 / math.pi) + shift) + form.rounder
    k = (turns - form.rounder) - shift
    rest = x - k * form.pi[0] - k * form.pi[1]
    result = rest * _horner(rest * rest, form.sin_series)
    result = -result if _bits(turns) & 1 else result
    return result if abs(x) < form.angle_limit else like(x, np.nan)


@inline
def sin(x: float) -> float:
    return _sine(x, like(x, 0))


@inline
def cos(x: float) -> float:
    return _sine(x, like(x, 0.5))


@inline
def cosh(x: float) -> float:
    grown = exp(x)
    return like(x, 0.5) * (grown + like(x, 1) / grown)


@inline
def sinh(x: float) -> float:
    grown = exp(x)
    near_zero = x * _horner(-x * x, _format(x).sin_series)
    return near_zero if abs(x) < like(x, 1) else like(x, 0.5) * (grown - like(x, 1) / grown)


@inline
def tanh(x: float) -> float:
    grown, one = exp(x), like(x, 1)
    near_zero = (x + x) * _horner(-x * x, _format(x).sin_series) * grown
    return (near_zero / (grown * grown + one)) if abs(x) < one else one - (one + one) / (grown * grown + one)
