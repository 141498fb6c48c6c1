"""Count the errors of the placename estimates, and fit the risks, on the committed counts.

placename_counts.py makes those counts. notebooks/gazetteer-estimators.ipynb repeats both
without each list in turn.
"""

from pprint import pprint

import numpy as np
import pandas as pd

from matchgauge import datasets, formulas


def errors_seen(seen: str) -> formulas.Intervals:
    fits = datasets.placename_fits(seen)
    errors = pd.DataFrame({m: truth[m] - values[m] for m in truth} for values, *_, truth in fits)
    lowest, highest = np.floor(1000 * errors.min()) / 1000, np.ceil(1000 * errors.max()) / 1000
    return {measure: (float(lowest[measure]), float(highest[measure])) for measure in errors}


def risk_weights() -> dict[str, float]:
    table = datasets.placename_signs().query("kind == 'main'")
    signs, case = table[list(formulas.RISK_WEIGHTS)], table.index.factorize()[0]
    counts = table["matches"].to_numpy(), table["wrong"].to_numpy()
    weights = formulas.fit_risk_weights(signs.to_numpy(float), *counts, case)
    return dict(zip(signs.columns, weights.round(2).tolist(), strict=True))


def alternate_weights() -> dict[str, tuple[float, ...]]:
    weights = {}
    for kind, rows in datasets.placename_signs().query("kind != 'main'").groupby("kind"):
        counts = rows["matches"].to_numpy(), rows["wrong"].to_numpy()
        fitted = formulas.fit_alternate_weights(
            rows[list(formulas.ALTERNATE_TRAITS)].to_numpy(), *counts
        )
        weights[kind] = tuple(fitted.round(2).tolist())
    return weights


if __name__ == "__main__":
    risks = {"RISK_WEIGHTS": risk_weights(), "ALTERNATE_WEIGHTS": alternate_weights()}
    errors = {seen: errors_seen(seen) for seen in ("counts", "names")}
    pprint({"ERRORS_SEEN": errors, **risks}, sort_dicts=False)
