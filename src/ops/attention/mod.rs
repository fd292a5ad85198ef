//! For each sequence and head: `y = dropout(p) * v`, where `p = softmax(q * k' / sqrt(size))`.
//!
//! With `dp = dropout(dy * v')` and `ds = p * (dp - rowsum(dy * y)) / sqrt(size)`:
//! `dq = ds * k`, `dk = ds' * q` and `dv = dropout(p)' * dy`. The backward pass computes `p`
//! again from each row's log-sum, so memory grows with the tokens and not with their square.

mod cpu;
mod cuda;

use super::dropout::Mask;
use crate::tensor::{Buffer, Pass, Sequences, Tensor, dispatch};
use anyhow::Result;

struct Attention {
    /// For each token: every head's query, then every head's key, then every head's value.
    qkv: Buffer,
    sequences: Sequences,
    heads: usize,
    head_size: usize,
    /// Indexed by `(query token * heads + head) * longest + key position`.
    mask: Mask,
    /// The log of each softmax's denominator, tokens by heads.
    log_sums: Buffer,
    y: Buffer,
}

impl Attention {
    fn width(&self) -> usize {
        self.heads * self.head_size
    }

    fn scale(&self) -> f32 {
        1.0 / (self.head_size as f32).sqrt()
    }
}

pub fn attention(
    pass: &mut Pass,
    qkv: &Tensor,
    sequences: &Sequences,
    heads: usize,
    dropout: f32,
) -> Result<Tensor> {
    let (tokens, width) = (qkv.rows(), qkv.columns() / 3);
    assert_eq!(tokens, sequences.tokens());
    assert!(qkv.columns().is_multiple_of(3 * heads));
    let op = Attention {
        qkv: qkv.values().clone(),
        sequences: sequences.clone(),
        heads,
        head_size: width / heads,
        mask: Mask::draw(pass, dropout),
        log_sums: pass.device().scratch(tokens * heads)?,
        y: pass.device().scratch(tokens * width)?,
    };
    dispatch!(pass.device(), forward(&op))?;
    let input = qkv.node();
    Ok(
        pass.record(op.y.clone(), (tokens, width), move |dy, gradients| {
            let d_qkv = dy.device().scratch(op.qkv.len())?;
            dispatch!(dy.device(), backward(&op, &dy, &d_qkv))?;
            gradients.add(&input, d_qkv)
        }),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::testing::*;

    #[test]
    fn gradient() {
        let cases: [(&[usize], _, _, _); 3] = [
            (&[1], 1, 1, 0.0),
            (&LENGTHS, 3, 7, 0.2),
            (&[101, 2], 1, 50, 0.1),
        ];
        for (lengths, heads, head_size, dropout) in cases {
            let shape = (lengths.iter().sum(), 3 * heads * head_size);
            check(&[shape], |pass, p| {
                let sequences = Sequences::new(pass.device(), lengths.iter().copied())?;
                let qkv = as_input(pass, &p[0])?;
                let y = attention(pass, &qkv, &sequences, heads, dropout)?;
                probe(pass, &y)
            });
        }
    }
}
