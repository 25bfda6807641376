"""Tables among settings, titles and prose, as instruments, simulators and papers write them."""

import io

import pytest

from lawsmith.errors import LawsmithError
from lawsmith.tables import body, find_column, read_table

T, V = [0.5, 1.5, 2.5, 3.5], [10.25, 20.5, 30.75, 41.0]


def rows(pattern):
    return "".join(pattern.format(t=t, v=v) + "\n" for t, v in zip(T, V, strict=True))


def read(text, **options):
    return read_table(io.StringIO(text), **options)


CSV, SPACED, TABS = rows("{t},{v}"), rows("  {t} {v}"), rows("{t}\t{v}")
TIMING = "Section | min | max\n" + "".join(f"Part{n} | 0.1{n} | 0.2{n}\n" for n in range(9))

NAMED = {
    "settings for each channel": "Unit\tA\tB\nCount\t4\t4\nStep\t0.1\t0.1\n***End***\nX\tt\tv\tRemark\n"
    + rows("\t{t}\t{v}"),
    "more settings than rows": "".join(f"Key {n}x,{n}\n" for n in range(40)) + "t,v\n" + CSV,
    "hundreds of settings": "".join(f"Key {n}x,{n}\n" for n in range(300)) + "t,v\n" + CSV,
    "settings with another separator": "Key Value\n" + "gain 10\nrate 50\nspan 3\n" * 5 + "t,v\n" + CSV,
    "settings side by side": "Start,Increment\n0,0.001\nt,v\n" + CSV,
    "a wide line of settings": "Cal," + ",".join("1234567890123") + "\nt,v\n" + CSV,
    "the table's size first": "4 2\nt v\n" + SPACED,
    "settings under the names": "t,v\nGain,10\nOffset,0.5\nProbe,1\n" + CSV,
    "a section mark under the names": "t,v\n[Data]\n" + CSV,
    "sections": "[Header]\nTITLE,Sample A\nINFO,12,MASS\nFIELD,3,4\n[Data]\nt,v\n" + CSV,
    "a potentiostat": "May 4, 2026   10:00:00\nCyclic Voltammetry\n\nInit E (V) = 0\nHigh E (V) = 0.5\n"
    "Scan Rate (V/s) = 0.1\nSegment = 2\n\nSegment 1:\nEp = 0.25V\n\nt, v\n\n" + rows("{t}, {v}"),
    "a comment of settings under the names": "# t v\n# gain: 10\n" + SPACED,
    "names after a key": "# Date: today\n# Columns: t v\n" + SPACED,
    "settings below": "t,v\n" + CSV + "Points,4\nRate,50\nGain,2\nMode,fast\n",
    "settings below a gap": "t,v\n" + CSV + "\nSlope:,10.25\nR2,0.99\n",
    "a result below": "t,v\n" + CSV + "\nslope,intercept\n10.25,5.1\n",
    "a result below a sentence": "t v\n" + SPACED + "Best fit:\n10.25 5.1\n",
    "prose below": "t v\n"
    + SPACED
    + "Loop took 1.2 s on 4 cores\nAll done\nAtoms: 500\nBins: 1 0 2\n1 2 3\n",
    "prose with commas": "t,v\n" + CSV + "Taken on 4 May, 2026, by Ann, 3 runs\nRoom 12, 21.5\nSee 1, 2, 3\n",
    "a longer table of timings below": "t v\n" + SPACED + "Run took 3 s\n\n" + TIMING,
    "warnings between rows": "t v\n" + rows("{t} {v}\nWARNING: 3 atoms lost at step 12"),
    "a run that goes on": "t v\n0.5 10.25\n1.5 20.5\nTook 1.2 s\nAtoms: 500\nt v\n2.5 30.75\n3.5 41\nDone",
    "blocks with settings": "t,v\n0.5,10.25\n1.5,20.5\n\nScan,2\nGain,5\nRate,1\n2.5,30.75\n3.5,41",
    "settings of several lengths": "Scope,1234\nSegments,1,Size,5\n#1,04-Mar-2026 10:00:00,0\nt,v\n" + CSV,
    "a gap under the names": "Gain,10\nt,v\n\n" + CSV,
    "names as a setting": 'TITLE = "Run"\nVARIABLES = "t", "v"\nZONE I=4, F=POINT\n' + SPACED,
    "a setting beside the names": "t,v,,g,9.81\n" + CSV,
    "workings beside the rows": "t,v,,slope\n" + CSV.replace("\n", ",,10.25\n", 1),
    "statistics below labels": "id,t,v\n" + rows("s,{t},{v}") + "\nSlope,10.25\nMax,3.5,41\n",
    "footnotes": "Table 2. Speed at 4 times\nt\tv\n" + rows("{t}*\t{v}ᵃ") + "a Mean of 3 runs, 25 °C.",
    "latex with a head": "\\tablehead{\\colhead{t} & \\colhead{v}}\n\\startdata\n" + rows("{t} & {v} \\\\"),
    "markdown": "Results for 2 runs:\n\n| **t** | `v` |\n|:--|--:|\n"
    + rows("| *{t}* | **{v}** |")
    + "\nSee 3.",
    "latex": "\\begin{table}\n\\caption{Runs 1 \\& 2}\n\\begin{tabular}{c|S[table-format=2.2]}\\hline\n"
    "\\multicolumn{2}{c}{Measured} \\\\\n$t$ & {\\textbf{v}} \\\\ \\hline % 2 & 3\n"
    + rows("${t}$ & \\num{{{v}}}$^{{a}}$ \\\\[2pt]")
    + "\\end{tabular}\n\\end{table}",
    "latex, broken lines": "t & v \\\\\n0.5 &\n 10.25 \\\\\n1.5 & 20.5\\\\\n2.5 & \\bf 30.75\\\\\n3.5 & 41",
}

