"""Numbers that are read from the manuscript, arithmetic on results, and what was not checked."""

import json
import random
import re
import shutil
import sys

import matplotlib
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import matchgauge as mg
from matchgauge.bundled import EXAMPLES

RESULTS = "method,f,n\nours,0.8333,1200\nbase,0.5556,0\n"
OURS_F = 'row = "ours"\ncolumn = "f"\n'
TABLE = '[[table]]\nid = "t"\npublished = "p.md"\n'


@pytest.fixture
def paper(tmp_path):
    """Write a manuscript, results and a claims file. A list of pages makes a PDF."""

    def write(text, claims="", results=RESULTS, name="p.md", named=True):
        if isinstance(text, list):
            write_pdf(tmp_path / (name := "p.pdf"), text)
        else:
            (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / "m.csv").write_text(results, "utf-8")
        top = f'format = 3\nmanuscript = "{name}"' if named else "format = 2"
        (tmp_path / "c.toml").write_text(f'{top}\n[results.m]\npath = "m.csv"\n{claims}', "utf-8")
        return tmp_path / "c.toml"

    return write


def write_pdf(path, pages):
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for number, text in enumerate(pages, start=1):
            page = Figure(figsize=(8, 11))
            for i, line in enumerate(text.splitlines()):
                page.text(0.1, 0.8 - 0.016 * i, line)
            page.text(0.5, 0.04, str(number))
            pdf.savefig(page)


def quoting(quote, keys=OURS_F, name="c"):
    return f'[[claim]]\nid = "{name}"\nquote = {json.dumps(quote)}\n{keys}\n'


def table(*rows):
    header, *body = (f"| {' | '.join(row.split(';'))} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0].split(";")) + "|", *body, "", ""])


def texts(numbers):
    return [each.text for each in numbers]


@pytest.mark.parametrize(
    ("text", "quote", "read"),
    [
        ("It reaches an F of 83%.", "reaches an F of {}", "83%"),
        ("It Reaches\nan   F of 83 %, or so.", "reaches an F of {}", "83 %"),
        ("It reaches an F of 83%.", "F of {}%", "83"),
        ("an F-measure of 0.83.", "F measure of {}.", "0.83"),
        ("the authors’ 1,200 pairs", "authors' {} pairs", "1,200"),
        ("on 700 000 pairs in 2019", "on {} pairs", "700 000"),
        ("in 2019, 7 points more", "{} points", "7"),
        ("a loss (−3.5 points)", "{} points", "−3.5"),
        ("a change of -0.5", "change of {}", "-0.5"),
        ("within 5 days, in 6 weeks", "in {}", "6"),
        ("with p < .001 here", "with p < {}", "< .001"),
        ("about 1.2 million names", "about {} names", "1.2 million"),
        ("a rate of 5.8 × 10^-7.", "rate of {}", "5.8 × 10^-7"),
        ("an F of 0.85 ± 0.02 on all", "F of {}", "0.85"),
        ("an F of 0.85 ± 0.02 on all", "F of {} on", "0.85 ± 0.02"),
        ("an F of 0.85 [0.81, 0.89] on all", "F of {} on", "0.85 [0.81, 0.89]"),
        ("准确率达到83%。", "达到{}", "83%"),
        ("a final F of 0.8", "ﬁnal F of {}", "0.8"),
        ("it took 12 ms", "took {}", "12 ms"),
        ("its top-5 accuracy", "top-{} accuracy", "5"),
    ],
)
def test_a_quote_reads_the_number_at_its_braces(paper, text, quote, read):
    loaded = mg.load_claims(paper(text, quoting(quote)))
    assert loaded.claims[0].published == read
    assert any(number.claims == ("c",) and number.is_counted for number in loaded.numbers)


def test_a_quote_crosses_hyphens_lines_and_pages_of_a_pdf(paper):
    pages = [
        "Our method, as it is set out here, reaches a preci-\nsion on the well-",
        "known set of 83%.",
    ]
    audit = mg.verify_claims(paper(pages, quoting("a precision on the well-known set of {}")))
    assert audit.counts == {"reproduced": 1} and not audit.coverage.unchecked
    assert [(n.text, n.place) for n in audit.coverage.checked] == [("83%", "p.pdf, page 2")]


def test_each_digit_in_the_text_is_checked(paper):
    text = "We reach an F of 83.3% on 1,200 pairs, 27.8 points above the baseline."
    claims = quoting("F of {}", name="f") + quoting("on {} pairs", 'row = "ours"\ncolumn = "n"')
    claims += quoting("{} points", 'compute = "100 * ({m[ours][f]} - {m[base][f]})"', "gain")
    assert mg.verify_claims(paper(text, claims)).counts == {"reproduced": 3}
    for digit in re.finditer(r"\d", text):
        other = f"{text[: digit.start()]}{(int(digit[0]) + 1) % 10}{text[digit.end() :]}"
        audit = mg.verify_claims(paper(other, claims))
        assert len(audit.failures) == 1
        assert sum(each.state == "disagrees" for each in audit.coverage.checked) == 1


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        (quoting("a recall of {}"), "does not have 'a recall of {}'"),
        (quoting("an F of {}"), "2 times: '"),
        (quoting("an error of {}"), "decimals with a point"),
        (quoting("an F of"), "{} once"),
        (quoting("{}"), "a few words"),
        (quoting("F of {} and {}"), "{} once"),
        (quoting("first an F of {}", f'published = "83%"\n{OURS_F}'), "not both"),
        (quoting("first an F of {}", f'compute = "{{m[ours][f]}}"\n{OURS_F}'), "no `row`"),
        (quoting("first an F of {}", 'compute = "{m[new][f]}"'), "no row 'new'"),
        (quoting("first an F of {}", 'compute = "{published[c]}"'), "named 'published'"),
    ],
)
def test_a_wrong_claim_exits_2_with_the_cause(paper, command, claims, cause):
    done = command("verify", paper("first an F of 83%, an F of 9 and an error of 0,4", claims))
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "claim 'c'" in done.stderr


