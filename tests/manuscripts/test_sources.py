"""LaTeX and Markdown are read where they are plain, also as results."""

import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.errors import InputError
from matchgauge.manuscripts.reading import open_manuscript

PLAIN = r"\begin{tabular}{lc} M & P \\ A & 0.5 \\ \end{tabular}"
# One regression, laid out as each program does it.
WRITTEN = {
    "stargazer.tex": r"""% Table created by a program
\begin{table}[!htbp] \centering \caption{} \label{}
\begin{tabular}{@{\extracolsep{5pt}}lc}
\\[-1.8ex]\hline
\hline \\[-1.8ex]
 & \multicolumn{1}{c}{\textit{Dependent variable:}} \\
\cline{2-2}
\\[-1.8ex] & y \\
\hline \\[-1.8ex]
 age & $-$0.125$^{***}$ \\
  & (0.031) \\
  & \\
\hline \\[-1.8ex]
Observations & 1,200 \\
\hline
\textit{Note:}  & \multicolumn{1}{r}{$^{*}$p$<$0.1; $^{***}$p$<$0.01} \\
\end{tabular}
\end{table}""",
    "esttab.tex": r"""{
\def\sym#1{\ifmmode^{#1}\else\(^{#1}\)\fi}
\begin{tabular}{l*{1}{c}}
\hline\hline
            &\multicolumn{1}{c}{y}\\
\hline
age         &      -0.125\sym{***}\\
            &     (0.031)         \\
[1em]
Observations&        1200         \\
\hline\hline
\multicolumn{2}{l}{\footnotesize \sym{*} \(p<0.05\)}\\
\end{tabular}
}""",
    "fixest.tex": r"""\begingroup \centering \begin{tabular}{lc} \tabularnewline \midrule \midrule
Dependent Variable: & y\\ \midrule \emph{Variables}\\ age & -0.125$^{***}$\\ & (0.031)\\
\midrule Observations & 1,200$^{}$\\ \midrule \end{tabular} \par\endgroup""",
    "xtable.tex": r"""\begin{table}[ht] \centering \begin{tabular}{rlr} \hline
 & term & y \\ \hline 1 & age & -0.125 (0.031) \\ 2 & Observations & 1200 \\ \hline
\end{tabular} \end{table}""",
    "kable.md": "Table: Fit\n\n|term|y|\n|:--|--:|\n|age|-0.125 (0.031)|\n|Observations|1200|",
    "pandas.tex": pd.DataFrame({"y": ["-0.125 (0.031)", 1200]}, ["age", "Observations"]).to_latex(),
}


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\iftrue\def\s{0.9}\else\def\s{0.5}\fi" + PLAIN.replace("0.5", r"\s"), r"\s,"),
        (r"\let\pm\mp" + PLAIN.replace("0.5", r"$1\pm2$"), r"\pm,"),
        (r"\renewcommand{\textbf}[1]{0}" + PLAIN.replace("0.5", r"\textbf{1}"), r"\textbf,"),
        (rf"\newif\iffinal \iffinal {PLAIN} \fi", r"inside \iffinal"),
        (rf"\ifthenelse{{a}}{{b}}{{{PLAIN}}}", r"inside \ifthenelse"),
        (rf"\newcommand{{\old}}{{{PLAIN}}}", r"inside \newcommand"),
        (rf"\hidden{{{PLAIN}}}", r"inside \hidden"),
        (PLAIN.replace("0.5", r"\num{1.234(5)}"), r"\num,"),
        (PLAIN.replace("{lc}", "{lS}"), "column type S"),
        (PLAIN.replace("{lc}", "{lr@{.}l}"), "column type @"),
        (PLAIN.replace("{lc}", r"{l>{\hide}c}"), "column type >"),
        (PLAIN.replace("A", r"\begin{tabular}{c} A \end{tabular}"), r"\begin,"),
        (rf"\begin{{table}}\label{{a}}{PLAIN}\label{{b}}\input{{\d/b}}\end{{table}}", "labels"),
    ],
)
def test_latex_that_needs_tex_is_refused_in_favour_of_the_pdf(file, cells, text, cause):
    with pytest.raises(InputError, match=r"p\.tex, line 1 .* Name the PDF") as error:
        cells(file("p.tex", text), "")
    assert cause in str(error.value)