UNNAMED = {
    "plot directives": '# made by a program\n@ title "Speed"\n@TYPE xy\n' + SPACED + "&\n",
    "keys and values": "##TITLE=Sample A\n##NPOINTS= 4\n##XYDATA= (X++(Y..Y))\n" + SPACED + "##END=\n",
    "a spectrometer": "Integration Time (sec): 0.1\nBoxcar width: 0\nTrigger mode: 4\n>>>>>Begin Data<<<<<\n"
    + TABS,
    "a key and a number": "Points,4\n" + CSV,
    "a key and a date": "Date,2026-03-04\n" + CSV,
    "a key with a colon": "Sample: steel\n" + SPACED,
    "a key and a word": "Operator,Ann\n" + CSV,
    "a block of pairs": "Rate,50\nMode,fast\nFilter,off\n\n" + CSV,
    "pairs, then a mark": "XUNITS\tNM\nNPOINTS\t4\nXYDATA\n"
    + TABS
    + "\nExtended Information\nBand\t2\nSpeed\t400\n",
    "a numbered list": "Sig1\tTime (min)\nSig2\tHeat flow (mW)\nStartOfData\n" + TABS,
    "options in a comment": "# R 50\n" + SPACED,
    "nested brackets": '(title "Pressure")\n((xy/key/label "axis")\n' + TABS + ")\n",
    "settings in one line": "gain=1,rate=2\n" + CSV,
    "a title": "Pendulum data\n" + SPACED,
    "a title in a comment": "# Calibration results\n" + SPACED,
    "units alone": "(s),(V)\n" + CSV,
}


@pytest.mark.parametrize("size", [1, 10**6])
@pytest.mark.parametrize("text", NAMED.values(), ids=NAMED)
def test_only_the_table_is_read(text, size, monkeypatch):
    monkeypatch.setattr(body, "_BLOCK_BYTES", size)
    monkeypatch.setattr(body, "_BLOCK_BYTES_A_COLUMN", 0)
    assert read(text).to_dict("list") == {"t": T, "v": V}


@pytest.mark.parametrize("text", UNNAMED.values(), ids=UNNAMED)
def test_settings_and_titles_are_no_names(text):
    frame = read(text)
    assert frame.to_dict("list") == {"x0": T, "x1": V}
    assert "--names" in " ".join(frame.attrs["notes"])


@pytest.mark.parametrize(
    "head",
    [
        "t,v,Start,Increment,\ns,V,-1e-3,2e-4\n",
        "% Model,a.mph\n% Table,Table 1\n% t (s),v (V)\n",
        '"t (s) Run #2","v (V) Run #2"\n',
        "Logger,CR1\nt,v\ns,V\nSmp,Avg\n",
        "$t$ (s),**v** [V]\n",
    ],
)
def test_names_and_units_above_the_numbers(head):
    frame = read(head + CSV)
    assert (frame.to_dict("list"), frame.attrs["units"]) == ({"t": T, "v": V}, {"t": "s", "v": "V"})


def test_a_label_after_the_unit_stays_where_it_tells_columns_apart():
    frame = read("x (m) Run #1,x (m) Run #2,L (m) squared\n1,2,3\n")
    assert frame.attrs["units"] == {"x Run #1": "m", "x Run #2": "m"}
    assert find_column("x (m) Run #2", list(frame)) == "x Run #2"
    assert read("% t (h),T (K), probe\n" + CSV).attrs["units"] == {"t": "h", "T probe": "K"}