@pytest.mark.parametrize("key", ['quote = "of {}"', 'compute = "{m[ours][f]}"'])
def test_the_new_keys_need_format_3(paper, key):
    with pytest.raises(mg.InputError, match="needs `format = 3`"):
        mg.load_claims(paper("", f'[[claim]]\nid = "c"\n{key}', named=False))


@pytest.mark.parametrize(
    "formula",
    ["0.83", "__import__('os').getcwd()", "abs(X)", "X.real", "X if 1 else 0", "X // 1", "X (1)",
     "X +", "X X", "X ^ 2", "{m[ours][f]:.2f}", "e + X", "() + X", "... + X", "-" * 1900 + "X + {"],
)  # fmt: skip
def test_compute_takes_only_arithmetic_on_results(paper, formula):
    keys = f"compute = {json.dumps(formula.replace('X', '{m[ours][f]}'))}"
    with pytest.raises(mg.InputError, match="takes results in braces"):
        mg.load_claims(paper("an F of 0.83", quoting("F of {}", keys)))


def test_compute_agrees_with_python(paper):
    draw = random.Random(1)

    def formula(depth):
        if not depth:
            return draw.choice(["A", "B", "3", "-B", "0.5", "A ** 2"])
        return f"({formula(depth - 1)} {draw.choice('+-*')} {formula(depth - 1)} / B)"

    formulas = [f"A + {formula(3)}" for _ in range(30)]
    typed = [f.replace("A", "{m[ours][f]}").replace("B", "{m[Base][F]}") for f in formulas]
    claims = (quoting("F of {}", f'compute = "{each}"', f"c{i}") for i, each in enumerate(typed))
    audit = mg.verify_claims(paper("an F of 1", "".join(claims)))
    expected = [eval(each, {"A": 0.8333, "B": 0.5556}) for each in formulas]
    assert [each.computed for each in audit.judgements.values()] == pytest.approx(expected)


