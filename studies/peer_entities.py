"""er-evaluation beside our estimates from whole entities, for docs/entities.md.

It needs er-evaluation, whose wheel also carries the PatentsView benchmark of Binette and others.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd

import matchgauge as mg
from studies.entity_data import clusterings, draws
from studies.markdown_tables import print_markdown

REPEATS = 100
RELEASES = ("2017-08-08", "2022-06-30")


def repeated_draws() -> None:
    """Its pairwise precision on the first draws of entity_samples.py."""
    from er_evaluation import pairwise_precision, pairwise_precision_estimator

    for name, (true, predicted) in clusterings().items():
        truth, clusters = pd.Series(true), pd.Series(predicted)
        found = [
            pairwise_precision_estimator(clusters, truth[labelled], "cluster_size")
            for labelled in draws(true, "records", 200, REPEATS)
        ]
        value, deviation = np.array(found).T
        error = value - pairwise_precision(clusters, truth)
        covered = np.mean(abs(error) <= 1.96 * deviation)
        print(f"{name}: error {np.sqrt(np.mean(error**2)):.4f}, coverage {covered:.2f}")


def patents_view() -> None:
    """Its file has only the name blocks of the sampled inventors."""
    from er_evaluation import estimators, load_pv_disambiguations

    (predictions, reference), rows = load_pv_disambiguations(), {}
    for release in RELEASES:
        clusters = predictions[pd.Timestamp(release)].dropna()
        truth = reference[clusters.index]
        try:
            mg.estimate_clusters(clusters, truth, sample="records")
        except mg.InputError as question:
            print(f"{release}: {question}\n")
        ours = mg.estimate_clusters(clusters, truth, sample="records", totals="sample")
        for name in ("precision", "recall"):
            theirs = getattr(estimators, f"pairwise_{name}_estimator")
            rows[f"{release}, {name}"] = {
                "er-evaluation": theirs(clusters, truth.dropna(), "cluster_size")[0],
                "Ours": "{:.3f} ({:.3f} to {:.3f})".format(*ours.estimates[f"pairwise.{name}"]),
            }
    print_markdown("PatentsView", pd.DataFrame(rows).T.rename_axis("Release"))


if __name__ == "__main__":
    if find_spec("er_evaluation"):
        patents_view()
        repeated_draws()
    else:
        print("Skipped: this study needs the package er-evaluation.")
