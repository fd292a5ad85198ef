//! `y = activation(x * weight' + bias)`, with `weight` stored as outputs by inputs.
//!
//! With `g = dy * slope`: `dx = g * weight`, `d_weight = g' * x`, and `d_bias` sums the rows of `g`.

mod cpu;
mod cuda;

use super::dropout::Mask;
use crate::tensor::{Buffer, Parameter, Pass, Tensor, dispatch};
use anyhow::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    Identity,
    Relu,
    /// The exact form, followed by dropout at this rate.
    Gelu {
        dropout: f32,
    },
}

struct Linear {
    x: Tensor,
    weight: Parameter,
    bias: Parameter,
    activation: Activation,
    /// Indexed by the element of the output.
    mask: Mask,
    /// The slope of the activation and its dropout at each output, if a backward pass needs it.
    slopes: Option<Buffer>,
}

pub fn linear(
    pass: &mut Pass,
    x: &Tensor,
    weight: &Parameter,
    bias: &Parameter,
    activation: Activation,
) -> Result<Tensor> {
    assert_eq!(x.columns(), weight.columns());
    assert_eq!(bias.values().len(), weight.rows());
    let y = pass.device().scratch(x.rows() * weight.rows())?;
    let op = Linear {
        x: x.clone(),
        weight: weight.clone(),
        bias: bias.clone(),
        activation,
        mask: match activation {
            Activation::Gelu { dropout } => Mask::draw(pass, dropout),
            _ => Mask::KEEP_ALL,
        },
        slopes: match activation {
            Activation::Identity => None,
            _ => pass.saved(y.len())?,
        },
    };
    dispatch!(y.device(), forward(&op, &y))?;
    Ok(
        pass.record(y, (x.rows(), weight.rows()), move |dy, gradients| {
            let dx = gradients.buffer_for(&op.x)?;
            dispatch!(dy.device(), backward(&op, &dy, dx.as_ref()))?;
            dx.map_or(Ok(()), |dx| gradients.add(&op.x.node(), dx))
        }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::testing::*;

    #[test]
    fn gradient() {
        for (rows, inputs, outputs) in [(1, 1, 1), (7, 19, 35), (70, 3, 5)] {
            for activation in [Activation::Identity, Activation::Gelu { dropout: 0.2 }] {
                let shapes = [(rows, inputs), (outputs, inputs), (1, outputs)];
                check(&shapes, |pass, p| {
                    let x = as_input(pass, &p[0])?;
                    let y = linear(pass, &x, &p[1], &p[2], activation)?;
                    probe(pass, &y)
                });
            }
        }
    }

    #[test]
    fn gradient_of_relu_on_a_constant_input() {
        // The bias keeps every sum away from the kink, where differences mislead.
        let point = [
            ((5, 3), random(0, 15)),
            ((1, 5), vec![4.0, -4.0, 4.0, 4.0, -4.0]),
        ];
        check_at(&point, |pass, p| {
            let x = Tensor::constant(pass.device().upload(&random(1, 21))?, (7, 3));
            let y = linear(pass, &x, &p[0], &p[1], Activation::Relu)?;
            probe(pass, &y)
        });
    }
}