@pytest.mark.parametrize("formula", ["1 / {m[base][n]}", "{m[ours][n]} ** 9 ** 9 ** 9"])
def test_a_step_without_a_value_fails_the_claim(paper, formula):
    audit = mg.verify_claims(paper("by 3 times", quoting("by {}", f'compute = "{formula}"')))
    assert [each.shown for each in audit.failures] == ["undefined"]
    assert [each.state for each in audit.coverage.checked] == ["disagrees"]


def test_compute_follows_the_parameters_of_each_source(paper, command, tmp_path):
    script = "import sys; open('o.json', 'w').write('{\"a\": {\"b\": %s}}' % sys.argv[1])"
    (tmp_path / "run.py").write_text(script)
    other = (
        f'[results.o]\npath = "o.json"\ncommand = [{json.dumps(sys.executable)}, "run.py", "{{k}}"]'
    )
    claim = quoting("{} in all", 'compute = "{a.b} * {m[ours][n]}"')
    claims = paper("2,400 in all", f"{other}\nparameters.k = 2\n{claim}")
    assert not mg.verify_claims(claims).failures
    assert mg.verify_claims(claims, vary={"k": [3, 2]}).held("c") == (1, 2)
    changed = command("verify", claims, "--set", "k=3", "--json")
    assert [claim["verdict"] for claim in json.loads(changed.stdout)] == ["not judged"]
    assert "Checked 0 of" in changed.stderr


def test_the_rule_for_what_counts_as_a_number(paper):
    text = """# 2 Results

As Smith (2019) and others [3, 4] did on 6 May 2020, we use F1, R^2, GPT-2 and version 1.5.1 from
https://example.org/7. See Table 2, Figs. 3 and 4b, Section 3.1, Eq. (5) and p. 12.

In Table 2, 45 of 2000 pairs gave 0.81–0.89 (95% CI [28, 41]), -3.5 or 4.4Mbp, with n = 1999.
We ran the algorithm 40 times, and its recall—97%—is high.

# References

Smith, A. 17 ways. Journal 12, 345.
"""
    unchecked = mg.verify_claims(paper(text)).coverage.unchecked
    assert " ".join(texts(unchecked)) == "45 2000 0.81 0.89 95% 28 41 -3.5 4.4 1999 40 97%"
    assert {each.place for each in unchecked} == {"p.md, line 6", "p.md, line 7"}


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("rows", "results", "checked", "unchecked"),
    [
        (["k;P", "top 5;0.50", "N = 9,999;", "Note:;0.99"], "k,p\ntop 5,.5", "0.50", "9,999 0.99"),
        (["m;F", r"a;0.05\*\*\*"], "m,f\na,.05", "0.05", "***"),
        (["m;F", r"a;0.05\*\* (0.01)"], "m,f\na,0.05** (0.01)", "0.05 ** 0.01", ""),
        (["m;F", "a;0.02 ± 0.02"], "m,f,std\na,.02,.3", "0.02", "0.02"),
        (["m;F", "a;0.85", ";(0.02)"], "m,f,f_se\na,.85,.02", "0.85 0.02", ""),
        (["m;F", "a;0.81–0.89"], "m,f\na,.85", "", "0.81 0.89"),
        (["m;F", "a;2019", "never run;–"], "m,f\na,2019", "2019", ""),
    ],
)
def test_what_a_claim_passes_over_is_unchecked(paper, named, rows, results, checked, unchecked):
    audit = mg.verify_claims(paper(table(*rows), TABLE, results, named=named))
    assert audit.counts == {"reproduced": 1}
    assert texts(audit.coverage.checked) == checked.split()
    assert texts(audit.coverage.unchecked) == unchecked.split()
    assert ("; ".join(unchecked.split()) in str(audit).partition("Not checked")[2]) or not unchecked


