"""Joining many pairs to their records, while the text is still being read."""

import numpy as np
import pandas as pd
import pytest

import matchgauge as mg


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("repeated", [0.01, 0.6])
def test_many_pairs_with_repeats(tmp_path, suffix, repeated):
    rng, size = np.random.default_rng(0), 150_000
    ends = rng.integers(0, 9000, (size, 2))
    ends[::7, 1] = ends[::7, 0] // 300 * 300 + ends[::7, 1] % 300
    again = int(size * repeated)
    ends[:again] = ends[rng.integers(again, size, again), ::-1]
    score, names = (
        rng.integers(0, 99, size),
        np.array([f"{'é' * (n % 9)}r{n}" for n in range(9000)]),
    )
    pairs = pd.DataFrame({"id_l": names[ends[:, 0]], "id_r": names[ends[:, 1]], "score": score})
    pairs.loc[size - 5 :, "id_l"] += "\N{NO-BREAK SPACE}"
    getattr(pairs, f"to_{suffix}")(path := tmp_path / f"pairs.{suffix}", index=False)
    truth = {"id": names, "entity": np.arange(9000) // 300}

    low, high = np.sort(ends).T
    best = pd.Series(score).groupby([low, high]).max()
    low, high = map(best.index.get_level_values, (0, 1))
    is_accepted, is_match = (best >= 50) & (low != high), low // 300 == high // 300
    result = mg.evaluate_linkage(path, truth, threshold=50)
    assert (result.tp, result.fp) == (sum(is_accepted & is_match), sum(is_accepted & ~is_match))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,b,1,2", "row 300002: 4 values"),
        ("a,b,high", "row 300002: found 'high'"),
        ("a,bb,1", "not in the truth: 1, such as 'bb'"),
        ('a,"b,1', "row 300002: a quotation mark"),
    ],
)
def test_a_fault_at_the_end_of_a_streamed_file(tmp_path, row, message):
    (tmp_path / "pairs.csv").write_text("id_l,id_r,score\n" + "a,b,0.500\n" * 300_000 + row)
    with pytest.raises(mg.InputError, match=message):
        mg.evaluate_linkage(tmp_path / "pairs.csv", {"id": ["a", "b"], "entity": [1, 1]})
