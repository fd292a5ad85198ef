//! Local scaling (Zelnik-Manor and Perona, 2004), against the training problems.
//!
//! A plain program, such as one loop over an array, lies close to the solutions of many problems, so
//! a small distance from it means little. A program's *radius* is its mean distance to the few nearest
//! training problems. The distance of a pair is divided by the geometric mean of their radii:
//!
//! ```text
//! score = 1 − (1 − cosine) × TYPICAL_RADIUS / √(radius₁ × radius₂)
//! ```
//!
//! So equal programs still score 1, and a score still depends on its two programs alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use sparse::Arrays;

use crate::parts::Part;
use crate::vectors::Vector;

const FILE: &str = "problems.safetensors";
/// A problem's centre is the mean of this many of its solutions.
const SOLUTIONS_PER_PROBLEM: usize = 10;
/// Two programs of this radius keep their cosine.
const TYPICAL_RADIUS: f64 = 0.5;
const MIN_RADIUS: f64 = 0.1;
/// Code that is unlike all training problems would otherwise seem close to any other such code.
const MAX_RADIUS: f64 = 0.65;

pub struct Scaling {
    /// The mean embedding of each training problem.
    centres: Vec<Vector>,
    neighbours: usize,
}

impl Scaling {
    /// Returns some solutions of each problem, spread evenly over those that it has.
    pub fn sample(part: &Part) -> Vec<Vec<String>> {
        let mut by_problem = BTreeMap::<_, Vec<_>>::new();
        for (problem, text) in part.programs() {
            by_problem.entry(problem).or_default().push(text);
        }
        let spread = |texts: Vec<&str>| {
            let count = texts.len().min(SOLUTIONS_PER_PROBLEM);
            Vec::from_iter((0..count).map(|index| texts[index * texts.len() / count].to_owned()))
        };
        by_problem.into_values().map(spread).collect()
    }

    /// Saves the centres in a model's folder.
    pub fn save(centres: &[Vector], folder: &Path) -> Result<()> {
        let mut arrays = Arrays::default();
        for (index, centre) in centres.iter().enumerate() {
            centre.insert_into(&mut arrays, &index.to_string());
        }
        files::write(&folder.join(FILE), arrays.to_bytes()?)
    }

    /// Returns `None` for a model with no neighbours, whose scores are plain cosines.
    pub fn load(folder: &Path, neighbours: usize) -> Result<Option<Self>> {
        if neighbours == 0 {
            return Ok(None);
        }
        let bytes = fs::read(folder.join(FILE))?;
        let arrays = Arrays::from_bytes(&bytes)?;
        let stored = (0..).map_while(|index: usize| Vector::take_from(&arrays, &index.to_string()));
        let centres = Vec::from_iter(stored);
        ensure!(!centres.is_empty(), "its {FILE} has no problems");
        Ok(Some(Self {
            centres,
            neighbours,
        }))
    }

    pub fn apply(&self, vector: &mut Vector) {
        let mut distances =
            Vec::from_iter(self.centres.iter().map(|centre| 1.0 - vector.dot(centre)));
        distances.sort_by(f64::total_cmp);
        distances.truncate(self.neighbours);
        let radius = distances.iter().sum::<f64>() / distances.len() as f64;
        vector.stretch = (TYPICAL_RADIUS / radius.clamp(MIN_RADIUS, MAX_RADIUS)).sqrt() as f32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors::tests::random;

    fn at(degrees: f32) -> Vector {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        Vector::unit(vec![cosine, sine], Vec::new())
    }

    #[test]
    fn a_pair_near_the_training_problems_scores_less_than_an_equally_close_pair_elsewhere() {
        let scaling = Scaling {
            centres: vec![at(-60.0), at(180.0), at(90.0)],
            neighbours: 1,
        };
        let score = |angles: [f32; 2]| {
            let mut pair = angles.map(at);
            pair.iter_mut().for_each(|vector| scaling.apply(vector));
            pair[0].score(&pair[1])
        };
        // Both pairs have a cosine of √3/2. The radii of the first are 0.5, and of the second 0.1.
        assert_eq!(score([0.0, 30.0]), 0.866);
        assert_eq!(score([75.0, 105.0]), 0.3301);
        assert_eq!(score([80.0, 80.0]), 1.0);
        assert_eq!(score([90.0, 180.0]), -1.0);
    }

    #[test]
    fn saved_centres_come_back_as_they_were() {
        let (folder, centres) = (tempfile::tempdir().unwrap(), random(12, 3));
        Scaling::save(&centres, folder.path()).unwrap();
        assert_eq!(
            Scaling::load(folder.path(), 2).unwrap().unwrap().centres,
            centres
        );
    }
}
