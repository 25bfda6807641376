"""The table of curves.

A curve is here because general references list it: R's self-starting models and `drc`, the built-in models of
lmfit, CurveExpert, MATLAB, Prism and Origin, and first courses in physics, chemistry and pharmacokinetics.
Prices are in bits, by how widely a curve is used.
"""

from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cached_property
from typing import NamedTuple

from lawsmith.expressions.parse import Unknowns, parse
from lawsmith.expressions.tree import Node


class Kind(Enum):
    """What a constant does, which says where to look for it and how it changes with the unit of x."""

    LINEAR = auto()
    RATE = auto()  # positive, per unit of x
    SCALE = auto()  # a positive value of x, on an axis whose zero matters
    BARRIER = auto()  # positive, in exp(B/x)
    PLACE = auto()  # among the rows, or not far off
    CENTRE = auto()  # a place that the rows must surround
    BELOW = auto()  # a place before the first row
    ABOVE = auto()  # a place after the last
    WIDTH = auto()
    PERIOD = auto()
    PHASE = auto()
    EXPONENT = auto()
    SHAPE = auto()  # a positive exponent
    RATIO = auto()  # a positive pure number


PLACES = (Kind.PLACE, Kind.CENTRE, Kind.BELOW, Kind.ABOVE)


class Symbol(NamedTuple):
    kind: Kind
    meaning: str


# In a name that starts with `x_`, the column's name takes the place of the x.
SYMBOLS = {
    "A": Symbol(Kind.LINEAR, ""),  # each curve says what it means
    "Vmax": Symbol(Kind.LINEAR, "maximum"),
    "H": Symbol(Kind.LINEAR, "amplitude of the second part"),
    "y0": Symbol(Kind.LINEAR, "offset"),
    "a": Symbol(Kind.LINEAR, "intercept"),
    "b": Symbol(Kind.LINEAR, "slope"),
    "c": Symbol(Kind.LINEAR, "coefficient"),
    "d": Symbol(Kind.LINEAR, "coefficient"),
    "k": Symbol(Kind.RATE, "rate"),
    "ka": Symbol(Kind.RATE, "rate of rise"),
    "ke": Symbol(Kind.RATE, "rate of fall"),
    "K": Symbol(Kind.SCALE, "half-way point"),
    "Km": Symbol(Kind.SCALE, "half-saturation point"),
    "Kd": Symbol(Kind.SCALE, "dissociation constant"),
    "N": Symbol(Kind.SCALE, "concentration of sites"),
    "Ki": Symbol(Kind.SCALE, "inhibition constant"),
    "x_s": Symbol(Kind.SCALE, "scale"),
    "x_lag": Symbol(Kind.SCALE, "lag"),
    "x_peak": Symbol(Kind.SCALE, "position of the peak"),
    "x_res": Symbol(Kind.SCALE, "resonance"),
    "B": Symbol(Kind.BARRIER, "activation scale"),
    "mu": Symbol(Kind.CENTRE, "centre"),
    "x_mid": Symbol(Kind.PLACE, "midpoint"),
    "x_up": Symbol(Kind.PLACE, "midpoint of the rise"),
    "x_down": Symbol(Kind.PLACE, "midpoint of the fall"),
    "x_i": Symbol(Kind.PLACE, "inflection point"),
    "x_0": Symbol(Kind.BELOW, "origin"),
    "x_c": Symbol(Kind.ABOVE, "critical point"),
    "w": Symbol(Kind.WIDTH, "width"),
    "sigma": Symbol(Kind.WIDTH, "standard deviation"),
    "gamma": Symbol(Kind.WIDTH, "half width at half height"),
    "T": Symbol(Kind.PERIOD, "period"),
    "phi": Symbol(Kind.PHASE, "phase"),
    "psi": Symbol(Kind.PHASE, "phase of the harmonic"),
    "axis": Symbol(Kind.PHASE, "angle of the maximum"),
    "n": Symbol(Kind.EXPONENT, "exponent"),
    "h": Symbol(Kind.SHAPE, "Hill coefficient"),
    "m": Symbol(Kind.SHAPE, "shape exponent"),
    "kappa": Symbol(Kind.RATIO, "concentration"),
    "s": Symbol(Kind.RATIO, "width of the logarithm"),
}


