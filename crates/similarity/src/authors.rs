//! Measures how much a model mistakes an author's style for a problem.

use harness::study::FoldRecord;
use serde::{Deserialize, Serialize};

use crate::parts::Part;
use crate::vectors::{Index, Vector};

/// Of all pairs of test programs that solve different problems, those that a model calls similar.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FalsePositives {
    pub one_author: Tally,
    pub two_authors: Tally,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub pairs: usize,
    pub called_similar: usize,
}

impl Tally {
    /// Returns the share that is called similar, or `None` if there are no pairs.
    pub fn rate(&self) -> Option<f64> {
        (self.pairs > 0).then(|| self.called_similar as f64 / self.pairs as f64)
    }
}

impl FalsePositives {
    /// Its key among the details of a row's provenance.
    pub(crate) const KEY: &str = "false_positives";

    /// Returns `None` if the authors are not known.
    pub(crate) fn count(part: &Part, vectors: &[Vector], threshold: f64) -> Option<Self> {
        part.authors.first()?;
        let (index, mut counts) = (Index::new(vectors), Self::default());
        for block in index.blocks() {
            index.visit(block, |first, scores| {
                for (second, &score) in scores[..first].iter().enumerate() {
                    if part.problems[first] == part.problems[second] {
                        continue;
                    }
                    let tally = match part.authors[first] == part.authors[second] {
                        true => &mut counts.one_author,
                        false => &mut counts.two_authors,
                    };
                    tally.pairs += 1;
                    tally.called_similar += usize::from(f64::from(score) > threshold);
                }
            });
        }
        Some(counts)
    }

    pub fn of_record(fold: &FoldRecord) -> Option<Self> {
        Self::deserialize(fold.details.get(Self::KEY)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pairs_of_different_problems_count() {
        let part = Part {
            problems: vec![1, 1, 2, 2, 3],
            authors: ["a", "b", "a", "b", "a"].map(String::from).into(),
            ..Part::default()
        };
        // The vectors tell the authors apart, but for the last one.
        let vectors =
            [1.0, -1.0, 1.0, -1.0, -1.0].map(|value| Vector::unit(vec![value], Vec::new()));
        let FalsePositives {
            one_author,
            two_authors,
        } = FalsePositives::count(&part, &vectors, 0.5).unwrap();
        assert_eq!((one_author.pairs, one_author.called_similar), (4, 2));
        assert_eq!((two_authors.pairs, two_authors.called_similar), (4, 2));
        assert_eq!(FalsePositives::count(&Part::default(), &[], 0.5), None);
    }
}
