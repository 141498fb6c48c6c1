"""An estimate and its interval share their digits, and no flag is broken over two lines."""

import io
import math
import re

import numpy as np
import pytest

from matchgauge.cli import app
from matchgauge.display import html_table, text_table, with_interval
from matchgauge.display.checking import _percents
from matchgauge.display.text import wrapped


@pytest.mark.parametrize(
    ("estimate", "value", "ends"),
    [
        ((0.99983, 0.943, 1.0), "0.9998", "0.9430 to 1.0000"),
        ((0.999997, 0.9, 1.0), "0.999997", "0.900000 to 1.000000"),
        ((1.0, 0.99999, 1.0), "1.00000", "0.99999 to 1.00000"),
        ((-1e-9, -0.2, 0.31), "0.0000", "-0.2000 to 0.3100"),
        ((12345.6, 9000, 15000.2), "12,346", "9,000 to 15,000"),
        ((0.0, 0.0, 0.0), "0.0000", "0.0000 to 0.0000"),
        ((20.5, 3.0, math.inf), "20.50", "3.00 to inf"),
        ((math.nan, 0.0, 1.0), "undefined", "0 to 1"),
    ],
)
def test_sentences_and_both_kinds_of_table_give_the_same_digits(estimate, value, ends):
    row = ["F", estimate[0], estimate[1:]]
    assert with_interval(*estimate) == f"{value} (95% interval {ends})"
    assert text_table([row]) == f"F  {value}  {ends}"
    assert re.findall(r"<td[^>]*>(.*?)</td>", html_table([row])) == [value, ends]


def test_any_estimate_keeps_four_digits_and_no_share_is_rounded_up_to_1():
    rng = np.random.default_rng(0)
    small = 10 ** rng.uniform(-9, 0, (300, 3))
    for low, value, high in np.sort([*small, *(1 - small), *(1 / small)]):
        texts = re.findall(r"[\d,.]+(?![\d%])", with_interval(value, low, high))
        assert len({len(text.partition(".")[2]) for text in texts}) == 1
        shown = [float(text.replace(",", "")) for text in texts]
        assert shown == pytest.approx([value, low, high], abs=high * 5e-4)
        assert high > 1 or max(shown[:2]) < 1


def test_a_number_beside_a_range_that_is_not_its_own_is_left_alone():
    assert text_table([[1200.0, (0.1, 0.25)]]) == "1,200  0.1 to 0.25"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("columns", range(20, 60, 7))
def test_a_terminal_gets_lines_that_fit_and_whole_flags(columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    command = "  matchgauge linkage pairs.csv --truth truth.csv --min-precision 0.99 --one-to-one"
    text = f"Add --min-precision or --one-to-one, and then --not-missing NA to run:\n{command}"
    *lines, last = wrapped(text, Terminal()).splitlines()
    assert last == command and max(map(len, lines)) <= columns
    assert " ".join(lines) == text.splitlines()[0]
    assert wrapped(text, io.StringIO()) == text


@pytest.mark.parametrize("name", [each.name for each in app.registered_commands])
def test_help_breaks_no_flag_at_any_width(name, command, monkeypatch):
    for columns in range(52, 81, 4):
        monkeypatch.setenv("COLUMNS", str(columns))
        text = command(name, "--help").stdout
        assert "\N{NON-BREAKING HYPHEN}" not in text
        assert re.findall(r"--[\w-]*-$|--$", text, re.M) == []


@pytest.mark.parametrize(
    ("shares", "text"),
    [
        ((0.956, 0.88, 1.0), "95.6% 88.0% 100.0%"),
        ((0.9994, 0.9, 1.0), "99.9% 90.0% 100.0%"),
        ((0.9995, 0.9, 1.0), "99.95% 90.00% 100.00%"),
        ((0.956, 0.88, 0.999992), "95.600% 88.000% 99.999%"),
    ],
)
def test_percentages_in_one_phrase_share_their_decimals(shares, text):
    assert _percents("{} {} {}", *shares) == text
