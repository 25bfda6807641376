"""The units in everyday scientific use, and their spellings.

Only these count in a column's header, where Pint would take almost any short word for a unit
(`th`, `at`, `pa`). They also spare most runs the start-up of Pint. Tests hold them to its values.
"""

import re
from functools import cache

BASES = {
    "m": "length",
    "kg": "mass",
    "s": "time",
    "A": "current",
    "K": "temperature",
    "mol": "substance",
    "cd": "luminosity",
    "px": "pixel",
    "frame": "frame",
    "USD": "dollar",
    "EUR": "euro",
}
# A thermometer's scale: the symbol of its step, and its zero in kelvins.
SCALES = {"°C": ("K", 273.15), "°F": ("°R", 459.67 * 5 / 9)}
RADIAN, CYCLE, REVOLUTION = "radian", "cycle", "revolution"  # in a formula these count 1, 1 and 2π
STERADIAN = "steradian"
# A level in decibels: what it measures, and its reference in dB above the SI unit.
LEVELS = {
    "dBW": ("power", 0.0), "dBm": ("power", -30.0),
    "dBV": ("voltage", 0.0), "dBmV": ("voltage", -60.0), "dBµV": ("voltage", -120.0),
}  # fmt: skip
LOGARITHMS = (*LEVELS, "dB", "dBA", "dBC", "dBc", "dBi", "dBu", "dBFS", "dBZ", "Np", "mag", "dex", "pH")
GAS_STATES = ("normal", "standard")  # a volume of gas at a stated temperature and pressure is an amount
# What a symbol says beyond its dimension. A symbol also has the marks of those in its definition.
MARKS = {symbol: (symbol,) for symbol in LOGARITHMS} | {
    "rad": (RADIAN,), "sr": (STERADIAN,), "cycle": (CYCLE,), "turn": (CYCLE,), "rev": (REVOLUTION,),
    "m_N": ("normal",), "m_S": ("standard",),
    "Bq": ("activity",), "Gy": ("absorbed dose",), "Sv": ("equivalent dose",),
    "%": ("ratio",), "‰": ("ratio",), "ppm": ("ratio",), "ppb": ("ratio",),
    "wt%": ("ratio of mass",), "ppmw": ("ratio of mass",), "ppbw": ("ratio of mass",),
    "vol%": ("ratio of length³",), "ppmv": ("ratio of length³",), "ppbv": ("ratio of length³",),
    "mol%": ("ratio of substance",), "at%": ("ratio of atoms",), "%RH": ("humidity",),
}  # fmt: skip
_PREFIXES = {
    "f": ("femto", -15), "p": ("pico", -12), "n": ("nano", -9), "µ": ("micro", -6),
    "m": ("milli", -3), "c": ("centi", -2), "d": ("deci", -1), "": ("", 0),
    "h": ("hecto", 2), "k": ("kilo", 3), "M": ("mega", 6), "G": ("giga", 9), "T": ("tera", 12),
}  # fmt: skip

