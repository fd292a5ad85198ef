//! Small problems that between them reach every kernel.

use crate::ops::{self, Activation, Lookup, LstmWeights, NormWeights, Pooling};
use crate::tensor::{Device, Loss, Parameter, Pass, Sequences, Tensor};
use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

/// Ragged, with lengths of one and lengths on both sides of a tile's 32.
const RAGGED: &[usize] = &[5, 1, 35, 32, 1, 17];
const DROPOUT: f32 = 0.2;

#[derive(Clone, Copy, Debug)]
pub enum Case {
    Embedding {
        rows: usize,
        width: usize,
    },
    Linear {
        rows: usize,
        inputs: usize,
        outputs: usize,
        relu: bool,
    },
    LayerNorm {
        rows: usize,
        width: usize,
    },
    Attention {
        lengths: &'static [usize],
        heads: usize,
        size: usize,
    },
    BiLstm {
        lengths: &'static [usize],
        inputs: usize,
        hidden: usize,
    },
    Pool {
        pooling: Pooling,
        width: usize,
    },
    CrossEntropy {
        rows: usize,
        classes: usize,
    },
    /// Attention, a feed-forward layer and a Bi-LSTM in a row.
    Network {
        heads: usize,
        size: usize,
        hidden: usize,
    },
}

/// Every kernel at odd sizes, and the LSTM at the study's, where it asks the most of a GPU.
pub const QUICK: &[Case] = &[
    Case::Embedding { rows: 9, width: 37 },
    Case::Linear {
        rows: 7,
        inputs: 19,
        outputs: 35,
        relu: true,
    },
    Case::Linear {
        rows: 131,
        inputs: 5,
        outputs: 11,
        relu: false,
    },
    Case::LayerNorm {
        rows: 41,
        width: 37,
    },
    Case::Attention {
        lengths: RAGGED,
        heads: 3,
        size: 7,
    },
    Case::BiLstm {
        lengths: RAGGED,
        inputs: 3,
        hidden: 5,
    },
    Case::BiLstm {
        lengths: &[3, 1, 2],
        inputs: 7,
        hidden: 256,
    },
    Case::Pool {
        pooling: Pooling::Max,
        width: 19,
    },
    Case::Pool {
        pooling: Pooling::Mean,
        width: 19,
    },
    Case::Pool {
        pooling: Pooling::First,
        width: 19,
    },
    Case::CrossEntropy {
        rows: 35,
        classes: 7,
    },
];

/// The least sizes, those of the study and of RoBERTa, and those that take a kernel's other path.
pub const THOROUGH: &[Case] = &[
    Case::Embedding { rows: 1, width: 1 },
    Case::Embedding {
        rows: 50,
        width: 768,
    },
    Case::Linear {
        rows: 1,
        inputs: 1,
        outputs: 1,
        relu: false,
    },
    Case::Linear {
        rows: 601,
        inputs: 200,
        outputs: 200,
        relu: false,
    },
    Case::Linear {
        rows: 3,
        inputs: 768,
        outputs: 3072,
        relu: false,
    },
    Case::LayerNorm { rows: 1, width: 5 },
    Case::LayerNorm {
        rows: 131,
        width: 768,
    },
    Case::Attention {
        lengths: &[1],
        heads: 1,
        size: 1,
    },
    Case::Attention {
        lengths: &[256, 13],
        heads: 1,
        size: 50,
    },
    Case::Attention {
        lengths: &[33, 65],
        heads: 12,
        size: 64,
    },
    Case::Attention {
        lengths: &[34, 2],
        heads: 2,
        size: 131,
    },
    Case::BiLstm {
        lengths: &[1],
        inputs: 1,
        hidden: 1,
    },
    Case::BiLstm {
        lengths: &[256, 2],
        inputs: 4,
        hidden: 35,
    },
    Case::BiLstm {
        lengths: &[2, 9, 1, 4, 4, 3],
        inputs: 200,
        hidden: 256,
    },
    Case::BiLstm {
        lengths: &[2, 3, 1, 3],
        inputs: 3,
        hidden: 523,
    },
    Case::CrossEntropy {
        rows: 300,
        classes: 2,
    },
    Case::CrossEntropy {
        rows: 3,
        classes: 50_265,
    },
];

pub const NETWORK: Case = Case::Network {
    heads: 2,
    size: 5,
    hidden: 33,
};

fn random(seed: u64, len: usize, scale: f32) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..len)
        .map(|_| scale * rng.random_range(-1.0..1.0))
        .collect()
}

fn tokens(lengths: &[usize]) -> usize {
    lengths.iter().sum()
}

fn lstm_shapes(inputs: usize, hidden: usize) -> [(usize, usize); 3] {
    [(8 * hidden, inputs), (8 * hidden, hidden), (1, 8 * hidden)]
}

fn lstm_weights(p: &[Parameter]) -> LstmWeights {
    LstmWeights {
        input: p[0].clone(),
        recurrent: p[1].clone(),
        bias: p[2].clone(),
    }
}

fn norm_weights(p: &[Parameter]) -> NormWeights {
    NormWeights {
        gain: p[0].clone(),
        bias: p[1].clone(),
        epsilon: 1e-5,
    }
}

