//! Training speed of the study's three networks, on the work of `benches/peer/torch_train.py`.

use super::{Labelled, MultiLabel, Objective, Trainer};
use crate::models::classifier::{self, Classifier};
use crate::models::roberta::{self, Roberta};
use crate::models::{Parameters, head};
use crate::ops::{Adam, Pooling};
use crate::tensor::Device;
use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use std::time::Instant;

pub const LONGEST: usize = 256;
const VOCABULARY: u32 = 4000;
const LABELS: usize = 14;
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
pub struct Model {
    pub name: &'static str,
    layers: usize,
    lstm: Option<usize>,
}

pub const MODELS: [Model; 3] = [
    Model::new("bilstm", 0, Some(256)),
    Model::new("transformer", 2, None),
    Model::new("proposed", 2, Some(256)),
];

impl Model {
    const fn new(name: &'static str, layers: usize, lstm: Option<usize>) -> Self {
        Self { name, layers, lstm }
    }

    fn build(self, parameters: &Parameters) -> Result<Classifier> {
        let encoder = roberta::Config {
            vocabulary: VOCABULARY as usize,
            width: 200,
            layers: self.layers,
            heads: 4,
            feed_forward: 800,
            positions: Some(LONGEST),
            epsilon: 1e-5,
            dropout: 0.1,
            activation_dropout: 0.1,
        };
        let config = classifier::Config {
            dropout: 0.0,
            lstm: self.lstm,
            // The peer takes the LSTM's last states, which is less work than their maximum.
            pooling: self.lstm.map_or(Pooling::First, |_| Pooling::Max),
            head: head::Config {
                hidden: 256,
                dropout: 0.0,
                priors: vec![0.1; LABELS],
            },
        };
        let builder = parameters.builder(0);
        Classifier::new(&builder, Roberta::new(&builder, &encoder)?, &config)
    }

    /// The median of a few rounds over `batches`, each a list of lengths from 1 to [`LONGEST`].
    pub fn tokens_per_second(self, device: &Device, batches: &[Vec<usize>]) -> Result<f64> {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let lengths = batches.concat();
        let mut ids = |&len: &usize| (0..len).map(|_| rng.random_range(0..VOCABULARY)).collect();
        let samples = lengths.iter().map(&mut ids).collect();
        let labels = |_| (0..LABELS).map(|_| rng.random_bool(0.1)).collect();
        let truth = lengths.iter().map(labels).collect();
        let training = Labelled { samples, truth };

        let parameters = Parameters::new(device);
        let objective = MultiLabel {
            device,
            network: &self.build(&parameters)?,
            training: &training,
            validation: &training,
            noise: &|_, _| {},
        };
        let rates = parameters.named().into_iter().map(|(_, p)| (p, 1e-3));
        let trainer = Trainer {
            objective: &objective,
            parameters: &parameters,
            adam: Adam::new(device, rates, 1.0)?,
        };
        let mut indices = 0..;
        let staged = batches.iter().map(|batch| {
            let indices: Vec<_> = indices.by_ref().take(batch.len()).collect();
            objective.batch(&indices, &mut rng)
        });
        let staged = staged.collect::<Result<Vec<_>>>()?;

        let total = device.upload(&[0f32])?;
        let mut seconds = Vec::new();
        for round in 0..=ROUNDS {
            let start = Instant::now();
            for (taken, batch) in (round * staged.len()..).zip(&staged) {
                total.add(&trainer.step(batch, taken, 1.0, rng.random())?)?;
            }
            // Reading waits for the device.
            total.read()?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        let timed = &mut seconds[1..];
        timed.sort_by(f64::total_cmp);
        Ok(lengths.iter().sum::<usize>() as f64 / timed[ROUNDS / 2])
    }
}
