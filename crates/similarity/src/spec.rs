//! The spec of a similarity experiment, and the checks that it must pass before any work starts.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use harness::study::check_names;
use harness::{Document, Ordered, Section, nearest, tagged_schema};
use nn::hardware::PrecisionSpec;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::dataset::DatasetSpec;
use crate::encoders::{JoinedSpec, Kind, PairSpec, TrainingSpec};
use crate::published::PublishedSpec;

/// A checked spec.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Experiment {
    pub spec: Spec,
    /// The spec's folder, where its relative paths start.
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The version of the spec format.
    pub format: u32,
    /// The seed of the pairs and of all training.
    #[serde(default)]
    pub seed: u64,
    /// How the factors of matrix products are rounded.
    #[serde(default)]
    pub precision: PrecisionSpec,
    /// The data sets, by name.
    pub datasets: Ordered<DatasetSpec>,
    /// The models, by name. Rows and colours follow their order.
    pub models: Ordered<ModelSpec>,
    /// Scores that others have reported, by name.
    #[serde(default)]
    pub published: Ordered<PublishedSpec>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSpec {
    pub title: Option<String>,
    #[serde(default)]
    pub member_only: bool,
    #[serde(default)]
    pub learns_from: Vec<String>,
    pub kind: Kind,
}

impl JsonSchema for ModelSpec {
    fn schema_name() -> Cow<'static, str> {
        "ModelSpec".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let common = serde_json::json!({
            "title": { "description": "The model's name in tables and figures.", "type": "string" },
            "member_only": { "description": "Whether the model is only a member of a joined model, with no row of its own.", "type": "boolean" },
            "learns_from": { "description": "The data sets whose training programs the model learns from, once for all its rows. By default, each row learns from its own.", "type": "array", "items": { "type": "string" } },
        });
        tagged_schema(&Kind::json_schema(generator), "kind", &common)
    }
}

impl Experiment {
    pub(super) fn from_document(mut document: Document, folder: &Path) -> Result<Self> {
        document.rebase("datasets.*.path", |_| true);
        document.rebase("models.*.checkpoint", |path| folder.join(path).is_dir());
        document.tag("models", "kind", &["title", "member_only", "learns_from"])?;
        let mut spec: Spec = document.read()?;
        let root = document.root();
        root.at("datasets").restore_order(&mut spec.datasets);
        root.at("models").restore_order(&mut spec.models);
        root.at("published").restore_order(&mut spec.published);
        spec.check(&root)?;
        let folder = folder.into();
        Ok(Self { spec, folder })
    }
}