class Use(Flag):
    ALONE = 0
    OFFSET = auto()  # it may stand on a constant
    TERM = auto()  # it may be added to other curves
    TWICE = auto()  # and to itself
    SIGNAL = auto()  # a peak or a wave, which may stand on a background in the same column
    BACKGROUND = auto()
    FACTOR = auto()  # it may multiply curves in other columns
    SHIFT = auto()  # any origin of x gives the same curves, so one near the rows may be written
    INNER = auto()  # it may stand under an outer curve
    WAVE = SIGNAL | SHIFT
    # The quantity that references draw it against. A curve with none of these serves any.
    TIME = auto()
    DOSE = auto()  # or concentration
    TEMPERATURE = auto()
    SPECTRUM = auto()  # a frequency, energy or distance
    ANGLE = auto()


@dataclass(frozen=True)
class Curve:
    name: str
    formula: str
    bits: float
    use: Use = Use.ALONE
    amplitude: str = "factor"  # what its A means
    name_with_offset: str = ""
    link: str = ""  # of an outer curve: the one among `LINKS` that undoes it

    @cached_property
    def _parsed(self) -> tuple[Node, tuple[str, ...]]:
        unknowns = Unknowns()
        return parse(self.formula, ["x"], unknowns=unknowns), tuple(unknowns.constants)

    @cached_property
    def tree(self) -> Node:
        """Over variable 0. A constant with label n is `symbols[n - 1]`."""
        return self._parsed[0]

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return self._parsed[1]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {symbol: SYMBOLS[symbol].kind for symbol in self.symbols}

    @cached_property
    def linear(self) -> tuple[str, ...]:
        return tuple(symbol for symbol, kind in self.kinds.items() if kind is Kind.LINEAR)

    def meaning(self, symbol: str) -> str:
        return SYMBOLS[symbol].meaning or self.amplitude


OFFSET, TERM, TWICE, FACTOR, SHIFT = Use.OFFSET, Use.TERM, Use.TWICE, Use.FACTOR, Use.SHIFT
SIGNAL, BACKGROUND, INNER = Use.SIGNAL, Use.BACKGROUND, Use.INNER
TIME, DOSE, TEMPERATURE, SPECTRUM, ANGLE = Use.TIME, Use.DOSE, Use.TEMPERATURE, Use.SPECTRUM, Use.ANGLE
_ANYWHERE = OFFSET | TERM | FACTOR

SCALING_FORM = "scaling form"  # the name of each curve that `scaling` makes
CONSTANT = Curve("constant", "y0", 2.0)
PROPORTION = Curve("proportion", "b*x", 3.0, FACTOR | INNER)
LINE = Curve("straight line", "a + b*x", 2.5, TERM | BACKGROUND | SHIFT | INNER)
QUADRATIC = Curve("quadratic", "a + b*x + c*x**2", 5.0, TERM | BACKGROUND | SHIFT | INNER)
POWER = Curve("power law", "A*x**n", 3.5, _ANYWHERE | BACKGROUND | TWICE | INNER)

