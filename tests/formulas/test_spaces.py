from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchgauge import Confusion, InputError
from matchgauge.formulas.christen_goiser import spaces


@given(st.lists(st.integers(0, 8), max_size=5))
def test_pair_counts_agree_with_a_list_of_the_pairs(sizes):
    sources = [source for source, size in enumerate(sizes) for _ in range(size)]
    is_within = [a == b for a, b in combinations(sources, 2)]
    assert spaces.pair_count(sizes, "dedupe") == is_within.count(True)
    assert spaces.pair_count(sizes, "link") == is_within.count(False)
    assert spaces.pair_count(sizes, "both") == len(is_within)


def test_pair_counts_are_exact_beyond_64_bits():
    assert spaces.pair_count([10**10 + 1, 10**10 + 3], "link") == 10**20 + 4 * 10**10 + 3


def test_impossible_sizes_are_refused():
    with pytest.raises(InputError, match="choose from dedupe, link, both"):
        spaces.pair_count([3], "merge")
    with pytest.raises(InputError, match="whole number"):
        spaces.pair_count([3, -1], "link")
    with pytest.raises(InputError, match="can share 0 to 3, not 4"):
        spaces.unmatched_entities(5, 3, 4)
    with pytest.raises(InputError, match="already 6"):
        spaces.comparison_space(Confusion(tp=1, fp=2, fn=3), 5)


def test_the_running_example_in_both_spaces():
    counts = Confusion(tp=650_000, fp=250_000, fn=50_000)
    assert spaces.comparison_space(counts, 5 * 10**12).tn == 5 * 10**12 - 950_000
    among_entities = spaces.entity_space(counts, 5_000_000, 1_000_000)
    assert among_entities.tn == 4_350_000
    assert among_entities.accuracy == pytest.approx(50 / 53)


def test_the_entity_space_is_none_where_it_has_no_meaning():
    assert spaces.entity_space(Confusion(tp=2, fp=3, fn=0), 4, 3).tn == 0
    assert spaces.entity_space(Confusion(tp=2, fp=4, fn=0), 4, 3) is None
    assert spaces.entity_space(Confusion(tp=4, fp=0, fn=0), 4, 3) is None


@given(st.integers(0, 4), st.integers(0, 4))
def test_the_bounds_are_the_least_and_the_most_among_listed_sets(size_a, size_b):
    a = set(range(size_a))
    choices = [set(b) for b in combinations(range(size_a + size_b), size_b)]
    matched, unmatched = [len(a & b) for b in choices], [len(a ^ b) for b in choices]
    assert spaces.matched_entity_bounds(size_a, size_b) == (min(matched), max(matched))
    assert spaces.unmatched_entity_bounds(size_a, size_b) == (min(unmatched), max(unmatched))
    assert [spaces.unmatched_entities(size_a, size_b, n) for n in matched] == unmatched
