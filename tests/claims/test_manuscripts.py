import json

import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.manuscripts.cells import labelled_cells
from matchgauge.manuscripts.reading import find_table, open_manuscript
from matchgauge.running.records import Record, table_fields

HEAD = 'format = 2\n[results.m]\npath = "m.csv"\n[[table]]\nid = "t"\n'
PAPER = r"""
\documentclass{article}
\input{glyphtounicode} \newcommand{\unused}{0.11}
\newcolumntype{C}{>{$}c<{$}}
\begin{document}
50\% of \verb|%| % \label{tab:a} \input{paper}
\begin{table}\begin{tabular}{ll} x & y \\ other & 1 \end{tabular}\label{tab:ab}\end{table}
\begin{table*}[t]
\caption{Results \& more}
\resizebox{\textwidth}{!}{%
\begin{tabular}[t]{@{}llcc@{\hspace{1em}}cp{2cm}@{}}
\toprule[1pt]
\multirow{2}{*}{Data} & \multirow{2}{*}{Method} & \multicolumn{2}{c}{\textbf{Pairs}} &&
  \multirow{2}{*}{\makecell[c]{Run\\time (s)}} \\
\cmidrule(lr){3-4}
 & & P & $F_{1}$ $\uparrow$ & & \\ \midrule
\multirow{2}{*}[-1ex]{\rotatebox[origin=c]{90}{DBLP}} & \textsc{Ours}~\cite[p.~1]{x} &
  \bf 0.91 &
  0.85{\tiny$_{\pm0.02}$} & & 1{,}200\tnote{a} \\[2pt]
% & old & 0.1 & 0.2 & & 3 \\
 & R\&D & 93.5\%$^{\dagger}$ & $-$0.80$^{**}$ & & -- \\ \hline
\input{parts/rows}
\bottomrule
\multicolumn{6}{l}{\footnotesize $^{**}p<0.01$}
\end{tabular}}
\label{tab:a}
\end{table*}
\end{document}
"""
ROWS = r"""\rowcolor{gray!10} & Ours & \multicolumn{2}{c}{\phantom{0}$<10^{-3}$} & & 1.2e3 \\
\multirow{-2}{*}{ACM} & \shortstack{Two\\lines}
  & $\mathbf{.5}$ & 1--2 && n/a \\
"""


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        return tmp_path

    return write


def cells(folder, place):
    found = labelled_cells(find_table(open_manuscript(folder / place.partition("#")[0]), place))
    return {" | ".join(map("/".join, (cell.row, cell.column))): cell.text for cell in found}


def tabular(body):
    return rf"\begin{{tabular}}{{lll}} {body} \end{{tabular}}"


def test_a_table_as_papers_have_them(folder):
    place = folder({"paper.tex": PAPER, "parts/rows.tex": ROWS})
    assert cells(place, "paper.tex#tab:a") == {
        "DBLP/Ours | Pairs/P": "0.91",
        "DBLP/Ours | Pairs/F_1 ↑": "0.85_±0.02",
        "DBLP/Ours | Run time (s)": "1,200",
        "DBLP/R&D | Pairs/P": "93.5%^†",
        "DBLP/R&D | Pairs/F_1 ↑": "-0.80^**",
        "DBLP/R&D | Run time (s)": "–",
        "ACM/Ours | Pairs/P": "<10^-3",
        "ACM/Ours | Pairs/F_1 ↑": "<10^-3",
        "ACM/Ours | Run time (s)": "1.2e3",
        "ACM/Two lines | Pairs/P": ".5",
        "ACM/Two lines | Pairs/F_1 ↑": "1–2",
        "ACM/Two lines | Run time (s)": "n/a",
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"& a \\ x & 1\sym{*} \\ & (0.5) \\ N & 9", {"x | a": "1* (0.5)", "N | a": "9"}),
        (r"& Mean \\ Rule & error \\ \hline x & 1", {"x | Mean/error": "1"}),
        (
            r"m & a \\ \multicolumn{2}{l}{A} \\ x & 1 \\ B \\ x & 2",
            {"A/x | a": "1", "B/x | a": "2"},
        ),
        (r"d & m & f \\ A & x & 1 \\ & y & 2", {"A/x | f": "1", "A/y | f": "2"}),
        (r"P & 0.1 \\ R & 0.7", {"P | ": "0.1", "R | ": "0.7"}),
        (r"& m & f \\ 1 & x & 3 \\ 4 & y & 4", {"x | f": "3", "y | f": "4"}),
        (r"& 1 \\ 1 & 1 \\ 2 & (2) \\ Note: & $p<0.1$", {"1 | 1": "1", "2 | 1": "(2)"}),
        (r"p & r \\ 1 & 2", {" | p": "1", " | r": "2"}),
        (r"m & k & f \\ \multirow{2}*{x} & 1 & 3 \\ & 2 & 4", {"x/1 | f": "3", "x/2 | f": "4"}),
        (r"m & a & b \\ x & 1 & 2 & 3", {"x | a": "1", "x | b": "2", "x | ": "3"}),
    ],
)
def test_layouts(folder, body, expected):
    assert cells(folder({"p.tex": tabular(body)}), "p.tex") == expected


