//! Lays the factors of a product out in the order, and at the precision, that tiles read them.

use super::tile::Multiplier;
use super::{Cpu, Matrix, Workspace};
use std::ops::Range;

/// The right factor of a product, in panels as wide as a tile.
pub struct Packed<'a> {
    pub(super) multiplier: Multiplier,
    pub(super) rows: usize,
    pub(super) columns: usize,
    panels: Panels,
    words: Workspace<'a>,
}

/// Cuts the columns into panels of nearly equal width: a narrow last one would run slowly.
#[derive(Clone, Copy)]
struct Panels {
    columns: usize,
    lanes: usize,
    vectors: usize,
    count: usize,
    depth: usize,
}

impl Panels {
    /// The columns of a panel, and its words.
    #[inline(always)]
    fn get(self, index: usize) -> (Range<usize>, Range<usize>) {
        let edge = |index| index * self.vectors / self.count * self.lanes;
        let (start, end) = (edge(index), edge(index + 1));
        let words = start * self.depth..end * self.depth;
        (start..end.min(self.columns), words)
    }
}

impl<'a> Packed<'a> {
    pub(super) fn new(cpu: &'a Cpu, multiplier: Multiplier, right: Matrix) -> Self {
        let (lanes, most_vectors) = multiplier.tile_shape();
        let vectors = right.columns.div_ceil(lanes);
        let panels = Panels {
            columns: right.columns,
            lanes,
            vectors,
            count: vectors.div_ceil(most_vectors),
            depth: right.rows.div_ceil(multiplier.factors_per_word()),
        };
        let mut words = cpu.workspace(vectors * lanes * panels.depth);
        for index in 0..panels.count {
            let (columns, range) = panels.get(index);
            let width = columns.len().next_multiple_of(lanes);
            let panel = &mut words[range];
            by_depth(cpu, multiplier, right.columns(columns), panel, width);
        }
        Self {
            multiplier,
            rows: right.rows,
            columns: right.columns,
            panels,
            words,
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.panels.depth
    }

    pub(super) fn panels(&self) -> impl DoubleEndedIterator<Item = (Range<usize>, &[f32])> {
        (0..self.panels.count).map(|index| {
            let (columns, words) = self.panels.get(index);
            (columns, &self.words[words])
        })
    }
}

/// Two `bf16`s in a word, each rounded to the nearest, with ties to even.
#[inline(always)]
fn pair(low: f32, high: f32) -> f32 {
    let round = |x: f32| x.to_bits().wrapping_add(0x7FFF + ((x.to_bits() >> 16) & 1));
    f32::from_bits((round(low) >> 16) | (round(high) & 0xFFFF_0000))
}

/// Writes a line of `width` words for each row of `matrix`, or for each two rows in `bf16`.
pub(super) fn by_depth(
    cpu: &Cpu,
    multiplier: Multiplier,
    matrix: Matrix,
    words: &mut [f32],
    width: usize,
) {
    let paired = multiplier.factors_per_word() == 2;
    if matrix.transposed && paired {
        let depth = matrix.rows.div_ceil(2);
        let mut pairs = cpu.workspace(matrix.columns * depth);
        pair_along_rows(cpu, matrix.t(), &mut pairs);
        return transpose(Matrix::new(&pairs, depth), words, width);
    }
    if matrix.transposed {
        return transpose(matrix.t(), words, width);
    }
    cpu.vectorized(
        #[inline(always)]
        || {
            for (depth, line) in words.chunks_exact_mut(width).enumerate() {
                let (line, padding) = line.split_at_mut(matrix.columns);
                if !padding.is_empty() {
                    padding.fill(0.0);
                }
                if !paired {
                    line.copy_from_slice(matrix.line(depth));
                } else if 2 * depth + 1 == matrix.rows {
                    for (word, &low) in line.iter_mut().zip(matrix.line(2 * depth)) {
                        *word = pair(low, 0.0);
                    }
                } else {
                    let rows = matrix
                        .line(2 * depth)
                        .iter()
                        .zip(matrix.line(2 * depth + 1));
                    for (word, (&low, &high)) in line.iter_mut().zip(rows) {
                        *word = pair(low, high);
                    }
                }
            }
        },
    );
}

/// Rounds a matrix stored by rows to `bf16`, with neighbours in a row sharing a word.
pub(super) fn pair_along_rows(cpu: &Cpu, matrix: Matrix, words: &mut [f32]) {
    cpu.vectorized(
        #[inline(always)]
        || {
            let lines = words.chunks_exact_mut(matrix.columns.div_ceil(2));
            for (row, line) in lines.enumerate() {
                let (pairs, odd) = matrix.line(row).as_chunks();
                for (word, &[low, high]) in line.iter_mut().zip(pairs) {
                    *word = pair(low, high);
                }
                if let [low] = *odd {
                    line[pairs.len()] = pair(low, 0.0);
                }
            }
        },
    );
}

/// Writes each column of a matrix stored by rows as a line of `width` words.
fn transpose(matrix: Matrix, words: &mut [f32], width: usize) {
    if matrix.rows < width {
        words.fill(0.0);
    }
    let whole = matrix.rows / 4 * 4;
    for row in (0..whole).step_by(4) {
        let rows: [_; 4] = std::array::from_fn(|offset| matrix.line(row + offset));
        for (column, line) in words.chunks_exact_mut(width).enumerate() {
            line[row..row + 4].copy_from_slice(&rows.map(|row| row[column]));
        }
    }
    for row in whole..matrix.rows {
        for (line, &value) in words.chunks_exact_mut(width).zip(matrix.line(row)) {
            line[row] = value;
        }
    }
}
