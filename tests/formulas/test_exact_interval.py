"""The interval for a simple random sample, against SciPy's distributions."""

import numpy as np
import pytest
from scipy.stats import binomtest, hypergeom

from matchgauge.formulas import exact_interval


@pytest.mark.parametrize(("drawn", "size"), [(0, 7), (1, 1), (7, 7), (9, 10), (12, 61), (50, 303)])
def test_it_keeps_every_plausible_total_and_so_holds_for_each(drawn, size):
    totals, held = np.arange(size + 1), np.zeros(size + 1)
    for found in range(drawn + 1):
        law = hypergeom(size, totals, drawn)
        kept = totals[np.minimum(law.cdf(found), law.sf(found - 1)) > 0.025]
        assert exact_interval(found, drawn, size) == (kept[0], kept[-1])
        held[kept] += law.pmf(found)[kept]
    assert held.min() >= 0.95


@pytest.mark.parametrize(("found", "level"), [(0, 0.95), (331, 0.9), (368, 0.95)])
def test_in_a_huge_population_it_is_clopper_and_pearsons(found, level):
    ends = np.divide(exact_interval(found, 368, 10**12, level), 10**12)
    assert ends == pytest.approx(tuple(binomtest(found, 368).proportion_ci(level)), abs=1e-8)