@pytest.mark.parametrize(
    ("cell", "results", "states"),
    [
        ("0.85 ± 0.02", "m,f,f_sd\na,.85,.3", ["agrees", "disagrees"]),
        (r"0.05\*\*\*", "m,f\na,0.05*", ["agrees", "disagrees"]),
        ("–", "m,f\na,0.5", ["disagrees"]),
        ("no", "m,f\na,yes", ["disagrees"]),
    ],
)
def test_the_mark_is_on_the_part_that_disagrees(paper, cell, results, states):
    audit = mg.verify_claims(paper(table("m;F", f"a;{cell}"), TABLE, results))
    assert len(audit.failures) == 1
    assert [each.state for each in audit.coverage.marks] == states


def test_a_typeset_hyphen_is_a_hyphen(paper):
    printed = table("m;Kind;F", "rule‐based;Acyl‐CoA’s;‐0.5")
    audit = mg.verify_claims(paper(printed, TABLE, "m,kind,f\nrule_based,Acyl-CoA's,-0.5"))
    assert audit.counts == {"reproduced": 2}


@pytest.mark.parametrize("keys", ['needs = "our data"', f'basis = "fitted"\n{OURS_F}'])
def test_a_claim_that_tests_nothing_checks_nothing(paper, keys):
    coverage = mg.verify_claims(paper("an F of 83%", quoting("F of {}", keys))).coverage
    assert (coverage.checked, texts(coverage.unchecked)) == ([], ["83%"])


@pytest.mark.parametrize(
    ("header", "cells", "column", "verdicts"),
    [
        ("Time", ["12 ms", "12 h"], "time (s)", {"contradicted": 2}),
        ("Time", ["12,000 ms", "0.2 min"], "time (s)", {"reproduced": 2}),
        ("Time (ms)", ["12", "12"], "time (s)", {"contradicted": 2}),
        ("Time (min)", ["0.2", "0.2"], "time [s]", {"reproduced": 2}),
        ("Time", ["12 s", "12 s"], "time", {"reproduced": 2}),
        ("Time s", ["12 ms", "12,000 ms"], "time_s", {"reproduced": 1, "contradicted": 1}),
        ("Seconds", ["12 ms", "12 ms"], "seconds", {"contradicted": 2}),
        ("Yolo s", ["12 ms", "12 ms"], "yolo_s", {"reproduced": 2}),
        ("Time", ["12 ms", "12 h"], "time", "mixes units"),
        ("Size", ["12 GB", "12 GB"], "size (MB)", "give the `scale`"),
    ],
)
def test_units_are_converted_or_asked_about(paper, header, cells, column, verdicts):
    printed = table(f"m;{header}", f"a;{cells[0]}", f"b;{cells[1]}")
    results = f"m,{column}\na,12\nb,12"
    if isinstance(verdicts, dict):
        assert mg.verify_claims(paper(printed, TABLE, results)).counts == verdicts
    else:
        with pytest.raises(mg.InputError, match=verdicts):
            mg.verify_claims(paper(printed, TABLE, results))
        assert not mg.verify_claims(paper(printed, f"{TABLE}scale = 1.001", results)).failures


@pytest.mark.parametrize(("result", "verdict"), [(12_000, "reproduced"), (12, "contradicted")])
def test_a_renamed_column_keeps_the_papers_unit(paper, result, verdict):
    block = TABLE + 'rename = { "Time (s)" = "wall_ms" }'
    claims = paper(table("m;Time (s)", "a;12"), block, f"m,wall_ms\na,{result}")
    assert mg.verify_claims(claims).counts == {verdict: 1}


@pytest.mark.parametrize(
    ("printed", "ours", "is_same"),
    [
        ("shift −1", "shift 1", False),
        ("k = -1", "k=1", False),
        ("lag (−.5)", "lag_.5", False),
        ("Shift −1", "shift_-1", True),
        ("GPT-2", "gpt2", True),
        ("Top-1", "top_1", True),
    ],
)
def test_a_minus_sign_is_part_of_a_label(paper, printed, ours, is_same):
    claims = paper(table("m;F", "a;1", f"{printed};0.5"), TABLE, f"m,f\na,1\n{ours},0.5")
    if is_same:
        assert mg.verify_claims(claims).counts == {"reproduced": 2}
    else:
        with pytest.raises(mg.InputError, match="has no row"):
            mg.verify_claims(claims)


