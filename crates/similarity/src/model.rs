//! A trained model as a folder: `model.json`, and a subfolder for each encoder.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use files::card;
use nn::hardware::{Compute, Hardware, PrecisionSpec};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::encoders::{Encoder, is_zero};
use crate::evaluation::ValidationScores;
use crate::scaling::Scaling;
use crate::vectors::Vector;

/// The study's name in a spec's `study` key and in a saved model's card.
pub const STUDY: &str = "similarity";
/// The memory that all embedding threads may use together. Each has its own copy of an encoder.
const MEMORY_BUDGET_BYTES: usize = 1200 << 20;
/// The working memory of one embedding thread.
const SCRATCH_BYTES: usize = 48 << 20;

/// One encoder of a model, and its weight in the model's score.
#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub weight: f64,
}

/// The study's own fields of `model.json`.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub validation: ValidationScores,
    pub members: Vec<Member>,
    /// The number of training problems that [`Scaling`] measures a program against, or 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub neighbours: usize,
}

impl Manifest {
    pub fn member_folder(index: usize) -> String {
        format!("encoder-{}", index + 1)
    }

    /// Writes `model.json`. The model's other files must be in `folder` already, since it holds their checksums.
    pub fn write(&self, folder: &Path) -> Result<()> {
        card::write(folder, STUDY, self)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let manifest: Self = card::read(folder, STUDY)?;
        let weights = Vec::from_iter(manifest.members.iter().map(|member| member.weight));
        ensure!(
            !weights.is_empty() && weights.iter().all(|&weight| weight > 0.0),
            "its model.json needs members, with weights above 0"
        );
        Ok(manifest)
    }
}

/// A saved model, loaded and ready to embed programs.
pub struct Model {
    threshold: f64,
    encoders: Vec<(f64, Encoder)>,
    scaling: Option<Scaling>,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let attempt = || {
            let manifest = Manifest::load(folder)?;
            let encoders = manifest.members.iter().enumerate().map(|(index, member)| {
                let encoder = Encoder::load(&folder.join(Manifest::member_folder(index)))?;
                Ok((member.weight, encoder))
            });
            anyhow::Ok(Self {
                threshold: manifest.validation.threshold,
                encoders: encoders.collect::<Result<_>>()?,
                scaling: Scaling::load(folder, manifest.neighbours)?,
            })
        };
        attempt().with_context(|| {
            let folder = folder.display();
            format!("cannot use {folder} as a model (`just similarity` and `catchwise export` write one)")
        })
    }

    /// Returns the score above which a pair is similar. It was chosen on the validation problems.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    pub fn is_similar(&self, score: f64) -> bool {
        score > self.threshold
    }

    /// Embeds the programs on all cores. A program's vector does not depend on the other programs.
    pub fn embed(&self, texts: &[String], hardware: Hardware) -> Result<Vec<Vector>> {
        let compute = Compute::new(hardware, PrecisionSpec::F32);
        let members = self.encoders.iter().map(|(weight, encoder)| {
            let affordable = MEMORY_BUDGET_BYTES / (encoder.bytes() + SCRATCH_BYTES);
            let threads = affordable.clamp(1, rayon::current_num_threads());
            let chunks = texts.par_chunks(texts.len().div_ceil(threads).max(1));
            let chunks = chunks.map(|texts| encoder.embed(texts, compute, &()));
            let chunks = chunks.collect::<Result<Vec<_>>>()?;
            Ok((*weight, chunks.into_iter().flatten().collect()))
        });
        let mut vectors = Vector::join_each(members.collect::<Result<_>>()?);
        if let Some(scaling) = &self.scaling {
            vectors
                .par_iter_mut()
                .for_each(|vector| scaling.apply(vector));
        }
        Ok(vectors)
    }
}
