//! The kinds of model. A new kind is a file here and a variant of [`Kind`].

mod tfidf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Learner, Planner, Spec};
use crate::harness::Section;

/// The `kind` of a `[models.<name>]` table, with the table's other keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Tfidf(tfidf::Settings),
}

impl Kind {
    pub fn predictor(&self) -> &dyn Predictor {
        match self {
            Self::Tfidf(settings) => settings,
        }
    }
}

pub trait Predictor {
    /// Refuses wrong values. `table` is the model's own.
    fn check(&self, spec: &Spec, table: &Section) -> Result<()>;

    /// Adds the steps that its folds on `dataset` need, and says how to fit one fold.
    /// It reads no file: `catchwise report` plans too.
    fn plan(&self, planner: &mut Planner, dataset: &str) -> Learner;
}
