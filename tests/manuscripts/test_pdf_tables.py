import random
import re

import pytest

import matchgauge as mg
from matchgauge.errors import InputError


def rows(n):
    return ["Method|P|R", f"Ours|{n}.1|{n}.2", f"Base|{n}.3|{n}.4"]


def expected(n):
    labels = ["Ours | P", "Ours | R", "Base | P", "Base | R"]
    return {label: f"{n}.{i}" for i, label in enumerate(labels, start=1)}


@pytest.fixture
def one(page, pdf):
    """A paper with one table under its caption, and text around it."""

    def write(body, **layout):
        first = page().prose(50, 50).text(50, 110, "Table 1: Results.")
        return pdf(first.table(50, 130, body, **layout).prose(50, 165 + 14 * len(body)))

    return write


@pytest.mark.parametrize("rules", [None, [], [1], range(4)])
@pytest.mark.parametrize("is_above", [True, False])
def test_stacked_tables_in_two_columns_each_find_their_caption(page, pdf, cells, is_above, rules):
    paper = page()
    for n, (x, y) in enumerate([(50, 100), (50, 180), (320, 110), (320, 190)], start=1):
        if is_above:
            paper.text(x, y, f"Table {n}. Results.").table(x, y + 20, rows(n), rules)
        else:
            paper.table(x, y, rows(n), rules).text(x, y + 50, f"Table {n}. Results.")
        if n % 2 == 0:
            paper.prose(x, y + 90)
    path = pdf(paper)
    for n in range(1, 5):
        assert cells(path, f"Table {n}") == expected(n)


@pytest.mark.parametrize(
    ("caption", "name"),
    [
        ("TABLE IV", "table iv"),
        ("T A B L E 2 Results", "Table 2"),
        ("Tab. 2 Results", "Table 2"),
        ("Table 2 | Results", "2"),
        ("Table S1: Results", "Table S1"),
        ("Table A.1. Results", "Tab. A.1"),
        ("Supplementary Table 3. Results", "Supplementary Table 3"),
    ],
)
def test_captions(page, pdf, cells, caption, name):
    path = pdf(page().text(50, 100, caption).table(50, 120, rows(1)))
    assert cells(path, name) == expected(1)
    with pytest.raises(InputError, match=r"no table at .* with a name: .*Table"):
        cells(path, "Table 9")


def test_a_sentence_that_starts_a_line_is_no_caption(page, pdf, cells):
    paper = page().text(50, 50, "The scores of all the methods are in").text(50, 62, "Table 1. See")
    paper.text(50, 110, "Table 1 shows them too.").text(50, 200, "Table 1: Results.")
    assert cells(pdf(paper.table(50, 220, rows(1)))) == expected(1)


def test_marks_and_signs_stay_apart_from_digits(one, cells):
    body = [
        "Term|a|b",
        ["x", ["0.85", ("1", 4)], ["−0.5", ("**", 4)]],
        ["", "(0.02)", "(0.11)"],
        ["ﬁt", ["3×10", ("−4", 4)], "1.2 ± 0.3"],
        [["R", ("2", 4)], "12 345", [("2", "F2"), ".35"]],
    ]
    assert cells(one(body)) == {
        "x | a": "0.85^1 (0.02)",
        "x | b": "−0.5^** (0.11)",
        "fit | a": "3×10^−4",
        "fit | b": "1.2 ± 0.3",
        "R^2 | a": "12 345",
        "R^2 | b": "−.35",
    }


@pytest.mark.parametrize(
    "cell", [["0.5", ("6", "F2"), "0.1"], [(",", "F2"), "0.1"], ["3 ", ("m", "F2"), "g"], "þ0.1"]
)
def test_a_sign_that_is_stored_as_another_is_asked_about(one, cells, cell):
    with pytest.raises(InputError, match="which sign"):
        cells(one(["M|a", ["x", cell], "y|0.2"]))


@pytest.mark.parametrize("how", ["centred", "left", "ruled"])
def test_a_header_spans_its_columns(page, pdf, cells, how):
    paper = page().text(50, 100, "Table 1: Results.").rule(47, 340, 110)
    for x, name in [(110, "Dev"), (230, "Test")]:
        paper.text(x + (28 if how == "centred" else 0), 120, name)
        if how == "ruled":
            paper.rule(x, x + 90, 124)
    paper.table(50, 134, ["M|P|R|P|R", "x|1.0|2.0|3.0|4.0", "y|5.0|6.0|7.0|8.0"], rules=[1, 3])
    found = cells(pdf(paper))
    assert [*found.items()][:4] == [
        ("x | Dev/P", "1.0"),
        ("x | Dev/R", "2.0"),
        ("x | Test/P", "3.0"),
        ("x | Test/R", "4.0"),
    ]