# symbol | its usual prefixes | definition | other symbols | names, in any case and in the plural
_TABLE = """
m      | fpnµmcdk | m                          |                | metre meter
g      | pnµmk    | 1e-3 kg                    |                | gram gramme
s      | fpnµm    | s                          | sec            | second sec
A      | pnµmk    | A                          |                | ampere amp
K      | nµm      | K                          | °K degK delta_degC Δ°C delta_°C | kelvin deltadegreecelsius
mol    | fpnµmk   | mol                        |                | mole
cd     |          | cd                         |                | candela
°C     |          | K                          | ℃ oC °c        | celsius centigrade
°F     |          | 5 K/9                      | ℉ °f           | fahrenheit
°R     |          | 5 K/9                      | degR delta_degF Δ°F delta_°F | rankine deltadegreefahrenheit
rad    | µm       | 1                          |                | radian
sr     |          | rad2                       |                | steradian
deg    | m        | 3.141592653589793 rad/180  | °              | degree deg
arcmin |          | deg/60                     |                | arcminute
arcsec |          | deg/3600                   |                | arcsecond
mas    |          | arcsec/1000                |                | milliarcsecond
cycle  |          | 1                          | cyc            | cycle
turn   |          | 1                          |                | turn
rev    |          | 6.283185307179586          |                | revolution rev
rpm    | k        | rev/min                    | RPM            | rpm revolutionsperminute
rps    |          | rev/s                      | RPS            | revolutionspersecond
bpm    |          | cycle/min                  | BPM            |
%      |          | 1e-2                       |                | percent pct
wt%    |          | %                          |                |
vol%   |          | %                          |                |
mol%   |          | %                          |                |
at%    |          | %                          |                |
%RH    |          | %                          |                |
‰      |          | 1e-3                       |                | permille
ppm    |          | 1e-6                       | PPM            |
ppmv   |          | ppm                        |                |
ppmw   |          | ppm                        |                |
ppb    |          | 1e-9                       | PPB            |
ppbv   |          | ppb                        |                |
ppbw   |          | ppb                        |                |
count  |          | 1                          | cts            | count event
dB     |          | 1                          |                | decibel
dBW    |          | 1                          |                | decibelwatt
dBm    |          | 1                          | dBmW           | decibelmilliwatt
dBV    |          | 1                          |                |
dBmV   |          | 1                          |                |
dBµV   |          | 1                          | dBuV           |
dBA    |          | 1                          |                |
dBC    |          | 1                          |                |
dBc    |          | 1                          |                |
dBi    |          | 1                          |                |
dBu    |          | 1                          |                |
dBFS   |          | 1                          |                |
dBZ    |          | 1                          |                |
Np     |          | 1                          |                | neper
mag    |          | 1                          |                | magnitude mag
dex    |          | 1                          |                |
pH     |          | 1                          |                |
px     |          | px                         | pix            | pixel
frame  |          | frame                      |                | frame
USD    |          | USD                        | $              | dollar
EUR    |          | EUR                        | €              | euro
min    |          | 60 s                       | mins           | minute
h      |          | 3600 s                     | hr hrs         | hour
d      |          | 86400 s                    |                | day
week   |          | 7 d                        | wk             | week
yr     | kMG      | 365.25 d                   | yrs            | year
µm     |          | 1e-6 m                     |                | micron
Å      |          | 1e-10 m                    |                | angstrom ångström
in     |          | 0.0254 m                   |                | inch inches
ft     |          | 12 in                      |                | foot feet
mi     |          | 5280 ft                    |                | mile
au     |          | 149597870700 m             | AU             | astronomicalunit
ly     |          | c yr                       |                | lightyear
pc     | kMG      | 3.0856775814913674e16 m    |                | parsec
Rsun   |          | 6.957e8 m                  | R_sun R☉ R⊙ solRad | rsun solarradius solarradii
Rearth |          | 6.3781e6 m                 | R_earth R⊕     | rearth earthradius earthradii
Rjup   |          | 7.1492e7 m                 | R_jup R_J      | rjup jupiterradius jupiterradii
ha     |          | 1e4 m2                     |                | hectare
barn   |          | 1e-28 m2                   |                | barn
µb     |          | 1e-6 barn                  | ub             |
nb     |          | 1e-9 barn                  |                |
pb     |          | 1e-12 barn                 |                |
fb     |          | 1e-15 barn                 |                |
L      | nµmcd    | 1e-3 m3                    | l              | litre liter
cc     |          | cm3                        |                |
m_N    |          | m                          |                |
m_S    |          | m                          |                |
L_N    |          | 1e-3 m_N3                  |                |
sccm   |          | 1e-6 m_N3/min              | SCCM           |
slpm   |          | L_N/min                    | SLPM slm SLM   | standardliterperminute
cfm    |          | ft3/min                    | CFM            |
cfs    |          | ft3/s                      |                |
t      |          | 1000 kg                    |                | tonne
lb     |          | 0.45359237 kg              | lbs            | pound
oz     |          | lb/16                      |                | ounce
Da     | k        | 1.66053906892e-27 kg       | amu            | dalton
Msun   |          | 1.988409870698051e30 kg    | M_sun M☉ M⊙ solMass Msol | msun solarmass solarmasses
Mearth |          | 5.972167867791379e24 kg    | M_earth M⊕     | mearth earthmass earthmasses
Mjup   |          | 1.8981245973360505e27 kg   | M_jup M_J      | mjup jupitermass jupitermasses
Lsun   |          | 3.828e26 W                 | L_sun L☉ L⊙ solLum | lsun solarluminosity
c      |          | 299792458 m/s              |                | speedoflight
ħ      |          | 1.0545718176461565e-34 J s | hbar ℏ         |
g_0    |          | 9.80665 m/s2               | gn             | standardgravity
mph    |          | mi/h                       |                |
kph    |          | km/h                       | kmh kmph       |
knot   |          | 1852 m/h                   | kn kts         | knot
Hz     | mkMGT    | cycle/s                    | hz HZ Mhz      | hertz
N      | pnµmkM   | kg m/s2                    |                | newton
dyn    |          | 1e-5 N                     |                | dyne
lbf    |          | 9.80665 lb m/s2            |                |
Pa     | µmhkMG   | N/m2                       | pa hpa Mpa     | pascal
bar    | mk       | 1e5 Pa                     |                | bar
atm    |          | 101325 Pa                  |                | atmosphere
Torr   | m        | atm/760                    | torr           | torr
mmHg   |          | 133.322387415 Pa           |                |
mmH2O  |          | 9.80665 Pa                 |                |
psi    |          | lbf/in2                    | PSI psia       |
cP     |          | mPa s                      |                | centipoise
cSt    |          | mm2/s                      |                | centistokes
J      | pnµmkMG  | N m                        |                | joule
eV     | µmkMGT   | 1.602176634e-19 J          | ev             | electronvolt
MeV    |          | 1e6 eV                     | Mev            |
erg    |          | 1e-7 J                     |                | erg
cal    | k        | 4.184 J                    |                | calorie
Wh     | mkMGT    | W h                        |                | watthour
W      | pnµmkMGT | J/s                        |                | watt
hp     |          | 550 ft lbf/s               |                | horsepower
C      | fpnµm    | A s                        |                | coulomb
Ah     | m        | A h                        |                |
V      | nµmkM    | W/A                        |                | volt
Ω      | µmkMG    | V/A                        | ohm Ohm        | ohm
S      | pnµm     | A/V                        |                | siemens
F      | fpnµm    | C/V                        |                | farad
H      | nµm      | V s/A                      |                | henry
Wb     | µm       | V s                        |                | weber
T      | pnµm     | Wb/m2                      |                | tesla
G      | µmk      | 1e-4 T                     |                | gauss
Oe     | mk       | 79.57747154594767 A/m      |                | oersted
Mx     |          | 1e-8 Wb                    |                | maxwell
M      | fpnµm    | mol/L                      |                | molar
lm     |          | cd sr                      |                | lumen
lx     |          | lm/m2                      |                | lux
Jy     | µmkM     | 1e-26 W/(m2 Hz)            |                | jansky
Bq     | kMG      | 1/s                        |                | becquerel
Ci     | nµm      | 3.7e10 Bq                  |                | curie
Gy     | µmk      | J/kg                       |                | gray
Sv     | µm       | J/kg                       |                | sievert
rem    | µm       | 1e-2 Sv                    |                |
"""
_OTHERS_IN_LOWER_CASE = ("kG", "kA")  # a kilogram, and a thousand years
# Products that people write without a space: Nm, mPas, J/kgK, gcm-3.
_RUN_TOGETHER = re.compile(
    r"([kmµ]?N|k?J|W|m?V|m?A|[mk]?Pa|k?g|mol|[kMG]?eV|Ω|[Oo]hm|c?m(?=K|°C))([cm]?m|s|K|°C|kg|mol)"
)


