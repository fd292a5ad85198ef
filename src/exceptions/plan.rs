//! Turns an experiment into steps, from its settings alone.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::mining::Part;
use super::spec::ModelSpec;
use super::split::{Cut, Purpose};
use super::{Experiment, Spec, context, dataset, mining, text};
use crate::hardware::Hardware;
use crate::harness::{Graph, StepId, files, nearest};

/// The steps of an experiment in some graph. The same specs give the same steps in any process.
pub struct Plan {
    /// By data set, then by model, in the spec's order.
    pub rows: Vec<Row>,
    dataset_recipes: BTreeMap<String, String>,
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
    /// What else its folds read.
    pub(super) inputs: Vec<StepId>,
    recipe: String,
}

impl Plan {
    /// Enough to read results: hardware changes neither the steps nor their recipes.
    pub fn new(experiment: &Experiment) -> Self {
        Self::add(&mut Graph::default(), experiment, Hardware::Cpu)
    }

    /// Adds the steps that `graph` lacks, so that experiments in one graph share the rest.
    pub fn add(graph: &mut Graph, experiment: &Experiment, hardware: Hardware) -> Self {
        let mut planner = Planner {
            experiment,
            hardware,
            graph: std::mem::take(graph),
        };
        let (mut rows, mut dataset_recipes) = (Vec::new(), BTreeMap::new());
        for dataset in experiment.spec.datasets.names() {
            let step = planner.dataset(dataset);
            dataset_recipes.insert(dataset.into(), planner.graph.recipe(step).into());
            for (name, model) in experiment.spec.models.iter() {
                rows.push(planner.row(dataset, name, model));
            }
        }
        planner.text();
        *graph = planner.graph;
        Self {
            rows,
            dataset_recipes,
        }
    }

    /// A digest of every setting that reaches a row's predictions.
    pub(super) fn recipe(&self, dataset: &str, model: &str) -> Option<&str> {
        let row = self
            .rows
            .iter()
            .find(|row| row.dataset == dataset && row.model == model)?;
        Some(&row.recipe)
    }

    pub(super) fn dataset_recipe(&self, dataset: &str) -> Option<&str> {
        Some(self.dataset_recipes.get(dataset)?)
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
        let step = text::step(self).gate();
        self.graph.add(step)
    }

    /// A data set's bodies by row, with no labels. Read them with [`super::text::read`].
    pub fn bodies(&mut self, dataset: &str) -> StepId {
        let source = self.dataset(dataset);
        self.graph.add(text::bodies_step(dataset, source))
    }

    /// A data set's bodies in their context, by row, with no labels.
    pub(super) fn views(&mut self, dataset: &str) -> StepId {
        let (source, described) = self.described(dataset, &[]);
        self.graph
            .add(context::views_step(dataset, source, described))
    }

    /// A data set's step, and those that describe the statements of its groups and of `others`.
    pub(super) fn described(&mut self, dataset: &str, others: &[String]) -> (StepId, Vec<StepId>) {
        let own = self
            .spec()
            .datasets
            .iter()
            .filter(|(name, _)| *name == dataset);
        let groups = own.flat_map(|(_, spec)| &spec.groups).chain(others);
        let groups = Vec::from_iter(groups.cloned());
        (self.dataset(dataset), context::plan(self, &groups))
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
        let place = self.experiment.fold_count_place.clone();
        let locate = move |error: anyhow::Error| match error.to_string().starts_with("folds.count")
        {
            true => error.context(place.clone()),
            false => error,
        };
        let step = dataset::step(self, name).gate().map_error(locate);
        self.graph.add(step)
    }

    fn row(&mut self, dataset: &str, model: &str, table: &ModelSpec) -> Row {
        let kind = &table.kind;
        let (spec, dataset_step) = (self.spec(), self.dataset(dataset));
        let learner = kind.predictor().plan(self, dataset);
        let count = spec.folds.count;
        let mut add = |name, fold, purpose| {
            let cut = Cut {
                fold,
                seed: files::derive_seed(&(spec.seed, dataset, fold)),
                thinning: spec.split.clone(),
                purpose,
            };
            self.graph
                .add(learner.step(name, dataset_step, cut).settings(kind))
        };
        let test = Purpose::Test(table.validate_on);
        let folds: Vec<_> = (0..count)
            .map(|fold| add(format!("fold/{dataset}/{model}/{fold}"), fold, test))
            .collect();
        let tunings = (0..count)
            .map(|fold| {
                add(
                    format!("tune/{dataset}/{model}/{}", (fold + 1) % count),
                    fold,
                    Purpose::Tune,
                )
            })
            .collect();
        let recipes = Vec::from_iter(folds.iter().map(|&fold| self.graph.recipe(fold)));
        Row {
            recipe: files::digest(&recipes),
            inputs: learner.inputs,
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
