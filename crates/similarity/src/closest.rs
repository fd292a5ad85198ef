//! Finds the closest pairs among many programs.

use std::ops::Range;

use rayon::prelude::*;

use crate::pairs::Pair;
use crate::vectors::{Index, Vector};

/// Returns the `limit` pairs of the highest score, best first.
///
/// Memory grows with the number of vectors, not with the number of pairs.
pub fn closest(vectors: &[Vector], limit: usize) -> Vec<(Pair, f64)> {
    let index = Index::new(vectors);
    let by_block = index
        .blocks()
        .par_bridge()
        .map(|block| best_of_block(&index, block, limit));
    let mut best = by_block.reduce(Vec::new, |left, right| {
        keep_best([left, right].concat(), limit)
    });
    best = keep_best(best, limit);
    // The index sums in another order, so each pair is scored again as it would be alone.
    for ([first, second], score) in &mut best {
        *score = vectors[*first].score(&vectors[*second]);
    }
    keep_best(best, limit)
}

/// Returns candidates that include the best `limit` pairs whose first program is in the block.
fn best_of_block(index: &Index, block: Range<usize>, limit: usize) -> Vec<(Pair, f64)> {
    let (mut best, mut floor) = (Vec::new(), f64::NEG_INFINITY);
    index.visit(block, |first, scores| {
        for (second, &score) in scores.iter().enumerate().skip(first + 1) {
            if f64::from(score) > floor {
                best.push(([first, second], score.into()));
            }
        }
        if best.len() / 2 > limit {
            best = keep_best(std::mem::take(&mut best), limit);
            floor = best.last().map_or(floor, |&(_, worst)| worst);
        }
    });
    best
}

/// Sorts by falling score and keeps the first `limit`. Ties go to the earlier pair.
fn keep_best(mut pairs: Vec<(Pair, f64)>, limit: usize) -> Vec<(Pair, f64)> {
    pairs.sort_by(|(pair, score), (other_pair, other_score)| {
        other_score.total_cmp(score).then(pair.cmp(other_pair))
    });
    pairs.truncate(limit);
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors::tests::random;

    #[test]
    fn it_finds_what_sorting_every_pair_finds() {
        let vectors = random(400, 2);
        let mut scores = Vec::new();
        for (index, first) in vectors.iter().enumerate() {
            scores.extend(
                vectors[index + 1..]
                    .iter()
                    .map(|second| first.score(second)),
            );
        }
        scores.sort_by(|left, right| right.total_cmp(left));
        for limit in [1, 30] {
            let found = closest(&vectors, limit).into_iter().map(|(_, score)| score);
            assert_eq!(Vec::from_iter(found), scores[..limit]);
        }
        assert_eq!(closest(&vectors[..3], usize::MAX).len(), 3);
    }
}