def definitions() -> dict[str, str]:
    """Each symbol, prefixed ones too, as unit text in other symbols."""
    return _tables()[0]


def takes_prefixes(spelling: str) -> bool:
    """Whether this is the symbol of an everyday unit that commonly has a prefix."""
    defined, spellings, _ = _tables()
    symbol = spellings.get(spelling)
    return symbol is not None and any(
        defined.get(prefix + symbol, "").endswith(f" {symbol}") for prefix in "mk"
    )


def common_symbols(word: str) -> tuple[str, ...]:
    """The symbols whose product a word stands for; none if it is not in everyday use."""
    _, spellings, names = _tables()
    name = word.lower().replace("_", "")
    singular = name.removesuffix("s") if len(name) > 3 else name  # kms is no plural
    parts = _RUN_TOGETHER.fullmatch(word)
    is_one_unit = word in spellings or name in names or word in ("kgs", "ohms", "Ohms")
    if parts and parts[1] != parts[2] and not is_one_unit:
        return tuple(spellings[part] for part in parts.groups())
    symbol = spellings.get(word) or names.get(name) or names.get(singular)
    return (symbol,) if symbol else ()


@cache
def _tables() -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """Each symbol's definition; the symbol of each exact spelling; and that of each name, in lower case."""
    defined, spellings, names = {}, {}, {}
    for line in _TABLE.strip().splitlines():
        symbol, prefixes, definition, others, words = (cell.strip() for cell in line.split("|"))
        for prefix in ["", *prefixes]:
            full, (long_prefix, decades) = prefix + symbol, _PREFIXES[prefix]
            defined[full] = f"1e{decades} {symbol}" if prefix else definition
            for spelling in [symbol, *others.split()]:
                spellings[prefix + spelling] = full
                if prefix == "µ":
                    spellings["u" + spelling] = full
            # Kg, KPa, gev: unlike m and M, these prefixes are safe in any case.
            if prefix in ("k", "G") and full not in _OTHERS_IN_LOWER_CASE:
                names[full.lower()] = full
            names |= {long_prefix + word: full for word in words.split()}
    return defined, spellings, names