CURVES = (
    # Polynomials, powers and logarithms
    PROPORTION,
    LINE,
    QUADRATIC,
    Curve("quadratic through the origin", "b*x + c*x**2", 7.0, INNER),
    Curve("cubic", "a + b*x + c*x**2 + d*x**3", 8.5, SHIFT),
    POWER,
    Curve("shifted power law", "A*(x - x_0)**n", 7.5, OFFSET | FACTOR),
    Curve("critical power law", "A*(x_c - x)**n", 8.5),
    Curve("power law with a cutoff", "A*x**n*exp(-k*x)", 8.0),
    Curve("power law with a crossover", "A*x**n/(K + x)", 10.5, OFFSET),
    Curve("power law with a core", "A*(1 + (x/x_s)**2)**n", 11.0, OFFSET | SPECTRUM, "value at zero"),
    Curve("line in the reciprocal", "a + b/x", 5.5, TEMPERATURE),
    Curve("hyperbola", "A/(x - x_0)", 7.5, OFFSET | FACTOR),
    Curve("hyperbolic decay", "A/(1 + x/K)", 6.5, OFFSET | FACTOR | DOSE | TIME, "initial value"),
    Curve("van Deemter curve", "a + c/x + b*x", 9.0, INNER),
    Curve("Maier–Kelley curve", "a + b*x + c/x**2", 10.5, TEMPERATURE),
    Curve("logarithm", "a + b*log(x)", 4.0, TERM | INNER),
    Curve("shifted logarithm", "A*log(1 + x/x_s)", 9.0, OFFSET),
    Curve("logarithm with a threshold", "a + b*log(x - x_0)", 9.0),
    Curve("titration curve", "a + b*log(x/(x_c - x))", 9.5, DOSE),
    Curve("quadratic in the logarithm", "a + b*log(x) + c*log(x)**2", 9.5, INNER),
    Curve("Bode magnitude", "A*log(1 + (x/x_s)**2)", 12.0, OFFSET | SPECTRUM),
    Curve("linearithmic growth", "A*x*log(x)", 5.0),
    Curve("Gompertz rate", "A*x*log(x/x_s)", 11.0),
    Curve("reciprocal logarithm", "A/log(x/x_s)", 10.5),
    # Exponentials
    Curve(
        "exponential decay",
        "A*exp(-k*x)",
        4.0,
        _ANYWHERE | BACKGROUND | TWICE | SHIFT | INNER | TIME,
        "amplitude",
    ),
    Curve(
        "exponential growth",
        "A*exp(k*x)",
        4.5,
        _ANYWHERE | BACKGROUND | SHIFT | INNER | TIME | TEMPERATURE,
        "amplitude",
    ),
    Curve("Shockley curve", "A*(exp(k*x) - 1)", 9.0),
    Curve("hyperbolic sine", "A*sinh(k*x)", 10.0),
    Curve("catenary", "A*cosh(k*(x - mu))", 12.0, OFFSET),
    Curve("stretched exponential", "A*exp(-(x/x_s)**m)", 8.0, OFFSET | TIME, "amplitude"),
    Curve("Bateman curve", "A*(exp(-ke*x) - exp(-ka*x))", 8.0, TIME),
    Curve("delayed Bateman curve", "A*(exp(-ke*(x - x_lag)) - exp(-ka*(x - x_lag)))", 8.5, TIME),
    Curve("Ricker curve", "A*x*exp(-k*x)", 8.0, Use.ALONE, "initial slope"),
    Curve("Arrhenius", "A*exp(-B/x)", 5.5, FACTOR | INNER | TEMPERATURE, "prefactor"),
    Curve("Andrade", "A*exp(B/x)", 7.0, FACTOR | TEMPERATURE, "prefactor"),
    Curve("modified Arrhenius", "A*x**n*exp(-B/x)", 9.5, TEMPERATURE, "prefactor"),
    Curve("Antoine", "A*exp(-B/(x - x_0))", 8.5, TEMPERATURE, "prefactor"),
    Curve("Vogel–Fulcher–Tammann", "A*exp(B/(x - x_0))", 9.5, TEMPERATURE, "prefactor"),
    Curve("Bose–Einstein", "A/(exp(x/x_s) - 1)", 11.0, SPECTRUM),
    Curve("Einstein heat capacity", "A*(B/x)**2*exp(-B/x)/(1 - exp(-B/x))**2", 11.0, TEMPERATURE, "plateau"),
    Curve("Planck in frequency", "A*x**3/(exp(x/x_s) - 1)", 11.0, SPECTRUM),
    Curve("Planck in wavelength", "A/(x**5*(exp(x_s/x) - 1))", 11.0, SPECTRUM),
    # Saturations
    Curve("Michaelis–Menten", "Vmax*x/(Km + x)", 4.5, _ANYWHERE | TWICE | DOSE),
    Curve("exponential rise", "A*(1 - exp(-k*x))", 5.0, OFFSET | FACTOR | TIME, "plateau"),
    Curve("Hill", "A*(x/K)**h/(1 + (x/K)**h)", 6.5, OFFSET | DOSE, "height", "four-parameter logistic"),
    Curve("falling Hill", "A/(1 + (x/K)**h)", 6.5, OFFSET | DOSE, "height", "four-parameter logistic"),
    Curve("asymmetric Hill", "A/(1 + (x/K)**h)**m", 9.5, OFFSET | DOSE, "height", "five-parameter logistic"),
    Curve("substrate inhibition", "Vmax*x/(Km + x + x**2/Ki)", 8.5, DOSE),
    Curve(
        "tight binding",
        "A*(x + N + Kd - sqrt((x + N + Kd)**2 - 4*N*x))/(2*N)",
        10.0,
        OFFSET | DOSE,
        "plateau",
    ),
    Curve("Chapman–Richards", "A*(1 - exp(-k*x))**m", 8.5, TIME, "plateau"),
    Curve("Weibull", "A*(1 - exp(-(x/x_s)**m))", 8.0, OFFSET | TIME, "height"),
    Curve("hyperbolic tangent", "A*tanh(k*x)", 9.0, Use.ALONE, "plateau"),
    Curve("Langevin curve", "A*(1/tanh(k*x) - 1/(k*x))", 11.5, Use.ALONE, "plateau"),
    Curve("arctangent", "A*atan(k*x)", 11.0),
    Curve("high-pass response", "A*x/sqrt(x_s**2 + x**2)", 10.0, SPECTRUM, "plateau"),
    Curve("low-pass response", "A/sqrt(1 + (x/x_s)**2)", 9.5, SPECTRUM, "plateau"),
    # Sigmoids
    Curve("logistic", "A/(1 + exp(-(x - x_mid)/w))", 5.0, _ANYWHERE | TIME | TEMPERATURE, "height"),
    Curve("falling logistic", "A/(1 + exp((x - x_mid)/w))", 6.0, OFFSET | TIME | TEMPERATURE, "height"),
    Curve("Gompertz", "A*exp(-exp(-k*(x - x_i)))", 7.0, OFFSET | TIME, "height"),
    Curve("Richards", "A/(1 + exp(-(x - x_mid)/w))**m", 9.5, TIME, "height"),
    Curve(
        "two-state transition",
        "(a + b*x + (c + d*x)*exp((x - x_mid)/w))/(1 + exp((x - x_mid)/w))",
        7.5,
        TEMPERATURE | DOSE,
    ),
    Curve("probit", "A*(1 + erf((x - x_mid)/w))/2", 9.0, OFFSET, "height"),
    Curve("falling probit", "A*(1 - erf((x - x_mid)/w))/2", 9.5, OFFSET, "height"),
    Curve("diffusion profile", "A*(1 - erf(x/x_s))", 9.0, OFFSET | SPECTRUM, "value at zero"),
    Curve("arctangent step", "y0 + A*atan((x - x_mid)/w)", 13.0),
    # Peaks and wells
    Curve("Gaussian peak", "A*exp(-(x - mu)**2/(2*sigma**2))", 5.0, _ANYWHERE | SIGNAL | TWICE, "height"),
    Curve("half Gaussian", "A*exp(-x**2/(2*sigma**2))", 8.0, OFFSET | SPECTRUM, "height"),
    Curve("Lorentzian peak", "A/(1 + ((x - mu)/gamma)**2)", 6.5, OFFSET | TERM | SIGNAL | TWICE, "height"),
    Curve(
        "pseudo-Voigt peak",
        "A/(1 + ((x - mu)/gamma)**2) + H*exp(-log(2)*((x - mu)/gamma)**2)",
        9.0,
        OFFSET | SPECTRUM,
        "height of the Lorentzian part",
    ),
    Curve("dispersion curve", "A*(x - mu)/(gamma**2 + (x - mu)**2)", 12.0, OFFSET | SPECTRUM),
    Curve("diffraction peak", "A*(w*sin((x - mu)/w)/(x - mu))**2", 11.0, OFFSET, "height"),
    Curve("log-normal peak", "A*exp(-log(x/x_peak)**2/(2*s**2))", 8.5, OFFSET, "height"),
    Curve("Pearson VII peak", "A/(1 + ((x - mu)/w)**2)**m", 10.5, OFFSET, "height"),
    Curve("logistic peak", "A*(1 - tanh((x - mu)/w)**2)", 10.5, OFFSET, "height"),
    Curve("bell-shaped response", "A/(1 + exp((x_up - x)/w) + exp((x - x_down)/w))", 9.0, OFFSET, "plateau"),
    Curve("Gumbel peak", "A*exp(1 - (x - mu)/w - exp(-(x - mu)/w))", 10.5, OFFSET, "height"),
    Curve(
        "exponentially modified Gaussian",
        "A*exp(-k*(x - mu))*(1 + erf(((x - mu)/sigma - k*sigma)/sqrt(2)))",
        9.5,
        OFFSET | TIME,
    ),
    Curve("Maxwell peak", "A*x**m*exp(-(x/x_s)**2)", 10.0),
    Curve("resonance", "A/sqrt((x_res**2 - x**2)**2 + (w*x)**2)", 9.0, SPECTRUM),
    Curve("band-pass response", "A/sqrt(1 + ((x - x_res**2/x)/w)**2)", 9.5, SPECTRUM, "height"),
    Curve("series impedance", "A*sqrt(1 + ((x - x_res**2/x)/w)**2)", 10.5, SPECTRUM, "minimum"),
    Curve("matched load", "A*x/(x_s + x)**2", 11.5),
    Curve("Morse potential", "A*(1 - exp(-k*(x - mu)))**2", 10.5, OFFSET | SPECTRUM, "depth"),
    # Waves
    Curve("sine wave", "A*sin(2*pi*x/T + phi)", 5.5, _ANYWHERE | SIGNAL | TWICE | SHIFT, "amplitude"),
    Curve(
        "wave with a harmonic",
        "A*sin(2*pi*x/T + phi) + H*sin(4*pi*x/T + psi)",
        8.0,
        OFFSET | TERM | SIGNAL | SHIFT,
        "amplitude",
    ),
    Curve("damped sine wave", "A*exp(-k*x)*sin(2*pi*x/T + phi)", 7.5, OFFSET | SHIFT | TIME, "amplitude"),
)

