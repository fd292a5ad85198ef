"""Records outside answers for the similarity study: MAP@R, TF-IDF cosines and whitening.

With a recorded row, it checks that instead:

    similarity_fixtures.py QUERIES.csv VECTORS.bin...

`catchwise run SPEC --step embed/DATASET/MODEL[/COPY]` prints the folder of a network's `vectors.bin`.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from pytorch_metric_learning.distances import CosineSimilarity
from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator
from pytorch_metric_learning.utils.inference import CustomKNN
from sklearn.covariance import ShrunkCovariance
from sklearn.feature_extraction.text import TfidfVectorizer

FOLDER = Path(__file__).parent.parent / "tests/fixtures/similarity"


def map_at_r(vectors: ArrayLike, problems: ArrayLike) -> float:
    metric = "mean_average_precision_at_r"
    nearest = CustomKNN(CosineSimilarity(), batch_size=1000)
    calculator = AccuracyCalculator((metric,), k="max_bin_count", knn_func=nearest)
    return float(calculator.get_accuracy(torch.tensor(vectors), torch.tensor(problems))[metric])


def write(name: str, value: object) -> None:
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json").write_text(json.dumps(value, separators=(",", ":")) + "\n")


def write_fixtures() -> None:
    rng = np.random.default_rng(0)
    # Classes of unequal size, one of them with a single member.
    problems = rng.permutation(np.repeat(np.arange(6), [1, 2, 9, 30, 70, 100]))
    vectors = (rng.normal(size=(6, 5))[problems] + rng.normal(size=(len(problems), 5))).round(3)
    write(
        "map_at_r",
        {"vectors": vectors.tolist(), "problems": problems.tolist(), "map_at_r": map_at_r(vectors, problems)},
    )

    rows, groups = (vectors[:24] @ rng.normal(size=(5, 5))).round(3), problems[:24]
    standard = torch.nn.functional.batch_norm(torch.tensor(rows), None, None, training=True).numpy()
    apart = standard - np.array([standard[groups == group].mean(0) for group in groups])
    covariance = ShrunkCovariance(shrinkage=0.75).fit(apart).covariance_
    white = np.linalg.solve(np.linalg.cholesky(covariance / covariance.diagonal().mean()), standard.T).T
    cases = [
        (strength, found.round(6).ravel().tolist()) for strength, found in [(0.0, standard), (0.25, white)]
    ]
    write("whitening", {"rows": rows.tolist(), "problems": groups.tolist(), "cases": cases})

    texts = [" ".join(rng.choice(["+", "1", "365", ";", "return"], 20)) for _ in range(14)]
    vectorizer = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 3), sublinear_tf=True)
    test = vectorizer.fit(texts[:8]).transform(texts[8:]).toarray()
    write("tfidf", [texts[:8], texts[8:], (test @ test[0]).tolist()])


def check(queries: Path, *copies: Path) -> None:
    rows = list(csv.DictReader(queries.read_text().splitlines()))
    problems = np.unique([row["program"].split("/")[0] for row in rows], return_inverse=True)[1]
    # Two counts stand before each vector.
    vectors = [np.fromfile(copy, np.float32).reshape(len(rows), -1)[:, 2:] for copy in copies]
    theirs = map_at_r(np.hstack(vectors), problems)
    ours = np.mean([float(row["average_precision"]) for row in rows])
    print(f"{len(rows)} programs: recorded {ours:.6f}, pytorch-metric-learning {theirs:.6f}")
    sys.exit(int(abs(ours - theirs) > 1e-5))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        check(*map(Path, sys.argv[1:]))
    write_fixtures()
