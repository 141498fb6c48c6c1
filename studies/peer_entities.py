"""er-evaluation's pairwise precision on the first draws of entity_samples.py.

Run it in an environment of its own, with er-evaluation and pyarrow.
"""

import numpy as np
import pandas as pd
from er_evaluation import pairwise_precision, pairwise_precision_estimator

from studies.entity_data import clusterings, draws

REPEATS = 100

if __name__ == "__main__":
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
