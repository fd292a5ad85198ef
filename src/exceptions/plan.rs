//! Turns an experiment into steps, from its settings alone.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::mining::Part;
use super::predictors::Kind;
use super::{Experiment, Spec, dataset, mining, text};
use crate::hardware::Hardware;
use crate::harness::{Graph, StepId, files, nearest};

/// Every step of an experiment. The same spec gives the same names in any process.
pub struct Plan {
    pub graph: Graph,
    /// By data set, then by model, in the spec's order.
    pub rows: Vec<Row>,
    datasets: BTreeMap<String, StepId>,
}

/// One model on one data set.
#[derive(Clone, Debug)]
pub struct Row {
    pub dataset: String,
    pub model: String,
    pub dataset_step: StepId,
    /// By test fold.
    pub folds: Vec<StepId>,
    /// The same splits, each without its test fold.
    pub tunings: Vec<StepId>,
}

impl Plan {
    /// Enough to read results: hardware changes neither the steps nor their recipes.
    pub fn new(experiment: &Experiment) -> Self {
        Self::on(experiment, Hardware::Cpu)
    }

    pub fn on(experiment: &Experiment, hardware: Hardware) -> Self {
        let mut planner = Planner {
            experiment,
            hardware,
            graph: Graph::default(),
        };
        let (mut rows, mut datasets) = (Vec::new(), BTreeMap::new());
        for dataset in experiment.spec.datasets.names() {
            datasets.insert(dataset.into(), planner.dataset(dataset));
            for (name, model) in experiment.spec.models.iter() {
                rows.push(planner.row(dataset, name, &model.kind));
            }
        }
        planner.text();
        Self {
            graph: planner.graph,
            rows,
            datasets,
        }
    }

    /// A digest of every setting that reaches a row's predictions.
    pub(super) fn recipe(&self, dataset: &str, model: &str) -> Option<String> {
        let row = self
            .rows
            .iter()
            .find(|row| row.dataset == dataset && row.model == model)?;
        let recipes: Vec<_> = row
            .folds
            .iter()
            .map(|&fold| self.graph.recipe(fold))
            .collect();
        Some(files::digest(&recipes))
    }

    pub(super) fn dataset_recipe(&self, dataset: &str) -> Option<&str> {
        Some(self.graph.recipe(*self.datasets.get(dataset)?))
    }
}

/// What a kind of model builds its steps with. Asking twice for a step gives the same one.
pub struct Planner<'a> {
    pub(super) experiment: &'a Experiment,
    pub hardware: Hardware,
    pub graph: Graph,
}

impl<'a> Planner<'a> {
    pub fn spec(&self) -> &'a Spec {
        &self.experiment.spec
    }

    /// The text for tokenizers and pre-training. Read it with [`super::text::read`].
    pub fn text(&mut self) -> StepId {
        let step = text::step(self);
        self.graph.add(step)
    }

    /// A data set's bodies by row, with no labels. Read them with [`super::text::read`].
    pub fn bodies(&mut self, dataset: &str) -> StepId {
        let source = self.dataset(dataset);
        self.graph.add(text::bodies_step(dataset, source))
    }

    /// The parts of some corpus groups, each with the step that mines it.
    pub(super) fn mined(&mut self, groups: &[String]) -> Vec<(Part, StepId)> {
        let Experiment {
            projects, folder, ..
        } = self.experiment;
        let chosen = projects
            .iter()
            .filter(|project| groups.contains(&project.group));
        chosen
            .flat_map(|project| mining::plan(project, folder, &mut self.graph))
            .collect()
    }

    fn dataset(&mut self, name: &str) -> StepId {
        let step = dataset::step(self, name);
        self.graph.add(step)
    }

    fn row(&mut self, dataset: &str, model: &str, kind: &Kind) -> Row {
        let (spec, dataset_step) = (self.spec(), self.dataset(dataset));
        let learner = kind.predictor().plan(self, dataset);
        let count = spec.folds.count;
        let mut add = |name, fold, tests| {
            let seed = files::derive_seed(&(spec.seed, dataset, fold));
            self.graph.add(
                learner
                    .step(name, dataset_step, fold, seed, tests)
                    .settings(kind),
            )
        };
        let folds = (0..count)
            .map(|fold| add(format!("fold/{dataset}/{model}/{fold}"), fold, true))
            .collect();
        let tunings = (0..count)
            .map(|fold| {
                add(
                    format!("tune/{dataset}/{model}/{}", (fold + 1) % count),
                    fold,
                    false,
                )
            })
            .collect();
        Row {
            dataset: dataset.into(),
            model: model.into(),
            dataset_step,
            folds,
            tunings,
        }
    }
}

/// Some of an experiment's rows. An empty list means all.
#[derive(Default)]
pub struct Selection {
    pub datasets: Vec<String>,
    pub models: Vec<String>,
}

impl Selection {
    pub fn rows(&self, spec: &Spec, plan: &Plan) -> Result<Vec<Row>> {
        let datasets: Vec<_> = spec.datasets.names().collect();
        let models: Vec<_> = spec.models.names().collect();
        for (what, wanted, valid) in [
            ("data set", &self.datasets, datasets),
            ("model", &self.models, models),
        ] {
            for name in wanted {
                ensure!(
                    valid.contains(&name.as_str()),
                    "the spec has no {what} `{name}`; {}",
                    nearest(name, valid)
                );
            }
        }
        let has = |wanted: &[String], name| wanted.is_empty() || wanted.contains(name);
        let rows = plan
            .rows
            .iter()
            .filter(|row| has(&self.datasets, &row.dataset) && has(&self.models, &row.model));
        Ok(rows.cloned().collect())
    }
}
