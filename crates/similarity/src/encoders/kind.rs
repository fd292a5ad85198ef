//! The kinds of model that a spec can name.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::{CheckpointSpec, NetworkSpec, T5Spec, TrainingSpec, VocabularySpec};
use super::tfidf::TfIdfSpec;

/// The `kind` of a `[models.<name>]` table, with the table's other keys.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Tfidf(TfIdfSpec),
    Network(NetworkSpec),
    T5(T5Spec),
    Checkpoint(CheckpointSpec),
    Joined(JoinedSpec),
}

/// A model that concatenates the embeddings of other models.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinedSpec {
    /// The weight of each member's cosine in the score, by the member's name.
    pub members: BTreeMap<String, f64>,
    /// Scale a pair's distance by how far its programs lie from this many nearest training problems. With 0, the score is the cosine.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub neighbours: usize,
}

/// A record that lacks the key then stays that of the same settings.
pub fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Kind {
    /// Returns the training settings, if this kind trains a network.
    pub fn training(&self) -> Option<&TrainingSpec> {
        match self {
            Self::Network(spec) => Some(&spec.training),
            Self::T5(spec) => Some(&spec.training),
            Self::Checkpoint(spec) => Some(&spec.training),
            Self::Tfidf(_) | Self::Joined(_) => None,
        }
    }

    pub fn vocabulary(&self) -> Option<&VocabularySpec> {
        match self {
            Self::Network(spec) => Some(&spec.vocabulary),
            Self::T5(spec) => Some(&spec.vocabulary),
            Self::Tfidf(_) | Self::Checkpoint(_) | Self::Joined(_) => None,
        }
    }

    /// Returns the settings with `copies = 1`. They key the training of each copy, so that adding
    /// copies retrains none of the earlier ones.
    pub fn single_copy(&self) -> Self {
        let mut single = self.clone();
        if let Self::Network(NetworkSpec { training, .. })
        | Self::T5(T5Spec { training, .. })
        | Self::Checkpoint(CheckpointSpec { training, .. }) = &mut single
        {
            training.copies = 1;
        }
        single
    }
}
