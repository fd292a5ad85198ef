//! The experiments that a spec's file stands for: one, or one for each point of its sweep.

use std::path::Path;

use anyhow::Result;

use super::{Experiment, Results};
use crate::eval::Metric;
use crate::harness::{Document, Override, SlurmSpec, files, nearest};

pub struct Sweep {
    /// The keys that are swept, the seeds aside.
    pub keys: Vec<String>,
    /// The one to plot, as an index into [`Metric::ALL`].
    pub(super) metric: usize,
    /// The seed changes fastest.
    pub points: Vec<Point>,
    pub slurm: SlurmSpec,
}

pub struct Point {
    /// As `key=value`, with the seed last. Empty if nothing is swept.
    pub settings: Vec<String>,
    /// One for each swept key.
    pub(super) values: Vec<String>,
    pub experiment: Experiment,
}

impl Sweep {
    /// Checks every point.
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self> {
        let mut document = Document::load(path, overrides)?;
        let slurm = SlurmSpec::take(&mut document)?;
        let swept = document.points()?;
        let (name, names) = (
            swept.metric.as_deref().unwrap_or("auprc"),
            Metric::ALL.map(Metric::name),
        );
        let metric = names
            .iter()
            .position(|known| *known == name)
            .ok_or_else(|| {
                let section = document.root().at("sweep").at("metric");
                section.error(format!("unknown metric; {}", nearest(name, names)))
            })?;
        let points = swept.points.into_iter().map(|point| {
            let pairs = swept.keys.iter().zip(&point.values);
            let settings = pairs.map(|(key, value)| format!("{key}={value}"));
            Ok(Point {
                settings: settings
                    .chain(point.seed.map(|seed| format!("seed={seed}")))
                    .collect(),
                values: point.values,
                experiment: Experiment::read(point.document, path)?,
            })
        });
        let points = points.collect::<Result<_>>()?;
        Ok(Self {
            keys: swept.keys,
            metric,
            points,
            slurm,
        })
    }

    /// The experiment, if nothing is swept.
    pub fn plain(&self) -> Option<&Experiment> {
        let first = &self.points[0];
        first.settings.is_empty().then_some(&first.experiment)
    }
}

impl Point {
    /// Its own part of the results of the whole spec.
    pub fn results(&self, whole: &Results) -> Results {
        if self.settings.is_empty() {
            return whole.clone();
        }
        let folder = whole
            .folder
            .join("points")
            .join(files::folder_name(&self.settings));
        Results {
            figures: folder.join("figures"),
            folder,
        }
    }
}