def test_cells_of_several_lines(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.").rule(47, 260, 108).rule(47, 260, 137)
    phrases = [(50, 132, "M"), (130, 120, "Run"), (130, 132, "time"), (200, 120, "Peak")]
    phrases += [(200, 132, "memory"), (50, 150, "A long"), (50, 162, "name"), (130, 150, "12")]
    for phrase in [*phrases, (200, 150, "3"), (50, 176, "B"), (130, 176, "4"), (200, 176, "5")]:
        paper.text(*phrase)
    assert cells(pdf(paper)) == {
        "A long name | Run time": "12",
        "A long name | Peak memory": "3",
        "B | Run time": "4",
        "B | Peak memory": "5",
    }


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        ("A|x|1; |y|2; |z|3; B|x|4; |y|5; |z|6", [0, 1, 7]),
        ("|x|1; A|y|2; |z|3; |x|4; B|y|5; |z|6", [0, 1, 7]),
        ("|x|1; |y|2; A|z|3; |x|4; |y|5; B|z|6", [0, 1, 4, 7]),
        ("A; x|1; y|2; z|3; B; x|4; y|5; z|6", [0, 1, 9]),
    ],
)
def test_groups_of_rows(one, cells, body, rules):
    header = "Data|M|F" if body[1] != ";" else "M|F"
    labels = [f"{group}/{row} | F" for group in "AB" for row in "xyz"]
    found = cells(one([header, *body.split("; ")], rules=rules))
    assert found == dict(zip(labels, "123456", strict=True))


def test_two_tables_under_one_caption_are_named_apart(page, pdf, cells):
    beside = page().text(50, 100, "Table 1: Two.").table(50, 120, rows(1)).table(280, 120, rows(2))
    beside.text(50, 300, "Table 2: Two.").table(50, 320, rows(3) + rows(4), rules=[0, 1, 3, 4, 6])
    path = pdf(beside)
    with pytest.raises(InputError, match=r'#Table 1#1" .*#Table 1#2"'):
        cells(path)
    for n, name in enumerate(["Table 1#1", "Table 1#2", "Table 2#1", "Table 2#2"], start=1):
        assert cells(path, name) == expected(n)


@pytest.mark.parametrize(("rotate", "sideways"), [(90, False), (0, True), (90, True), (270, False)])
def test_turned_pages(page, pdf, cells, rotate, sideways):
    paper = page(rotate, sideways).text(50, 300, "Table 1: Results.").table(50, 320, rows(1))
    assert cells(pdf(paper)) == expected(1)


def test_a_table_goes_on_over_pages(page, pdf, cells):
    pages = [page().text(50, 600, "Table 1: Long."), page(), page()]
    for n, (each, y) in enumerate(zip(pages, (620, 60, 60), strict=True)):
        body = [f"{name}{n}|{n}.{i}" for i, name in enumerate("abc")]
        each.table(50, y, ["M|F", *body], rules=[0, 1]).text(300, 780, str(n + 1))
    assert cells(pdf(*pages)) == {
        f"{name}{n} | F": f"{n}.{i}" for n in range(3) for i, name in enumerate("abc")
    }


@pytest.mark.parametrize(
    ("body", "rules", "cause"),
    [
        (["M|a|", "x|1|2", "y|3|4"], None, "not every column has a header"),
        (["M|a|b", "x|1.5|2.5", "|3.5|4.5", "y|5.5|6.5"], None, "not every row has a label"),
        (["x|9.99|8.88", "y|0.30|0.40", "z|0.50|0.60"], [], "may be no header"),
        (["x|9.99|8.88", "y|0.30|0.40", "z|0.50|0.60"], range(4), "may be no header"),
        (["|9.99|8.88", "y|0.30|0.40", "z|0.50|0.60"], [], "may be no header"),
        (["Jobs|29", "Time|6 secs", "Read|3", "Sent|7"], [0, 2, 4], "may be no header"),
        (["D|M|F", "Time from|x|1", "onset|y|2", "Time from|y|3"], None, "not every row has a"),
        (["M|F", "Un-|1", "Known|2"], None, "not every row has a label"),
        (["M|a|b", "x|1|2", "y|3|Yes", "z|5|6", "|or so", "w|7|8"], range(7), "in which row or so"),
        (["D|M|F", "|x|1", "|y|2", "A|z|3", "B|x|4"], None, "which rows belong to A"),
        (["M|a|b", "x|1|2", "y|about 3 to 4 of them", "z|5|6"], None, "in several columns"),
        (["6|1.24", "7|1.32", "8|1.41"], range(4), "may be no header"),
        (["M|F", "Sex", "No|1", "Pain", "No|2", "Age|3"], None, "whether Age belongs to Pain"),
    ],
)
def test_an_unclear_table_is_shown(one, cells, body, rules, cause):
    with pytest.raises(InputError, match=cause) as error:
        cells(one(body, rules=rules))
    assert f"\n{body[0].replace('|', ',')}\n" in str(error.value)


