//! `-log(softmax(logits)[class])`, averaged over rows.
//!
//! Its slope, `(softmax(logits) - one_hot(class)) / rows`, comes from the same kernel.

mod cpu;
mod cuda;

use crate::tensor::{Buffer, Loss, Pass, Tensor, dispatch};
use anyhow::Result;

/// `classes` holds a `u32` for each row, less than the number of columns.
pub fn cross_entropy(pass: &mut Pass, logits: &Tensor, classes: &Buffer) -> Result<Loss> {
    assert_eq!(logits.rows(), classes.len());
    let device = pass.device();
    let (loss, slopes) = (device.scratch(1)?, device.scratch(logits.values().len())?);
    dispatch!(device, forward(logits, classes, &loss, &slopes))?;
    let input = logits.node();
    Ok(pass.record_loss(loss, move |gradients| gradients.add(&input, slopes)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::testing::*;

    #[test]
    fn gradient() {
        for (rows, columns) in [(1, 2), (35, 7), (3, 301)] {
            check(&[(rows, columns)], |pass, p| {
                let classes: Vec<_> = (0..rows).map(|row| (row * 150 % columns) as u32).collect();
                let classes = pass.device().upload(&classes)?;
                let logits = as_input(pass, &p[0])?;
                cross_entropy(pass, &logits, &classes)
            });
        }
    }
}
