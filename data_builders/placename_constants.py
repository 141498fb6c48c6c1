"""Calibrate the constants of the placename intervals and risks on the committed counts.

placename_counts.py makes those counts. notebooks/gazetteer-estimators.ipynb repeats the
calibration without each list in turn.
"""

from pprint import pprint

from matchgauge import datasets, formulas


def allowances() -> dict[str, dict[str, tuple[float, float]]]:
    return {
        seen: dict(formulas.calibrate_allowances(datasets.placename_fits(seen), margin))
        for seen, margin in formulas.ALLOWANCE_MARGINS.items()
    }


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
    pprint({"ALLOWANCES": allowances(), **risks}, sort_dicts=False)