def test_both_remedies_for_an_unclear_table_work(one, tmp_path, command):
    one(["M|a|", "x|1|2", "y|3|4"])
    (tmp_path / "m.csv").write_text("m,a,b\nx,1,2\ny,3,4")

    def verify(keys):
        head = 'format = 3\n[results.m]\npath = "m.csv"\n[[table]]\nid = "t"\n'
        (tmp_path / "c.toml").write_text(head + keys)
        return command("verify", tmp_path / "c.toml")

    asked = verify(named := 'published = "paper.pdf#Table 1"\n')
    assert asked.returncode == 2
    shown = asked.stderr.split("\n\n")[1]
    (tmp_path / "t.csv").write_text(shown.replace("a,", "a,b"))
    assert verify('published = "t.csv"').returncode == 0
    advice = re.search("`(header_rows = .)`", asked.stderr)[1]
    assert verify(f'{named}{advice}\ncells.x.column = "b"\ncells.y.column = "b"').returncode == 0
    assert mg.verify_claims(tmp_path / "c.toml").counts == {"reproduced": 4}


def test_a_caption_over_a_picture_is_refused(page, pdf, cells):
    with pytest.raises(InputError, match="If it is a picture"):
        cells(pdf(page().text(50, 100, "Table 1: A picture.").prose(50, 300)))


def test_random_tables_are_read_as_they_were_written(one, cells):
    chance = random.Random(0)
    forms = ["{:.2f}", "−{:.1f}", "{:.0f}%", "{:.1f} (0.4)", "{:.1f} ± 2.0", "<{:.1f}", "{:.1f}**"]
    for _ in range(25):
        columns = [f"Run {letter}" for letter in "ABCDEFG"[: chance.randint(1, 7)]]
        labels = [f"Rule {letter}" for letter in "KLMNOPQRS"[: chance.randint(2, 9)]]
        written = {
            f"{label} | {column}": chance.choice(forms).format(chance.uniform(0, 99))
            for label in labels
            for column in columns
            if label == labels[0] or column == columns[0] or chance.random() < 0.8
        }
        body = [[row, *(written.get(f"{row} | {c}") for c in columns)] for row in labels]
        rules = chance.choice([None, [], [1], range(len(body) + 2)])
        assert cells(one([["Method", *columns], *body], rules=rules, width=66)) == written


