//! `y = gain * n + bias`, where `n` is each row of `z = dropout(x) + residual` with mean zero and
//! variance one.
//!
//! With `g = dy * gain`: `dz = (g - mean(g) - n * mean(g * n)) / deviation`.

mod cpu;
mod cuda;

use super::dropout::Mask;
use crate::tensor::{Buffer, Parameter, Pass, Tensor, dispatch};
use anyhow::Result;

#[derive(Clone)]
pub struct NormWeights {
    pub gain: Parameter,
    pub bias: Parameter,
    /// Added to the variance.
    pub epsilon: f32,
}

struct LayerNorm {
    weights: NormWeights,
    width: usize,
    /// Indexed by the element of `x`.
    mask: Mask,
    normalized: Buffer,
    /// One for each row.
    inverse_deviations: Buffer,
}

pub fn layer_norm(pass: &mut Pass, x: &Tensor, weights: &NormWeights) -> Result<Tensor> {
    normalize(pass, x, Mask::KEEP_ALL, None, weights)
}

pub fn residual_layer_norm(
    pass: &mut Pass,
    x: &Tensor,
    dropout: f32,
    residual: &Tensor,
    weights: &NormWeights,
) -> Result<Tensor> {
    assert_eq!(x.values().len(), residual.values().len());
    let mask = Mask::draw(pass, dropout);
    normalize(pass, x, mask, Some(residual), weights)
}

fn normalize(
    pass: &mut Pass,
    x: &Tensor,
    mask: Mask,
    residual: Option<&Tensor>,
    weights: &NormWeights,
) -> Result<Tensor> {
    let (device, rows, width) = (pass.device(), x.rows(), x.columns());
    assert_eq!(weights.gain.values().len(), width);
    assert_eq!(weights.bias.values().len(), width);
    let y = device.scratch(rows * width)?;
    let op = LayerNorm {
        weights: weights.clone(),
        width,
        mask,
        normalized: device.scratch(rows * width)?,
        inverse_deviations: device.scratch(rows)?,
    };
    let added = residual.map(Tensor::values);
    dispatch!(device, forward(&op, x.values(), added, &y))?;
    let (x, residual) = (x.node(), residual.map(Tensor::node));
    Ok(pass.record(y, (rows, width), move |dy, gradients| {
        // The kernel turns `dy` into `dz` in place. With no residual there is no dropout either,
        // and `dz` is `dx`.
        let Some(residual) = residual else {
            dispatch!(dy.device(), backward(&op, &dy, None))?;
            return gradients.add(&x, dy);
        };
        let dx = dy.device().scratch(dy.len())?;
        dispatch!(dy.device(), backward(&op, &dy, Some(&dx)))?;
        gradients.add(&x, dx)?;
        gradients.add(&residual, dy)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::testing::*;

    #[test]
    fn gradient() {
        for (rows, width) in [(1, 5), (41, 37), (3, 200)] {
            let shapes = [(rows, width), (rows, width), (1, width), (1, width)];
            check(&shapes, |pass, p| {
                let weights = NormWeights {
                    gain: p[2].clone(),
                    bias: p[3].clone(),
                    epsilon: 1e-5,
                };
                let (x, residual) = (as_input(pass, &p[0])?, as_input(pass, &p[1])?);
                let y = residual_layer_norm(pass, &x, 0.2, &residual, &weights)?;
                let y = layer_norm(pass, &y, &weights)?;
                probe(pass, &y)
            });
        }
    }
}
