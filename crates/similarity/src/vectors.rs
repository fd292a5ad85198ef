//! Embeddings of programs, and the scores of their pairs.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use nn::tensor::cpu::{Cpu, Matrix, MatrixMut, Start};
use sparse::Arrays;

/// Scores are rounded to this many places before anything is decided by them.
pub const DECIMALS: usize = 4;

/// One value of a vector's sparse part.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub key: u32,
    pub value: f32,
}

/// An embedding with a dense and a sparse part. Its length is one, or zero if the encoder found
/// nothing to read.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    dense: Vec<f32>,
    /// The entries are sorted by key.
    sparse: Vec<Entry>,
    /// Distances from this vector are multiplied by this, which is 1 without [`crate::scaling`].
    pub(crate) stretch: f32,
}

impl Vector {
    /// Returns the vector scaled to length one. Entries that share a key are summed first.
    pub fn unit(dense: Vec<f32>, entries: Vec<Entry>) -> Self {
        let mut vector = Self::new(dense, entries);
        let squares = vector.values().map(|value| f64::from(*value).powi(2));
        let length = squares.sum::<f64>().sqrt().max(1e-12) as f32;
        vector.values().for_each(|value| *value /= length);
        vector
    }

    /// Returns the mean of some vectors, which is shorter than one unless they are all the same.
    pub(crate) fn mean(vectors: &[Self]) -> Self {
        let column = |index: usize| vectors.iter().map(|vector| vector.dense[index]).sum();
        let dense = Vec::from_iter((0..vectors[0].dense.len()).map(column));
        let entries = vectors.iter().flat_map(|vector| &vector.sparse);
        let mut mean = Self::new(dense, entries.copied().collect());
        mean.values()
            .for_each(|value| *value /= vectors.len() as f32);
        mean
    }

    fn new(dense: Vec<f32>, mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|entry| entry.key);
        let summed = entries
            .chunk_by(|left, right| left.key == right.key)
            .map(|same| Entry {
                key: same[0].key,
                value: same.iter().map(|entry| entry.value).sum(),
            });
        Self {
            dense,
            sparse: summed.collect(),
            stretch: 1.0,
        }
    }

    fn values(&mut self) -> impl Iterator<Item = &mut f32> {
        let sparse = self.sparse.iter_mut().map(|entry| &mut entry.value);
        self.dense.iter_mut().chain(sparse)
    }

    /// Concatenates weighted parts. If no part is zero, the cosine of two joined vectors is the
    /// weighted mean of their parts' cosines.
    fn join<'a>(parts: impl IntoIterator<Item = (f64, &'a Self)>) -> Self {
        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        for (offset, (weight, part)) in (0..).zip(parts) {
            let scale = weight.sqrt() as f32;
            dense.extend(part.dense.iter().map(|value| value * scale));
            sparse.extend(part.sparse.iter().map(|entry| Entry {
                key: entry.key.wrapping_add(offset),
                value: entry.value * scale,
            }));
        }
        Self::unit(dense, sparse)
    }

    /// Returns the joined vector of each program, given each member's weight and its vectors.
    pub fn join_each(mut members: Vec<(f64, Vec<Self>)>) -> Vec<Self> {
        if members.len() == 1 {
            return members.remove(0).1;
        }
        let parts = |program: usize| {
            members
                .iter()
                .map(move |(weight, all)| (*weight, &all[program]))
        };
        (0..members[0].1.len())
            .map(|program| Self::join(parts(program)))
            .collect()
    }

    /// Returns the score of a pair, rounded to [`DECIMALS`] places.
    pub fn score(&self, other: &Self) -> f64 {
        let scale = 10_f64.powi(DECIMALS as i32);
        // Adding zero turns -0 into 0.
        (self.score_of_cosine(other, self.dot(other)) * scale).round() / scale + 0.0
    }

    /// Stretches a pair's distance. With no stretch, the result is exactly the cosine.
    fn score_of_cosine(&self, other: &Self, cosine: f64) -> f64 {
        let stretch = f64::from(self.stretch * other.stretch);
        f64::max(cosine - (1.0 - cosine) * (stretch - 1.0), -1.0)
    }

    pub(crate) fn dot(&self, other: &Self) -> f64 {
        let shared = self.sparse.iter().filter_map(|entry| {
            let found = other
                .sparse
                .binary_search_by_key(&entry.key, |theirs| theirs.key);
            Some((&entry.value, &other.sparse[found.ok()?].value))
        });
        let products = self.dense.iter().zip(&other.dense).chain(shared);
        products
            .map(|(&ours, &theirs)| f64::from(ours) * f64::from(theirs))
            .sum()
    }

    /// Adds the values to the arrays of a model's file.
    pub(crate) fn insert_into(&self, arrays: &mut Arrays, name: &str) {
        let (keys, values): (Vec<u32>, Vec<f32>) = self
            .sparse
            .iter()
            .map(|entry| (entry.key, entry.value))
            .unzip();
        arrays.insert(&format!("{name}.dense"), &self.dense);
        arrays.insert(&format!("{name}.keys"), &keys);
        arrays.insert(&format!("{name}.values"), &values);
    }

    pub(crate) fn take_from(arrays: &Arrays, name: &str) -> Option<Self> {
        let keys = arrays.get(&format!("{name}.keys")).ok()?.into_iter();
        let entries = keys.zip(arrays.get(&format!("{name}.values")).ok()?);
        let entries = entries.map(|(key, value)| Entry { key, value });
        Some(Self::new(
            arrays.get(&format!("{name}.dense")).ok()?,
            entries.collect(),
        ))
    }

    /// Writes two counts, the values and the stretch, in this machine's byte order. The format is only for
    /// caches and temporary files.
    pub fn write(&self, writer: &mut impl Write) -> io::Result<()> {
        let counts = [self.dense.len() as u32, self.sparse.len() as u32];
        writer.write_all(bytemuck::cast_slice(&counts))?;
        writer.write_all(bytemuck::cast_slice(&self.dense))?;
        writer.write_all(bytemuck::cast_slice(&self.sparse))?;
        writer.write_all(&self.stretch.to_ne_bytes())
    }

    pub fn read(reader: &mut impl Read) -> io::Result<Self> {
        fn array<T: Pod>(reader: &mut impl Read, count: u32) -> io::Result<Vec<T>> {
            let mut values = vec![T::zeroed(); count as usize];
            reader.read_exact(bytemuck::cast_slice_mut(&mut values))?;
            Ok(values)
        }
        let counts = array::<u32>(reader, 2)?;
        Ok(Self {
            dense: array(reader, counts[0])?,
            sparse: array(reader, counts[1])?,
            stretch: array(reader, 1)?[0],
        })
    }

    pub fn read_all(mut reader: impl BufRead) -> io::Result<Vec<Self>> {
        let mut vectors = Vec::new();
        while !reader.fill_buf()?.is_empty() {
            vectors.push(Self::read(&mut reader)?);
        }
        Ok(vectors)
    }
}