@pytest.mark.parametrize("writer", ["tabular", "longtable", "csv"])
def test_tables_that_pandas_writes(folder, writer):
    rows = pd.MultiIndex.from_product([["A", "B"], ["x", "y"]], names=["data", "method"])
    columns = pd.MultiIndex.from_product([["dev", "test"], ["p", "r"]])
    frame = pd.DataFrame([range(i, i + 4) for i in range(0, 16, 4)], rows, columns)
    name = "p.csv" if writer == "csv" else "p.tex#t"
    text = frame.to_latex(label="t", caption="c", longtable=writer == "longtable")
    place = folder({"p.csv": frame.to_csv(), "p.tex": text})
    assert cells(place, name) == {
        f"{'/'.join(row)} | {'/'.join(column)}": str(frame.loc[row, column])
        for row in rows
        for column in columns
    }


def test_markdown_tables_by_heading_caption_or_number(folder):
    table = "| m | $F_1$ |\n|---|--:|\n| `a\\|b`[^1] | **{}**<sup>a</sup> |\n\n"
    text = (
        f"```\n{table}```\n## One\n{table.format(1)}## Two\n{table.format(2)}: Two {{#tbl-2}}\n\n"
    )
    place = folder({"p.md": f"{text}{table.format(3)}: Three {{#tbl-3}}"})
    for label, number in [("one", 1), ("tbl-2", 2), ("tbl-3", 3), ("two#2", 3), ("2", 2)]:
        assert cells(place, f"p.md#{label}") == {"a|b | F_1": f"{number}^a"}


@pytest.mark.parametrize(
    ("results", "printed", "keys"),
    [
        ("m,f1\nour_rule,0.851", "M,F₁ (%)\nOur rule†,85.1", "scale = 100"),
        ("m,f,p\nours,0.851,1", "Measure,Ours\nF,0.85", ""),
        ("d,m,k,value\nA,ours,f,0.851\nA,ours,p,1\nB,x,f,1", "M,A / F\nours,85.1%", ""),
        ("m,f_mean,f_sd\nours,0.851,0.021", "M,F\nours,0.85 ± 0.02", ""),
        ("m,f,f_low,f_high\nours,0.851,0.81,0.89", 'M,F\nours,"0.85 [0.81, 0.89]"', ""),
        ("m,a,b\nours,0.81,0.89", "M,F\nours,0.81–0.89", 'column = ["a", "b"]'),
        ("m,f\nours,0.851 +/- 0.021", "M,F\nours,0.85 (0.02)", ""),
        ("m,x\nv2,0.851", "M,F\nNew,0.85", 'rename = { New = "v2", F = "x" }'),
        ("m,n,p\nours,1210000,0.0001", "M,N,p\nours,1.2 million,p < .001", ""),
        ("m,d,p,p_sd\nours,A,0.851,0.021\nours,B,1,1", "M,A / P\nours,0.85 ± 0.02", ""),
        ("m,sd_f,mean_f\nours,0.021,0.851", "M,F\nours,0.85 ± 0.02", ""),
        ("k,t,estimate,std.error\nA,x,5.34,0.56\nA,y,1,1", ",A\nx,5.3***\n,(0.6)", ""),
        ("m,value\np,0.851\nr,0.7", "P,0.85\nR,0.7", ""),
        ("m,f\nbert,0.1\nbert_large,0.851", "M,F\nBERT (large),85 percent", ""),
        ("m,r,r2\nours,0.1,0.851", "M,R^2\nours,0.85", ""),
        ("m,kind,f\nours,rule 1,0.851", "M,Kind,F\nours,Rule 1,0.85***", ""),
    ],
)
def test_each_digit_of_a_cell_is_checked(folder, results, printed, keys):
    def failures(text):
        files = {"m.csv": results, "p.csv": text, "c.toml": f'{HEAD}published = "p.csv"\n{keys}'}
        return mg.verify_claims(folder(files) / "c.toml").failures

    assert failures(printed) == []
    for i in range(printed.index("\n"), len(printed)):
        if printed[i].isdigit() and "<" not in printed[:i]:
            assert (
                len(failures(f"{printed[:i]}{(int(printed[i]) + 3) % 10}{printed[i + 1 :]}")) == 1
            )