def test_a_plain_table_is_read_although_the_text_is_not(file, cells):
    path = file(
        "p.tex", rf"\newcommand{{\f}}{{0.8}} \iftrue \f \fi \resizebox{{1cm}}{{!}}{{{PLAIN}}}"
    )
    assert cells(path, "") == {"A | P": "0.5"}
    assert "Name the PDF" in open_manuscript(path).refusal


def test_a_label_takes_no_other_table(file, cells):
    tables = rf"\begin{{table}}\label{{old}}{PLAIN}\end{{table}}"
    tables += r"\begin{table}\label{new}\input{\folder/t}\end{table}"
    with pytest.raises(InputError, match="no table at"):
        cells(file("p.tex", rf"\begin{{landscape}}{tables}\end{{landscape}}"), "new")


@pytest.mark.parametrize("rule", [r"\midrule", ""])
def test_a_labelled_row_of_numbers_is_no_header(file, cells, rule):
    body = rf"& y & y \\ {rule} T & 9.99 & 8.88 \\ & (0.1) & (0.2) \\ Age & 0.3 & 0.4"
    assert cells(file("p.tex", rf"\begin{{tabular}}{{lcc}} {body} \end{{tabular}}"), "") == {
        "T | y/(1)": "9.99 (0.1)",
        "T | y/(2)": "8.88 (0.2)",
        "Age | y/(1)": "0.3",
        "Age | y/(2)": "0.4",
    }


def test_the_words_of_latex_have_their_file_and_line(file):
    file("part.tex", "% 0.1\nof \\textbf{83}\\,\\% \\cite{a1}\n\\endinput 0.2")
    text = "\\title{7}\n\\begin{document}\nAn F\n\\input{part}\n" + PLAIN
    text += "\n\\begin{thebibliography}{9}\n2001\n\\end{thebibliography}\\end{document} 0.3"
    words = open_manuscript(file("p.tex", text)).words
    assert " ".join(word.text for word in words) == "An F of 83 % M P A 0.5 2001"
    assert [(str(words[i].place), words[i].role) for i in (3, 8, 9)] == [
        ("part.tex, line 2", "text"),
        ("p.tex, line 5", "table"),
        ("p.tex, line 7", "references"),
    ]


def test_the_words_of_markdown_have_their_line(file):
    text = "# Results\n\n<!-- 0.1\n-->\nAn F\nof **0.83** [@a1].\n\n# References\n\n2001"
    words = open_manuscript(file("p.md", text)).words
    assert [
        (word.text, word.place.line, word.role) for word in words if word.text[0].isdigit()
    ] == [
        ("0.83", 6, "text"),
        ("2001", 10, "references"),
    ]


@pytest.mark.parametrize(
    "code", ["`r f`", "`{python} f`", "{{< include a.md >}}", "```{r}\nf\n```"]
)
def test_markdown_that_code_fills_in_is_refused(file, code):
    assert "p.qmd, line 3 has" in open_manuscript(file("p.qmd", f"An F of\n\n{code}")).refusal


@pytest.mark.parametrize("is_above", [True, False])
def test_a_caption_between_two_markdown_tables(file, cells, is_above):
    blocks = [[f"Table: C {{#tbl-{n}}}", f"| M | P |\n|-|-|\n| a | {n} |"] for n in range(3)]
    text = "\n\n".join(part for block in blocks for part in block[:: 1 if is_above else -1])
    for n in range(3):
        assert cells(file("p.md", text), f"tbl-{n}") == {"a | P": str(n)}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_table_that_the_code_writes_can_be_the_results(file, name):
    def failures(printed):
        file("p.csv", f"Term,y\nAge,{printed}\nObservations,1200")
        head = f'format = 3\n[results.m]\npath = "{file(name, WRITTEN[name]).name}"\n'
        table = '[[table]]\nid = "t"\npublished = "p.csv"\ncolumn = ""'
        return [each.claim.id for each in mg.verify_claims(file("c.toml", head + table)).failures]

    assert failures("-0.125 (0.031)") == []
    assert failures("-0.126 (0.031)") == failures("-0.125 (0.032)") == ["t-age-y"]


@pytest.mark.parametrize("text", ["", PLAIN * 2, PLAIN.replace("0.5", r"\num{0.5}")])
def test_results_that_are_not_one_plain_table_are_refused(file, text):
    file("m.tex", text), file("p.csv", "M,P\nA,0.5")
    claims = 'format = 3\n[results.m]\npath = "m.tex"\n[[table]]\nid = "t"\npublished = "p.csv"'
    with pytest.raises(InputError, match="write them as CSV too"):
        mg.verify_claims(file("c.toml", claims))