impl Spec {
    /// Returns the models that have a row in the tables.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &ModelSpec)> {
        self.models.iter().filter(|(_, model)| !model.member_only)
    }

    /// Returns the data sets that a model learns from for its row on `dataset`, in the spec's order.
    pub fn teachers<'a>(
        &'a self,
        model: &'a ModelSpec,
        dataset: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a DatasetSpec)> {
        self.datasets
            .iter()
            .filter(move |(name, _)| match &model.learns_from[..] {
                [] => *name == dataset,
                listed => listed.iter().any(|listed| listed == name),
            })
    }

    /// Returns the name, settings and weight of each member of a joined model, in the spec's order. Any
    /// other model is its own single member.
    pub fn members(&self, model: &str) -> impl Iterator<Item = (&str, &ModelSpec, f64)> {
        let own = self.models.iter().find(|(name, _)| *name == model);
        let weights = match own.map(|(_, model)| &model.kind) {
            Some(Kind::Joined(joined)) => joined.members.clone(),
            _ => BTreeMap::from([(model.into(), 1.0)]),
        };
        (self.models.iter())
            .filter_map(move |(name, member)| Some((name, member, *weights.get(name)?)))
    }

    /// Returns the number of training problems by which a model scales its scores, or 0.
    pub fn neighbours(&self, model: &str) -> usize {
        match self.models.iter().find(|(name, _)| *name == model) {
            Some((
                _,
                ModelSpec {
                    kind: Kind::Joined(joined),
                    ..
                },
            )) => joined.neighbours,
            _ => 0,
        }
    }

    /// Tells whether any member of a model trains in a way that gives its labels away.
    pub fn leaks_labels(&self, model: &str) -> bool {
        let mut trainings = self
            .members(model)
            .filter_map(|(_, member, _)| member.kind.training());
        trainings.any(TrainingSpec::leaks_labels)
    }

    fn check(&self, root: &Section) -> Result<()> {
        check_names(&self.datasets, &root.at("datasets"))?;
        check_names(&self.models, &root.at("models"))?;
        let datasets = Vec::from_iter(self.datasets.names());
        let rows = Vec::from_iter(self.rows().map(|(name, _)| name));
        root.require(
            "datasets",
            !datasets.is_empty(),
            "needs at least one data set",
        )?;
        root.require(
            "models",
            !rows.is_empty(),
            "needs at least one model with a row",
        )?;
        for (name, dataset) in self.datasets.iter() {
            dataset.check(&root.at("datasets").at(name))?;
        }
        for (name, model) in self.models.iter() {
            let table = root.at("models").at(name);
            match &model.kind {
                Kind::Tfidf(spec) => spec.check(&table),
                Kind::Network(spec) => spec.check(&table),
                Kind::T5(spec) => spec.check(&table),
                Kind::Checkpoint(spec) => spec.check(&table),
                Kind::Joined(spec) => self.check_members(spec, &table),
            }?;
            for name in &model.learns_from {
                let rule = format!(
                    "`{name}` is no data set; {}",
                    nearest(name, datasets.iter().copied())
                );
                table.require("learns_from", datasets.contains(&name.as_str()), rule)?;
                let rule = "a joined model learns nothing itself; give this key to its members";
                table.require("learns_from", !matches!(model.kind, Kind::Joined(_)), rule)?;
            }
            if let Some(training) = model.kind.training() {
                let table = table.at("training");
                training.check(&table)?;
                let is_met = model.learns_from.len() < 2 || training.pairs != PairSpec::Once;
                table.require(
                    "pairs",
                    is_met,
                    "a model that learns from several data sets needs fresh pairs",
                )?;
            }
            if let Some(vocabulary) = model.kind.vocabulary() {
                for dataset in &datasets {
                    let (names, teachers): (Vec<_>, Vec<_>) = self.teachers(model, dataset).unzip();
                    let problems: usize = teachers
                        .into_iter()
                        .map(DatasetSpec::training_problems)
                        .sum();
                    let name = names.join("` with `");
                    let rule = format!(
                        "`{name}` has {problems} training problems, so no term would be known; lower it, or train on more"
                    );
                    let is_met = vocabulary.min_problems <= problems;
                    table
                        .at("vocabulary")
                        .require("min_problems", is_met, rule)?;
                }
            }
        }
        self.published.iter().try_for_each(|(name, published)| {
            published.all_scores().check::<Experiment>(
                &datasets,
                &rows,
                &root.at("published").at(name),
            )
        })
    }

    fn check_members(&self, joined: &JoinedSpec, table: &Section) -> Result<()> {
        table.require(
            "members",
            !joined.members.is_empty(),
            "needs at least one model",
        )?;
        let models = self.models.iter();
        let unjoined = models.filter(|(_, model)| !matches!(model.kind, Kind::Joined(_)));
        let candidates = Vec::from_iter(unjoined.map(|(name, _)| name));
        let table = table.at("members");
        joined.members.iter().try_for_each(|(name, weight)| {
            let advice = nearest(name, candidates.iter().copied());
            let rule = format!("must be a model that is not itself joined; {advice}");
            table.require(name, candidates.contains(&name.as_str()), rule)?;
            table.require(
                name,
                (1e-6..=1e6).contains(weight),
                "must be from 0.000001 to 1000000",
            )
        })
    }
}
