//! `y = x * keep / (1 - rate)`, and the same for the gradient.
//!
//! Whether an element is kept is a hash of its index and a key, so no mask is stored, other ops
//! can fuse it in, and every device draws the same one.

mod cpu;
mod cuda;

use crate::tensor::{Pass, Tensor, dispatch};
use anyhow::Result;

#[derive(Clone, Copy)]
pub struct Mask {
    pub key: u32,
    /// Hashes below this are dropped.
    pub threshold: u32,
    pub scale: f32,
}

impl Mask {
    pub const KEEP_ALL: Self = Self {
        key: 0,
        threshold: 0,
        scale: 1.0,
    };

    pub fn draw(pass: &mut Pass, rate: f32) -> Self {
        assert!((0.0..1.0).contains(&rate));
        pass.noise_key().map_or(Self::KEEP_ALL, |key| Self {
            key,
            threshold: (f64::from(rate) * 2f64.powi(32)) as u32,
            scale: 1.0 / (1.0 - rate),
        })
    }

    /// What the element at `index` is multiplied by.
    #[inline(always)]
    pub fn factor(self, index: u32) -> f32 {
        let hash = index.wrapping_mul(0x9E37_79B1).wrapping_add(self.key);
        let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
        let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
        if hash < self.threshold {
            0.0
        } else {
            self.scale
        }
    }
}

pub fn dropout(pass: &mut Pass, x: Tensor, rate: f32) -> Result<Tensor> {
    let mask = Mask::draw(pass, rate);
    if mask.threshold == 0 {
        return Ok(x);
    }
    let y = pass.device().scratch(x.values().len())?;
    dispatch!(y.device(), apply(mask, x.values(), &y))?;
    let input = x.node();
    Ok(
        pass.record(y, (x.rows(), x.columns()), move |dy, gradients| {
            let dx = dy.device().scratch(dy.len())?;
            dispatch!(dy.device(), apply(mask, &dy, &dx))?;
            gradients.add(&input, dx)
        }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::testing::*;

    #[test]
    fn gradient() {
        check(&[(7, 19)], |pass, p| {
            let x = as_input(pass, &p[0])?;
            let y = dropout(pass, x, 0.3)?;
            probe(pass, &y)
        });
    }

    #[test]
    fn drops_its_rate_independently_and_only_in_training() {
        const LEN: usize = 40_000;
        for device in devices() {
            let ones = Tensor::constant(device.upload(&vec![1f32; LEN]).unwrap(), (200, 200));
            let draw = |pass: &mut Pass| {
                let y = dropout(pass, ones.clone(), 0.25).unwrap();
                y.values().read().unwrap()
            };
            let mean_product = |a: &[f32], b: &[f32]| {
                a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() / LEN as f32
            };
            let mut pass = Pass::training(&device, 1);
            let (first, second) = (draw(&mut pass), draw(&mut pass));
            let dropped = first.iter().filter(|&&y| y == 0.0).count();
            assert!(dropped.abs_diff(LEN / 4) < 300, "{dropped}");
            for other in [&second, &first[1..], &first[200..]] {
                assert!((mean_product(&first, other) - 1.0).abs() < 0.03);
            }
            assert_eq!(draw(&mut Pass::inference(&device)), vec![1.0; LEN]);
        }
    }
}
