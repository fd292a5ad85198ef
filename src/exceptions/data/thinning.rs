//! The `[split]` table: which of a split's training samples a model may learn from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dataset::Sample;
use crate::exceptions::Example;
use crate::harness::files;

/// Narrows the training samples of every split. Validation and test samples stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SplitSpec {
    /// The groups to train on, all of a data set's by default.
    pub train_on: Vec<String>,
    /// Trains on this many of their projects, drawn at random.
    pub projects: Option<usize>,
    /// Trains on this many of their samples, drawn at random in whole clusters.
    pub samples: Option<usize>,
}

impl SplitSpec {
    /// Draws go by lowest hash, so a smaller draw lies within a larger one. Too few to draw from is
    /// an error, because the result would be shown under a size that it did not have.
    pub fn thin(&self, training: &mut Vec<Example>, samples: &[Sample], seed: u64) -> Result<()> {
        let sample = |example: &Example| &samples[example.input.row];
        if !self.train_on.is_empty() {
            training.retain(|it| self.train_on.contains(&sample(it).corpus_group));
        }
        if let Some(wanted) = self.projects {
            let projects = BTreeSet::from_iter(training.iter().map(|it| &sample(it).project));
            check_supply("projects", wanted, projects.len())?;
            let drawn = draw(projects.into_iter().map(|name| (name, 1)), wanted, seed);
            training.retain(|it| drawn.contains(&sample(it).project));
        }
        if let Some(wanted) = self.samples {
            check_supply("samples", wanted, training.len())?;
            let mut sizes = BTreeMap::new();
            for example in training.iter() {
                *sizes.entry(sample(example).group).or_default() += 1;
            }
            let drawn = draw(sizes, wanted, seed);
            training.retain(|it| drawn.contains(&sample(it).group));
        }
        Ok(())
    }
}

fn check_supply(what: &str, wanted: usize, supply: usize) -> Result<()> {
    ensure!(
        wanted <= supply,
        "split.{what} is {wanted}, but this fold has only {supply} to train on; lower it, or add projects"
    );
    Ok(())
}

/// Takes units until their sizes add up to `wanted` or more.
fn draw<T: Ord + Serialize>(
    units: impl IntoIterator<Item = (T, usize)>,
    wanted: usize,
    seed: u64,
) -> BTreeSet<T> {
    let mut units = Vec::from_iter(units);
    units.sort_by_cached_key(|(unit, _)| files::derive_seed(&(seed, unit)));
    let (mut drawn, mut total) = (BTreeSet::new(), 0);
    for (unit, size) in units {
        if total >= wanted {
            break;
        }
        drawn.insert(unit);
        total += size;
    }
    drawn
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exceptions::Input;

    /// The rows kept of 60: six projects of ten, the last two general, in clusters of two.
    fn kept(spec: &SplitSpec, seed: u64) -> Result<BTreeSet<usize>> {
        let samples = Vec::from_iter((0..60).map(|row| Sample {
            project: format!("p{}", row / 10),
            corpus_group: if row < 40 { "ai" } else { "general" }.into(),
            group: row / 2,
            ..Sample::default()
        }));
        let mut training = Vec::from_iter((0..60).map(|row| Example {
            input: Input { row, body: "" },
            labels: &[],
        }));
        spec.thin(&mut training, &samples, seed)?;
        Ok(training.iter().map(|it| it.input.row).collect())
    }

    fn spec(text: &str) -> SplitSpec {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn draws_are_nested_and_whole_and_follow_the_seed() {
        for (key, most, unit) in [("samples", 60, 2), ("projects", 6, 10)] {
            let draw = |count, seed| kept(&spec(&format!("{key} = {count}")), seed).unwrap();
            for seed in 0..5 {
                let mut smaller = BTreeSet::new();
                for count in 1..=most {
                    let rows = draw(count, seed);
                    let size = usize::next_multiple_of(count * 60 / most, unit);
                    let units = BTreeSet::from_iter(rows.iter().map(|row| row / unit));
                    assert_eq!((rows.len(), units.len() * unit), (size, size));
                    assert!(smaller.is_subset(&rows));
                    smaller = rows;
                }
            }
            assert!((1..5).any(|seed| draw(most / 2, seed) != draw(most / 2, 0)));
        }
    }

    #[test]
    fn groups_come_first_then_projects_then_samples() {
        assert_eq!(kept(&spec(""), 0).unwrap().len(), 60);
        let narrow = "train_on = ['general']\nprojects = 1\nsamples =";
        let rows = kept(&spec(&format!("{narrow} 8")), 0).unwrap();
        let projects = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row / 10)));
        assert!(rows.len() == 8 && matches!(projects[..], [4 | 5]));
        let error = kept(&spec(&format!("{narrow} 11")), 0).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("is 11, but this fold has only 10")
        );
    }
}