def test_a_label_of_two_lines_that_is_centred_on_its_row(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.").table(50, 120, ["M|F", "Bayes|0.1"], [0, 1])
    paper.text(50, 152, "Logistic").text(50, 169, "Model").text(110, 160.5, "0.2")
    assert cells(pdf(paper)) == {"Bayes | F": "0.1", "Logistic Model | F": "0.2"}


def test_a_note_that_is_drawn_first_and_a_heading_above_stay_out(page, pdf, cells):
    first = page().text(50, 100, "Table 1: Results.").text(50, 165, "A note of 12 words on it")
    assert cells(pdf(first.table(50, 120, rows(1)))) == expected(1)
    second = page().text(50, 100, "4.3").text(80, 100, "Scores").table(50, 132, rows(2))
    assert cells(pdf(second.text(50, 182, "Table 1: Results."))) == expected(2)


def test_an_equals_sign_is_known_by_its_shape(one, cells):
    assert cells(one([["M", ["n", ("5", "F2"), "9"]], "x|0.1", "y|0.2"]))["x | n=9"] == "0.1"


def test_numbers_above_the_rule_may_head_columns(one, cells):
    assert cells(one(["k|0.1|0.5", "x|0.25|0.75", "y|0.35|0.85"]))["x | 0.5"] == "0.75"


def test_groups_within_groups_and_a_row_that_ends_one(one, cells):
    def group(name):
        return [[[(name, "F3")]], "Early", "   All|1", "   Some|2", "Late", "   All|3"]

    found = cells(one(["M|F", *group("Wine"), *group("Beer"), [[("Total", "F3")], "4"]]))
    rows = ["Early/All", "Early/Some", "Late/All"]
    assert [*found] == [f"{g}/{row} | F" for g in ("Wine", "Beer") for row in rows] + ["Total | F"]


def test_a_label_goes_on_in_lower_case_on_a_line_of_its_own(one, cells):
    found = cells(one(["M|F", "Distant|1", "kin", "Other|2"]))
    assert found == {"Distant kin | F": "1", "Other | F": "2"}


def test_a_long_label_may_reach_over_an_empty_field(one, cells):
    found = cells(one(["M|a|b", "x|1|2", "A rather long name||3", "y|4|5"]))
    assert found["A rather long name | b"] == "3"


def test_numbers_a_space_apart_under_one_header_are_one_cell(one, cells):
    found = cells(one(["M|Mean and range", "x|1.5 (1.0 2.0)", "y|2.5 (2.0 3.0)"], width=90))
    assert found["x | Mean and range"] == "1.5 (1.0 2.0)"


def test_words_in_close_columns_are_parted(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.")
    paper.table(50, 120, ["M|Set|F", "A|x|1", "B|y|2", "||3"]).text(50, 162, "Longer name")
    assert cells(pdf(paper.text(113.5, 162, "z")))["Longer name | Set"] == "z"


def test_a_header_that_is_drawn_cell_by_cell_above_a_caption_is_kept(page, pdf, cells):
    paper = page()
    for x, name in [(110, "Dev"), (170, "Test")]:
        paper.text(x, 100, name).text(x, 112, "score")
    paper.table(50, 126, rows(1)[1:], rules=[]).text(50, 165, "Table 1: Results.")
    assert cells(pdf(paper))["Ours | Test score"] == "1.2"


def test_a_rule_parts_the_levels_of_a_header_in_whatever_order_they_are_drawn(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.").rule(47, 260, 108).rule(110, 200, 124)
    for phrase in [(50, 134, "M"), (110, 120, "Dev"), (230, 134, "p"), (110, 134, "P")]:
        paper.text(*phrase)
    paper.text(170, 134, "R").table(50, 148, ["x|1|2|3", "y|4|5|6"], rules=[0, 2])
    assert [*cells(pdf(paper))][:3] == ["x | Dev/P", "x | Dev/R", "x | p"]


def test_of_two_tables_without_another_caption_the_much_nearer_is_taken(page, pdf, cells):
    def paper(gap):
        first = page().table(50, 100, rows(2)).text(50, 165, "Table 1: Results.")
        return pdf(first.table(50, 165 + gap, rows(1)))

    assert cells(paper(13)) == expected(1)
    with pytest.raises(InputError, match="the caption may be that of the table next to it"):
        cells(paper(25))


@pytest.mark.parametrize("mark", ["?", "⁄"])
def test_a_star_that_is_stored_as_another_mark_is_asked_about(one, cells, mark):
    with pytest.raises(InputError, match="which sign"):
        cells(one(["M|a", ["x", ["0.5", (mark, 3)]], "y|0.2"]))


def test_a_value_between_two_rows_is_asked_about(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.")
    paper.table(50, 120, ["M|n|Total", "x|1"], rules=[0, 1, 3]).text(170, 141, "3")
    with pytest.raises(InputError, match="in which row 3 stands"):
        cells(pdf(paper.table(50, 148, ["y|2"], rules=[])))


def test_close_headers_that_make_one_phrase_are_not_taken_for_a_title(one, cells):
    with pytest.raises(InputError, match="in which row Left one"):
        cells(one(["M|a|b|c", "|Left one Middle one Right one", "x|1|2|3", "y|4|5|6"]))


def test_a_header_that_reaches_under_its_neighbour_is_asked_about(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.")
    paper.text(50, 120, "M").text(107, 120, "Lowest of all").text(180, 120, "Top")
    paper.table(50, 134, ["x|1|2.0000", "y|3|4.0000"], rules=[0, 2], width=55)
    with pytest.raises(InputError, match="Lowest of all Top may be one header or several"):
        cells(pdf(paper))


def test_a_justified_line_of_the_caption_is_no_header(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results of")
    paper.text(50, 112, "both").text(78, 112, "new").text(105, 112, "methods")
    assert cells(pdf(paper.table(50, 135, rows(1)))) == expected(1)


def test_a_label_may_end_with_a_number_after_a_number(one, cells):
    found = cells(one(["Net|F", "Wide (long) 12|1.5", "Slim 14|2.5"], width=90))
    assert found == {"Wide (long) 12 | F": "1.5", "Slim 14 | F": "2.5"}


def test_a_symbol_that_is_set_like_the_name_of_its_group_stays_in_it(one, cells):
    def group(name):
        return [[[(name, "F3")]], "Mean|1.5", [[("N", "F3")], "9"]]

    found = cells(one(["M|F", *group("Pain"), *group("Sleep")]))
    assert [*found] == [f"{g}/{row} | F" for g in ("Pain", "Sleep") for row in ("Mean", "N")]


@pytest.mark.parametrize("stored", ["e", "{"])
def test_a_minus_that_is_stored_as_a_letter_or_a_brace_is_known(one, cells, stored):
    assert cells(one(["M|a", ["x", [(stored, "F2"), "0.5"]], "y|0.2"]))["x | a"] == "−0.5"


@pytest.mark.parametrize("cell", [["0.5", ("y", "F2")], "7.5+3.4", "T O T A L"])
def test_a_false_letter_a_plus_between_numbers_and_spaced_letters_are_asked_about(one, cells, cell):
    with pytest.raises(InputError, match="which sign or word"):
        cells(one(["M|a", ["x", cell], "y|0.2"]))


def test_columns_that_are_named_by_letters_are_no_spaced_word(one, cells):
    assert cells(one(["M|A|B|C|D", "x|1|2|3|4", "y|5|6|7|8"]))["y | D"] == "8"


def test_an_abbreviation_that_starts_in_lower_case_may_name_a_group(one, cells):
    found = cells(one(["M|F", "Age|1", "eGFR", "   Low|2", "mRNA", "   Low|3"]))
    assert [*found] == ["Age | F", "eGFR/Low | F", "mRNA/Low | F"]


@pytest.mark.parametrize(
    ("code", "font", "sign"), [("0", "SY", "′"), ("`", "MI", "ℓ"), ("X", "AM", "✓")]
)
def test_a_sign_of_tex_is_not_read_as_its_code(one, cells, code, font, sign):
    assert f"w{sign} | a" in cells(one(["M|a", [["w", (code, font)], "0.5"], "y|0.2"]))


def test_an_unknown_sign_of_tex_is_asked_about(one, cells):
    with pytest.raises(InputError, match="which sign or word"):
        cells(one(["M|a", [["w", ("P", "EX")], "0.5"], "y|0.2"]))


def test_columns_of_decimals_may_be_no_further_apart_than_words(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.").table(50, 120, ["M", "x", "y"], width=160)
    paper.table(110, 120, ["ABC|DEF|GHI", "84.2|88.4|91.5", "83.0|84.1|36.4"], [], width=23)
    found = cells(pdf(paper))
    assert [found[f"y | {name}"] for name in ("ABC", "DEF", "GHI")] == ["83.0", "84.1", "36.4"]


def test_a_wide_header_may_reach_over_the_longest_label(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.")
    paper.text(50, 120, "Method").text(120, 120, "Macro").text(152, 120, "score")
    paper.table(50, 134, ["A rather long label|48.7", "Short|54.4"], rules=[0, 2], width=105)
    assert cells(pdf(paper))["Short | Macro score"] == "54.4"


def test_a_row_that_is_labelled_like_a_caption_does_not_end_the_table(one, cells):
    found = cells(one(["M|a", "x|0.1", "y|0.2", "Algorithm 3|0.3"], width=90))
    assert found["Algorithm 3 | a"] == "0.3"


def test_a_small_plus_or_minus_is_no_footnote(one, cells):
    assert cells(one(["M|a", ["x", ["0.5 ", ("±", 1), " 0.1"]], "y|0.2"]))["x | a"] == "0.5 ± 0.1"


def test_tables_that_are_stacked_under_one_caption_are_asked_about(one, cells):
    with pytest.raises(InputError, match="label of its own"):
        cells(one(["Men|Women|Other", "16|12|2", "Young|Middle|Old", "20|5|3"]))


def test_groups_of_one_row_may_be_labels_of_two_lines(one, cells):
    with pytest.raises(InputError, match="Ours may name a group of one row"):
        cells(one(["M|a", "A baseline|0.1", "Ours", "Small|0.2", "Ours", "Large|0.3"], width=90))


def test_a_header_over_columns_that_look_alike_is_asked_about(page, pdf, cells):
    paper = page().text(50, 100, "Table 1: Results.").rule(47, 335, 110)
    paper.text(185, 120, "Architecture")
    paper.table(50, 134, ["M|Net|More|Web|More", "x|1.5|2.5|3.5|4.5", "y|5.5|6.5|7.5|8.5"], [1, 3])
    with pytest.raises(InputError, match="which columns are under Architecture"):
        cells(pdf(paper))