def test_the_tolerance_of_a_percentage_is_a_percentage(paper):
    with pytest.raises(mg.InputError, match="one percentage point"):
        mg.verify_claims(paper("an F of 5%", quoting("F of {}", f'{OURS_F}tolerance = "1"')))
    claims = paper("an F of 84%", quoting("F of {}", f'{OURS_F}tolerance = "1%"'))
    assert mg.verify_claims(claims).counts == {"reproduced": 1}


def test_a_file_without_claims_does_not_pass_a_build(paper, command):
    done = command("verify", paper("an F of 83%"))
    assert done.returncode == 2
    assert "Checked 0 of 1" in done.stdout
    assert "claims nothing yet" in done.stderr


def test_a_report_replaces_an_earlier_report_and_no_other_page(paper, command, tmp_path):
    claims, page = paper("an F of 83%", quoting("F of {}")), tmp_path / "paper.html"
    for _ in range(2):
        assert command("verify", claims, "--report", page).returncode == 0
    page.write_text("<h1>My paper</h1>")
    done = command("verify", claims, "--report", page)
    assert (done.returncode, page.read_text()) == (2, "<h1>My paper</h1>")


@pytest.mark.parametrize(("abstract", "status"), [("97%", 1), ("83%", 0), ("183%", 1)])
def test_a_typed_value_must_be_printed_and_checks_no_number(paper, command, abstract, status):
    text = f"We reach {abstract}.\n\n{table('m;F', 'ours;83%')}"
    done = command(
        "verify", paper(text, f'{TABLE}[[claim]]\nid = "c"\npublished = "83%"\n{OURS_F}')
    )
    assert done.returncode == status and "`quote`" in done.stdout
    assert done.stdout.startswith("Checked 1 of 2 numbers in p.md: 1 of 1 in tables, and 0 of 1")


def test_stored_results_are_called_so(paper, command, tmp_path):
    claims = paper(table("m;F", "ours;0.83", "base;0.99"), TABLE)
    printed = command("verify", claims, "--report", tmp_path / "r.html").stdout
    for said in (printed, (tmp_path / "r.html").read_text("utf-8").partition("<body>")[2]):
        assert "No code ran" in " ".join(said.split()) and "comput" not in said.lower()


def test_every_mismatch_is_named_after_one_run(paper, command):
    text = "an F of 83%\n\n" + table("m;Score;Size", "New;1;2", "Old;3;4")
    done = command("verify", paper(text, TABLE + quoting("F of {}", 'row = "x"\ncolumn = "f"')))
    for cause in ("no row 'New', 'Old';", "no column 'Score', 'Size';", "no row 'x';"):
        assert done.stderr.count(cause) == 1
    gone = command("verify", paper(text, quoting("P of {}") + quoting("R of {}", name="d")))
    assert "'P of {}'" in gone.stderr and "'R of {}'" in gone.stderr


def test_a_draft_goes_by_labels_and_offers_quotes(paper, command, tmp_path):
    wrong = table("m;F;Time", "Ours;0.11;1", "Ours large;0.2;2", "Base;0.56;3")
    twin = table("data;Score", "x;0.8333", "y;0.5556")
    paper(f"Of 5 runs, 5 runs gave\nan F of 83%.\n\n{wrong}{twin}")
    drafted = command("verify", "--init", "m.csv", "--manuscript", "p.md", cwd=tmp_path)
    assert "1 of 2" in drafted.stdout
    audit = mg.verify_claims(claims := tmp_path / "claims.toml")
    assert audit.counts == {"reproduced": 1, "contradicted": 1, "not checkable": 4}
    draft = claims.read_text()
    quotes = re.findall(r"^# quote = (.*)", draft, re.M)
    claims.write_text(draft + "".join(quoting(json.loads(q), name=i) for i, q in enumerate(quotes)))
    assert [c.published for c in mg.load_claims(claims).claims[:3]] == ["5", "5", "83%"]