def test_latex_names_and_numbers():
    frame = read(
        "$\\theta$ ($^\\circ$) & $T_0$~[\\si{\\kilo\\metre\\per\\second}] "
        "& $\\lambda$ ($\\mu$m) & Yield (\\%) \\\\\n"
        "$-$1{,}5 & $2{,}5 \\times 10^{-3}$ & 1\\,200 & 50\\% \\\\\n"
        "2 & $10^{3}$ & \\phantom{0}7 & --- \\\\\n"
    )
    assert frame.attrs["units"] == {"θ": "°", "T_0": "kilometre/second", "λ": "μm", "Yield": "%"}
    assert find_column("$\\theta$", list(frame)) == "θ"
    assert frame.fillna(0).to_numpy().tolist() == [[-1.5, 0.0025, 1200, 50], [2, 1000, 7, 0]]


@pytest.mark.parametrize(
    "line",
    ["y = f(x),x", "T=300K,T=400K", "Run 1: t,Run 1: x", "Serial dilution,OD", "[NaCl],[H2O2]", "x T=300"],
)
def test_names_that_only_look_like_settings_stay(line):
    assert list(read(f"{line}\n{CSV if ',' in line else SPACED}")) == line.split("," if "," in line else " ")


def test_marks_that_belong_to_a_name_stay():
    names = ["a*b*c", "$ in $", "x_1_", "R&D"]
    assert list(read(",".join(names) + "\n1,2,3,4")) == names


def test_rows_that_only_look_like_settings_stay():
    assert read("A,1,2\n,3,4\n,5,6\nB,7,8\n,9,10\n,11,12")["x1"].tolist() == [1, 3, 5, 7, 9, 11]
    assert len(read("id,x,y\n" + "1,2,3\n" * 4 + "blank,4,5\ncontrol,6,7\nspike,8,9\n")) == 7
    assert len(read("x,y,z\n1,2,3\n4,5,6\n7,8,9\npaused\n10,11,\n12,13,\n")) == 5


def test_header_chooses_either_of_two_tables():
    text = "t,v\n" + CSV + "\na,b,c\n" + "1,2,3\n" * 9
    assert read(text, header=1).to_dict("list") == {"t": T, "v": V}
    assert read(text, header=7).shape == (9, 3)


@pytest.mark.parametrize("sep", ";\t")
@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("first", [1, 900])
def test_a_thousand_among_whole_numbers_is_ambiguous(sep, mark, first):
    counts = range(first, 1100)
    text = f"n{sep}price\n" + "".join(f"7{sep}{count:,}\n".replace(",", mark) for count in counts)
    with pytest.raises(LawsmithError, match=r"1[.,]000 in column 'price' could be 1 or 1000.*--decimal"):
        read(text)
    assert read(text, decimal=",."[mark == ","])["price"].tolist() == list(counts)


@pytest.mark.parametrize(
    "text", ["x;y\n0.5;900\n1;1.050", "x,y\n1,900\n2,1.050", "x;y\n1;2.125\n2;1.050", "y\n0\n-999\n1.050"]
)
def test_a_point_is_decimal_where_the_file_shows_it(text):
    assert read(text)["y"].iloc[-1] == 1.05


def test_a_first_column_called_hash_does_not_make_the_names_a_comment():
    numbered = "".join(f"{n},{line}\n" for n, line in enumerate(CSV.split(), 1))
    assert list(read(f"Spring,steel,lab\n\n#,t,v\n{numbered}")) == ["#", "t", "v"]


@pytest.mark.parametrize(
    ("name", "unit", "errors"),
    [
        ("v (V) ± 0.2", "V", [0.2] * 4),
        ("v (±0.2 V)", "V", [0.2] * 4),
        ("v / V (+/- 0.2)", "V", [0.2] * 4),
        ("v (V ± 0.2)", "V", [0.2] * 4),
        ("v [V] ± 5 mV", "V", [0.005] * 4),
        ("v ± 2%", None, [0.02 * v for v in V]),
    ],
)
def test_one_error_for_a_column_may_stand_in_its_name(name, unit, errors):
    frame = read(f"t,{name}\n{CSV}")
    assert (frame.attrs["bars"], frame.attrs["units"].get("v")) == ({"v": "v_err"}, unit)
    assert (list(frame.v), list(frame.v_err)) == (V, pytest.approx(errors))
