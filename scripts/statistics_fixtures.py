"""Records SciPy's t distribution, statsmodels' Holm correction and scikit-learn's reliability curve."""

import numpy as np
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn_fixtures import write
from statsmodels.stats.multitest import multipletests


def family(folds: int, ratio: float) -> dict[str, object]:
    rng = np.random.default_rng(folds)
    differences = np.array([rng.normal(lead, 0.02, folds) for lead in [0, 0.03, -0.02, 0.01, 0.1]]).round(4)
    # A repeat ties two p-values.
    differences = np.vstack([differences, differences[1]])
    tests = []
    for row in differences:
        # The plain paired test, with its standard error widened as Nadeau and Bengio give it.
        widening = np.sqrt(1 + folds * ratio)
        t = stats.ttest_1samp(row, 0).statistic / widening
        low, high = stats.t.interval(0.95, folds - 1, row.mean(), stats.sem(row) * widening)
        tests.append([row.mean(), low, high, 2 * stats.t.sf(abs(t), folds - 1)])
    adjusted = multipletests([test[3] for test in tests], method="holm")[1]
    return {
        "ratio": ratio,
        "differences": differences.tolist(),
        "expected": np.column_stack([tests, adjusted]).tolist(),
    }


def calibration() -> dict[str, object]:
    rng = np.random.default_rng(0)
    scores = np.append((rng.random(120) ** 3).round(3), [0, 0.5, 1])
    scores = scores[(scores <= 0.7) | (scores > 0.8)]
    truth = rng.random(len(scores)) < np.sqrt(scores)
    shares, means = calibration_curve(truth, scores, n_bins=10)
    counts = np.bincount(np.digitize(scores, np.linspace(0, 1, 11)[1:-1], right=True))
    return {
        "truth": truth.tolist(),
        "scores": scores.tolist(),
        "curve": np.column_stack([means, shares]).tolist(),
        "error": np.average(abs(shares - means), weights=counts[counts > 0]),
    }


if __name__ == "__main__":
    shapes = [(2, 1.0), (3, 1.0), (5, 1 / 3), (6, 0.0), (10, 1 / 8), (31, 1 / 8)]
    write("eval/significance.json", [family(folds, ratio) for folds, ratio in shapes])
    write("eval/calibration.json", calibration())
