//! Measures embeddings of the validation or test programs, by accuracy and MAP@R.

use anyhow::Result;
use harness::Output;
use serde::{Deserialize, Serialize};

use crate::pairs::Pair;
use crate::parts::{Part, Role};
use crate::vectors::{Index, Vector};

/// The validation or test programs, and the pairs of them that are scored.
pub struct Evaluator {
    pub part: Part,
    pub pairs: Vec<Pair>,
    /// Says of each pair whether it is similar.
    pub truth: Vec<bool>,
}

/// A model's threshold, and its scores on the validation programs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ValidationScores {
    /// A pair is similar if its score is above this.
    pub threshold: f64,
    pub accuracy: f64,
    pub map_at_r: f64,
    pub programs: usize,
}

impl Evaluator {
    pub fn read(dataset: &Output, role: Role, seed: u64) -> Result<Self> {
        let part = Part::read(dataset, role)?;
        let (pairs, truth) = part.pairs(seed);
        Ok(Self { part, pairs, truth })
    }

    pub fn scores(&self, vectors: &[Vector]) -> Vec<f64> {
        let score = |&[first, second]: &Pair| vectors[first].score(&vectors[second]);
        self.pairs.iter().map(score).collect()
    }

    /// Returns the threshold that gives the best accuracy, and that accuracy.
    pub fn best_threshold(&self, vectors: &[Vector]) -> (f64, f64) {
        let scores = self.scores(vectors);
        // The threshold lies halfway between two scores, so it needs one more decimal place than they do.
        let threshold = (eval::best_threshold(&self.truth, &scores) * 1e5).round() / 1e5;
        (threshold, eval::accuracy(&self.truth, &scores, threshold))
    }

    pub fn validate(&self, vectors: &[Vector]) -> ValidationScores {
        let (threshold, accuracy) = self.best_threshold(vectors);
        ValidationScores {
            threshold,
            accuracy,
            map_at_r: map_at_r(&average_precisions(vectors, &self.part.problems)),
            programs: vectors.len(),
        }
    }
}

/// Returns the average precision at R of each program, as a query among all the others. A program
/// that is alone in its problem has none.
pub fn average_precisions(vectors: &[Vector], problems: &[u32]) -> Vec<Option<f64>> {
    let (index, mut precisions) = (Index::new(vectors), Vec::new());
    for block in index.blocks() {
        index.visit(block, |query, scores| {
            precisions.push(eval::average_precision_at_r(query, scores, problems));
        });
    }
    precisions
}

/// Returns the mean over the programs that have an average precision.
pub fn map_at_r(precisions: &[Option<f64>]) -> f64 {
    let known = || precisions.iter().flatten();
    known().sum::<f64>() / known().count() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `scripts/similarity_fixtures.py` writes this fixture.
    #[derive(Deserialize)]
    struct Fixture {
        vectors: Vec<Vec<f32>>,
        problems: Vec<u32>,
        map_at_r: f64,
    }

    #[test]
    fn map_at_r_equals_that_of_pytorch_metric_learning() {
        let fixture = include_str!("../../../tests/fixtures/similarity/map_at_r.json");
        let fixture: Fixture = serde_json::from_str(fixture).unwrap();
        let unit = |dense| Vector::unit(dense, Vec::new());
        let vectors = Vec::from_iter(fixture.vectors.into_iter().map(unit));
        let found = map_at_r(&average_precisions(&vectors, &fixture.problems));
        assert!((found - fixture.map_at_r).abs() < 1e-6, "{found}");
    }
}