def test_a_spread_under_another_name_is_asked_about(folder, command):
    def verify(keys):
        files = {"m.csv": "m,f,f_noise\na,0.85,0.05", "p.csv": "M,F\na,0.85 ± 0.02"}
        files["c.toml"] = f'{HEAD}published = "p.csv"\n{keys}'
        return command("verify", folder(files) / "c.toml")

    done = verify("")
    assert done.returncode == 2 and "'f_noise'" in done.stderr and "column = ['F']" in done.stderr
    assert "Only the first number" in verify("cells.'*-f'.column = ['F']").stdout
    assert verify("column = ['f', 'f_noise']").returncode == 1


def test_a_recorded_frame_needs_no_index():
    frame = pd.DataFrame({"set": ["A", "A"], "method": ["x", "ours"], "f": [0.1, 0.85]})
    recorded = Record(format=2, name="t", **table_fields(frame))
    assert recorded.at(("a", "Ours"), "F") == recorded.at(("1",), "f") == ((1, 2), 0.85)


def test_a_stored_file_is_not_compared_with_itself(folder, command):
    place = folder({"m.csv": "m,f\na,1", "c.toml": f'{HEAD}published = "./m.csv"'})
    done = command("verify", place / "c.toml")
    assert done.returncode == 2 and "compared with itself" in done.stderr


def test_a_label_may_come_first_in_its_table(folder):
    one, two = (tabular(rf"m & f \\ a & {n} (df = 1; 30)") for n in (1, 2))
    text = rf"{one}\begin{{table}}\label{{t}}{two}\end{{table}}"
    assert cells(folder({"p.tex": text}), "p.tex#t") == {"a | f": "2 (df = 1; 30)"}
    files = {"m.csv": "m,f\na,2", "c.toml": f'{HEAD}published = "p.tex#t"'}
    assert mg.verify_claims(folder(files) / "c.toml").counts == {"reproduced": 1}


def test_what_is_not_checked_is_said(folder, command):
    files = {
        "m.csv": "m,f,p,ok\na,0.85,NA,TRUE\nb,0.7,0.5,FALSE",
        "p.csv": "M,F,P,OK,Time\na,0.85 ± 0.02,–,✓,3 s\nb,70,–,yes,",
        "c.toml": f'{HEAD}published = "p.csv"\ncells."*-time".needs = "our machine"',
    }
    done = command("verify", folder(files) / "c.toml", "--json")
    claims = {claim["id"]: claim for claim in json.loads(done.stdout)}
    assert {name: claim["verdict"] for name, claim in claims.items()} == {
        **dict.fromkeys(["t-a-f", "t-a-ok"], "reproduced"),
        "t-a-time": "not checkable",
        **dict.fromkeys(["t-b-f", "t-b-p", "t-b-ok"], "contradicted"),
    }
    assert "scale = 100" in claims["t-b-f"]["reason"]
    said = command("verify", folder(files) / "c.toml").stdout
    assert "1 of 6 claims: Only the first number" in said
    assert "5 of 6 claims: Checked against a stored file" in said


@pytest.mark.parametrize(
    ("tex", "keys", "cause"),
    [
        (tabular(r"m & f \\ new & 1"), "", "table 't': table 'm' has no row 'new'"),
        (tabular(r"m & g \\ a & 1"), "", "has no column 'g'"),
        (tabular(r"m & f \\ a & \mine"), "", "line 1 has \\mine"),
        (tabular(r"m & f \\ a & 1 \\ \input{gone}"), "", "has \\input"),
        (tabular(r"m & f \\ a & 1 \\ \morerows"), "", "\\morerows"),
        (tabular(r"m & f \\ a & 0,5"), "", "decimals with a point"),
        (tabular(r"m & f \\ a & {1"), "", "a brace that is not closed"),
        (tabular(r"m & f"), "", "has no cell"),
        (tabular(r"m & f \\ a & 1") * 2, "", 'as "p.tex#1"'),
        ("", "", "there is no table"),
        (r"\input{p}", "", "lead back to themselves"),
        (r"\def\a{\a\a}" + tabular(r"m & f \\ a & \a"), "", "Name the PDF"),
        (tabular(r"m & f \\ a & 1"), 'rename.b = "a"', "no row or column is 'b'"),
        (tabular(r"m & f \\ a & 1"), 'cells.b.note = "x"', "no cell is 'b'"),
        (tabular(r"m & f \\ a & 2"), 'cells.a-f.published = "1"', "read from the manuscript"),
        (tabular(r"m & f \\ a & 1"), "tolerence = 1", "unknown key `tolerence`"),
    ],
)
def test_a_wrong_table_exits_2_with_the_cause(folder, command, tex, keys, cause):
    files = {"m.csv": "m,f\na,1", "p.tex": tex, "c.toml": f'{HEAD}published = "p.tex"\n{keys}'}
    done = command("verify", folder(files) / "c.toml")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and " 't" in done.stderr