FALLING_SIGMOIDS = [curve for curve in CURVES if curve.name in ("falling Hill", "falling logistic")]

# For a column that is an angle, in radians: its period is known, and its zero has a meaning.
_ANGULAR = _ANYWHERE | INNER | ANGLE
ANGULAR_CURVES = (
    Curve("sine", "A*sin(x)", 4.5, _ANGULAR, "amplitude"),
    Curve("cosine", "A*cos(x)", 4.5, _ANGULAR, "amplitude"),
    Curve("tangent", "A*tan(x)", 6.0, _ANGULAR),
    Curve("secant", "A/cos(x)", 6.5, _ANGULAR),
    Curve("versine", "A*(1 - cos(x))", 6.5, FACTOR | INNER | ANGLE),
    Curve("sine of twice the angle", "A*sin(2*x)", 6.0, _ANGULAR, "amplitude"),
    Curve("squared cosine", "A*cos(x)**2", 5.5, _ANGULAR, "height"),
    Curve("power of the sine", "A*sin(x)**n", 6.0, FACTOR | ANGLE),
    Curve("power of the cosine", "A*cos(x)**n", 6.5, FACTOR | ANGLE),
    Curve("power of the half-angle sine", "A*sin(x/2)**n", 7.5, FACTOR | ANGLE),
    Curve("shifted sine", "A*sin(x + phi)", 6.5, OFFSET | FACTOR | ANGLE, "amplitude"),
    Curve("von Mises peak", "A*exp(kappa*(cos(x - mu) - 1))", 7.5, OFFSET | ANGLE, "height"),
    Curve("Malus curve", "y0 + A*cos(x - axis)**2", 8.0, ANGLE, "height"),
)

# Outer curves, whose x is a family of others: a generalised linear model, or a rate that a condition sets.
RECIPROCAL = Curve("reciprocal", "1/x", 5.0, link="reciprocal")
SATURATION = Curve("saturation", "A/(1 + x)", 4.0, amplitude="maximum", link="odds")
ROOT = Curve("root", "sqrt(x)", 5.0, link="square")
EXPONENTIAL = Curve("exponential", "A*exp(x)", 4.0, amplitude="amplitude", link="logarithm")
RISE = Curve("rise", "A*(1 - exp(-x))", 5.0, amplitude="plateau", link="saturation")
LOGISTIC = Curve("logistic", "A/(1 + exp(x))", 5.0, amplitude="height", link="logit")
ARCSINE = Curve("arcsine", "asin(x)", 1.0, link="sine")  # for a target that is an angle