@pytest.mark.usefixtures("without_kernels")
def test_a_draft_finds_the_record_of_a_notebook_that_fits(project, command):
    cells = ["mg.record('x', 1.5); mg.record('a', {'y': 1}); mg.record('b', {'ours': 0.83})"]
    folder = project(cells, "").parent
    (folder / "p.md").write_text(table("m;F", "Ours;0.83"))
    command("verify", "d.toml", "--init", "analysis.ipynb", "--manuscript", "p.md", cwd=folder)
    assert mg.verify_claims(folder / "d.toml").counts == {"reproduced": 1}


def test_a_draft_in_another_folder_runs_even_if_no_table_fits(paper, command, tmp_path):
    paper("It gave 83%.")
    command("verify", "a/c.toml", "--init", "m.csv", "--manuscript", "p.md", cwd=tmp_path)
    assert command("verify", tmp_path / "a/c.toml").stdout.startswith("Checked 0 of 1 numbers")


@pytest.fixture
def example(tmp_path):
    """The shipped paper, after a digit in its code has changed."""
    folder = shutil.copytree(EXAMPLES / "paper", tmp_path / "paper")
    (folder / "paper.tex").unlink()
    script = (folder / "analysis.py").read_text()
    assert "matchgauge" not in script and not mg.verify_claims(folder / "claims.toml").failures
    (folder / "analysis.py").write_text(script.replace(">= 0.8", ">= 0.9"))
    return folder / "claims.toml"


def test_the_json_and_a_saved_audit_have_the_coverage(example, command, tmp_path):
    done = command("verify", example, "--json", "--out", tmp_path / "out")
    assert done.returncode == 1 and done.stderr.startswith("Checked 11 of 13 numbers")
    assert [claim["id"] for claim in json.loads(done.stdout)[:2]] == ["best-f1", "gain"]
    coverage = json.loads((tmp_path / "out" / "coverage.json").read_text())
    assert coverage["counts"]["text"] == {"checked": 2, "numbers": 4}
    assert json.loads((tmp_path / "out" / "claims.json").read_text()) == json.loads(done.stdout)
    audit = mg.verify_claims(example)
    assert audit.coverage.to_dict() == coverage
    mg.save_result(audit, tmp_path / "a.counts.npz")
    assert mg.load_result(tmp_path / "a.counts.npz").to_dict() == audit.to_dict()


def test_a_pdf_that_is_replaced_meanwhile_is_shown_as_it_was_checked(example, command, tmp_path):
    with example.with_name("analysis.py").open("a") as script:
        script.write(f"Path({str(example.with_name('paper.pdf'))[::-1]!r}[::-1]).write_text('')")
    done = command("verify", example, "--report", tmp_path / "r.html")
    assert done.returncode == 1 and "paper.pdf changed meanwhile" in done.stdout
    assert (tmp_path / "r.html").read_text("utf-8").count("data:image/webp") == 1


@pytest.mark.browser
def test_a_failure_links_to_its_mark_on_the_page(example, command, open_report, tmp_path):
    command("verify", example, "--report", tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    assert page.locator(".lead").first.inner_text().startswith("Checked 11 of 13 numbers")
    look = "m => getComputedStyle(m).outlineStyle + getComputedStyle(m, '::after').content"
    marks = [page.locator(f".sheet .{state}") for state in ("agrees", "disagrees", "unchecked")]
    assert [each.count() for each in marks] == [6, 5, 2]
    assert [each.first.evaluate(look) for each in marks] == ['solid"✓"', 'double"✗"', 'dashed"?"']
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".doubt tr", has_text="similarity-f1").get_by_text("page 1").click()
    box = (target := page.locator(".sheet :target")).bounding_box()
    assert 0 < box["x"] < 360 - box["width"] and 0 < box["y"] < 700
    assert target.get_attribute("title") == "0.833: 0.81818 does not round to 0.833."
    target.click()
    assert "similarity-f1" in page.locator(":target").inner_text()
