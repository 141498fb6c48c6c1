from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchgauge import InputError
from matchgauge.formulas import parse_printed
from matchgauge.formulas.extensions.printed import parse_numbers


@pytest.mark.parametrize(
    ("printed", "inside", "outside"),
    [
        ("0.68", [0.675, 0.6824, 0.685], [0.6749, 0.6851]),
        ("0.680", [0.6804], [0.6824]),
        (".5", [0.54], [0.56]),
        ("94.340%", [0.943396], [0.943394, 94.34]),
        ("0.000005 %", [5.0000007e-8], [5.6e-8, 0.0]),
        ("15,349,359,655", [15_349_359_655], [15_349_359_654, 15_349_359_656]),
        ("175 211", [175_211], [175_210]),
        ("175\N{NARROW NO-BREAK SPACE}211", [175_211], [175]),
        ("1'327.5", [1327.54], [1327.56]),
        ("700,000", [700_000], [700_001]),
        ("9007199254740993", [2**53 + 1], [2**53]),
        ("−43", [-43, -42.6], [43, -42.4]),
        ("5.8e-7", [5.76e-7], [5.74e-7]),
        ("5.8 × 10⁻⁷", [5.76e-7], [5.74e-7]),
        ("4.9999993 x 10^{12}", [4_999_999_300_000], [5 * 10**12]),
        ("< 4%", [0.0399, -1], [0.04, float("inf")]),
        ("<= 4%", [0.04], [0.0401]),
        ("≥ 1,000", [1000, float("inf")], [999]),
        ("< 10%", [0.0999999], [1 - 0.9]),
        ("0.002", [1 - 0.9985], [0.0014999]),
        ("0.99999999999994", [0.99999999999994], [0.99999999999993]),
        ("10⁻⁷", [1.2e-7], [1e-6]),
        ("⩽ 10^3", [1000], [1001]),
        ("94\\%", [0.94], [94]),
        ("> -0.5", [0], [-0.5]),
        ("p < .001", [0.0009], [0.001]),
        ("$p \\leq 0.05$", [0.05], [0.051]),
        ("n = 1{,}200", [1200], [1201]),
        ("0.85***", [0.854], [0.856]),
        ("**0.85**", [0.854], [0.856]),
        ("$0.85$", [0.854], [0.856]),
        ("\\textbf{0.85}$^{\\dagger}$", [0.854], [0.856]),
        ("0·85", [0.854], [0.856]),
        ("0.10²", [0.1], [0.01]),
        ("5*10^3", [5000], [5]),
        ("$5 \\times 10^{3}$", [5000], [50]),
        ("1.2 million", [1_150_000, 1_249_999], [1.2, 1_260_000]),
        ("3.5k", [3540], [3.5]),
        ("12 ms", [12.4], [0.012]),
        ("2MB", [2], [2e6]),
    ],
)
def test_tolerance_comes_from_the_print(printed, inside, outside):
    number = parse_printed(printed)
    assert [value for value in inside + outside if number.admits(value)] == inside


@pytest.mark.parametrize(
    "text", ["", "about 5", "0,68", "0,768", "1,23", "1.2.3", "nan", "5e", "٣", "1 ± 2", "#", "1/2"]
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="is not a number"):
        parse_printed(text)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("0.85 ± 0.02", {"value": "0.85", "spread": "0.02"}),
        ("$-0.85 \\pm 0.02$", {"value": "-0.85", "spread": "0.02"}),
        ("(85 ± 2)%", {"value": "0.85", "spread": "0.02"}),
        ("12 (34%)", {"value": "12", "spread": "0.34"}),
        ("0.81–0.89", {"low": "0.81", "high": "0.89"}),
        ("81 - 89%", {"low": "0.81", "high": "0.89"}),
        ("−2–−1", {"low": "-2", "high": "-1"}),
        ("-2--1", {"low": "-2", "high": "1"}),
        ("1 to 2 million", {"low": "1e6", "high": "2e6"}),
        ("[-1, -0.5]", {"low": "-1", "high": "-0.5"}),
        ("2 (95% CI -1 to 3)", {"value": "2", "low": "-1", "high": "3"}),
        ("2 (95% CI 1 to 3)", {"value": "2", "low": "1", "high": "3"}),
    ],
)
def test_several_numbers_are_read_with_their_roles(text, numbers):
    read = parse_numbers(text)
    found = {role: number.value for role, number in zip(read.roles, read.numbers, strict=True)}
    assert found == {role: Decimal(number) for role, number in numbers.items()}


@given(
    st.floats(1e-3, 1e6) | st.floats(-1e6, -1e-3),
    st.integers(0, 6),
    st.sampled_from([".{}f", ",.{}f", ".{}e", ".{}%"]),
)
def test_a_number_agrees_with_its_own_print_and_not_with_the_next(value, digits, notation):
    number = parse_printed(format(value, notation.format(digits)))
    assert number.admits(value)
    assert not number.admits(float(Decimal(value) + number.last_digit * Decimal("1.01")))


@pytest.mark.parametrize(
    ("printed", "computed", "shown"),
    [
        ("72.2%", 13 / 18, "72.222%"),
        ("8,841", 8841, "8,841"),
        ("1,944", 1944.607, "1,944.61"),
        ("5.8e-7", 5.7599e-7, "5.760e-7"),
        ("0.00", -1e-17, "0.0000"),
    ],
)
def test_our_value_is_shown_in_the_papers_notation(printed, computed, shown):
    assert parse_printed(printed).alike(computed) == shown