fn lookup(device: &Device, len: usize, row: impl Fn(usize) -> usize) -> Result<Lookup> {
    Lookup::new(device, (0..len).map(|index| row(index) as u32).collect())
}

impl Case {
    /// The input, which is a parameter so that its gradient can be read, then the weights.
    pub fn parameters(self, device: &Device) -> Result<Vec<Parameter>> {
        let parameters = (0..).zip(self.shapes()).map(|(seed, (rows, columns))| {
            let is_weight = seed > 0 && rows > 1;
            let scale = if is_weight {
                (columns as f32).sqrt().recip()
            } else {
                1.0
            };
            Parameter::trainable(
                device,
                (rows, columns),
                &random(seed, rows * columns, scale),
            )
        });
        parameters.collect()
    }

    fn shapes(self) -> Vec<(usize, usize)> {
        match self {
            Self::Embedding { rows, width } => vec![(rows, width), (1, width)],
            Self::Linear {
                rows,
                inputs,
                outputs,
                ..
            } => vec![(rows, inputs), (outputs, inputs), (1, outputs)],
            Self::LayerNorm { rows, width } => vec![(rows, width), (1, width), (1, width)],
            Self::Attention {
                lengths,
                heads,
                size,
            } => vec![(tokens(lengths), 3 * heads * size)],
            Self::BiLstm {
                lengths,
                inputs,
                hidden,
            } => [
                &[(tokens(lengths), inputs)][..],
                &lstm_shapes(inputs, hidden),
            ]
            .concat(),
            Self::Pool { width, .. } => vec![(tokens(RAGGED), width)],
            Self::CrossEntropy { rows, classes } => vec![(rows, classes)],
            Self::Network {
                heads,
                size,
                hidden,
            } => {
                let width = heads * size;
                let (row, qkv) = ((1, width), [(3 * width, width), (1, 3 * width)]);
                let rest = [(width, width), row, row, row];
                [
                    &[(tokens(RAGGED), width)][..],
                    &qkv,
                    &rest,
                    &lstm_shapes(width, hidden),
                ]
                .concat()
            }
        }
    }

    pub fn loss(self, pass: &mut Pass, p: &[Parameter]) -> Result<Loss> {
        let device = &pass.device().clone();
        let sequences = |lengths: &[usize]| Sequences::new(device, lengths.iter().copied());
        let gelu = Activation::Gelu { dropout: DROPOUT };
        let x = ops::embedding(pass, &[(&p[0], &lookup(device, p[0].rows(), |row| row)?)])?;
        let y = match self {
            Self::Embedding { rows, .. } => {
                let (squares, zeros) = (
                    lookup(device, 45, |n| n * n % rows)?,
                    lookup(device, 45, |_| 0)?,
                );
                let y = ops::embedding(pass, &[(&p[0], &squares), (&p[1], &zeros)])?;
                ops::select_rows(pass, &y, &lookup(device, 60, |n| n * 3 % 44)?)?
            }
            Self::Linear { relu, .. } => ops::linear(
                pass,
                &x,
                &p[1],
                &p[2],
                if relu { Activation::Relu } else { gelu },
            )?,
            Self::LayerNorm { .. } => {
                let y = ops::layer_norm(pass, &x, &norm_weights(&p[1..]))?;
                let y = ops::residual_layer_norm(pass, &y, DROPOUT, &x, &norm_weights(&p[1..]))?;
                ops::dropout(pass, y, DROPOUT)?
            }
            Self::Attention { lengths, heads, .. } => {
                ops::attention(pass, &x, &sequences(lengths)?, heads, DROPOUT)?
            }
            Self::BiLstm { lengths, .. } => {
                ops::bilstm(pass, &x, &sequences(lengths)?, &lstm_weights(&p[1..]))?
            }
            Self::Pool { pooling, .. } => ops::pool(pass, &x, &sequences(RAGGED)?, pooling)?,
            Self::CrossEntropy { rows, classes } => {
                let answers: Vec<_> = (0..rows)
                    .map(|row| (row * 25_131 % classes) as u32)
                    .collect();
                return ops::cross_entropy(pass, &x, &device.upload(&answers)?);
            }
            // It has no kink and no maximum, where rounding could send two devices different ways.
            Self::Network { heads, .. } => {
                let sequences = sequences(RAGGED)?;
                let qkv = ops::linear(pass, &x, &p[1], &p[2], Activation::Identity)?;
                let y = ops::attention(pass, &qkv, &sequences, heads, DROPOUT)?;
                let y = ops::linear(pass, &y, &p[3], &p[4], gelu)?;
                let y = ops::residual_layer_norm(pass, &y, DROPOUT, &x, &norm_weights(&p[5..]))?;
                let y = ops::bilstm(pass, &y, &sequences, &lstm_weights(&p[7..]))?;
                ops::pool(pass, &y, &sequences, Pooling::Mean)?
            }
        };
        probe(pass, &y)
    }
}

/// A loss whose slope differs for each element of `y`.
fn probe(pass: &mut Pass, y: &Tensor) -> Result<Loss> {
    let targets: Vec<_> = random(99, y.values().len(), 0.5)
        .iter()
        .map(|t| t + 0.5)
        .collect();
    let targets = pass.device().upload(&targets)?;
    ops::binary_cross_entropy(pass, y, &targets)
}