/// Gives the scores of every vector with every other, a few rows at a time.
pub struct Index<'a> {
    vectors: &'a [Vector],
    /// A matrix whose rows are the vectors' dense parts.
    dense: Vec<f32>,
    /// An inverted index: for each sparse key, the vectors that have it and their values.
    postings: HashMap<u32, Vec<(u32, f32)>>,
}

impl<'a> Index<'a> {
    const BLOCK: usize = 192;

    pub fn new(vectors: &'a [Vector]) -> Self {
        let mut postings = HashMap::<_, Vec<_>>::new();
        for (index, vector) in (0..).zip(vectors) {
            for entry in &vector.sparse {
                postings
                    .entry(entry.key)
                    .or_default()
                    .push((index, entry.value));
            }
        }
        Self {
            vectors,
            dense: vectors
                .iter()
                .flat_map(|vector| &vector.dense)
                .copied()
                .collect(),
            postings,
        }
    }

    /// Returns ranges of vectors whose scores fit in memory together.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.vectors.len();
        let starts = (0..count).step_by(Self::BLOCK);
        starts.map(move |start| start..count.min(start + Self::BLOCK))
    }

    /// Calls `visit` with the index of each vector in the block, and its scores with all vectors.
    pub fn visit(&self, block: Range<usize>, mut visit: impl FnMut(usize, &[f32])) {
        let count = self.vectors.len();
        let mut cosines = vec![0.0; block.len() * count];
        if !self.dense.is_empty() {
            let all = Matrix::new(&self.dense, self.dense.len() / count);
            let output = MatrixMut::new(&mut cosines, count);
            Cpu::default().product(all.rows(block.clone()), all.t(), output, Start::Zero);
        }
        for (index, row) in block.zip(cosines.chunks_mut(count)) {
            for entry in &self.vectors[index].sparse {
                for &(other, value) in &self.postings[&entry.key] {
                    row[other as usize] += entry.value * value;
                }
            }
            for (value, other) in row.iter_mut().zip(self.vectors) {
                *value = self.vectors[index].score_of_cosine(other, f64::from(*value)) as f32;
            }
            visit(index, row);
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    pub fn random(count: usize, seed: u64) -> Vec<Vector> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let vector = |_| {
            let dense = Vec::from_iter((0..7).map(|_| rng.random_range(-1.0..1.0)));
            let entries = (0..5).map(|_| Entry {
                key: rng.random_range(0..9) << 8,
                value: rng.random(),
            });
            Vector::unit(dense, entries.collect())
        };
        (0..count).map(vector).collect()
    }

    #[test]
    fn the_index_gives_every_score_and_bytes_give_the_vectors_back() {
        let mut vectors = random(200, 0);
        vectors[1].stretch = 1.3;
        let (index, mut rows) = (Index::new(&vectors), 0);
        for block in index.blocks() {
            index.visit(block, |row, cosines| {
                assert_eq!((row, vectors[row].score(&vectors[row])), (rows, 1.0));
                for (other, &cosine) in vectors.iter().zip(cosines) {
                    assert!((vectors[row].score(other) - f64::from(cosine)).abs() < 6e-5);
                }
                rows += 1;
            });
        }
        assert_eq!(rows, 200);

        let mut bytes = Vec::new();
        vectors
            .iter()
            .for_each(|vector| vector.write(&mut bytes).unwrap());
        assert_eq!(Vector::read_all(&bytes[..]).unwrap(), vectors);
    }

    #[test]
    fn joining_takes_the_weighted_mean_of_cosines() {
        let [a, b, c, d] = &random(4, 1)[..] else {
            unreachable!()
        };
        let joined = Vector::join([(3.0, a), (1.0, c)]).score(&Vector::join([(3.0, b), (1.0, d)]));
        assert!((joined - (0.75 * a.score(b) + 0.25 * c.score(d))).abs() < 2e-4);
        assert_eq!(Vector::unit(vec![0.0], Vec::new()).score(a), 0.0);
    }
}
