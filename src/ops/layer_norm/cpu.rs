use super::LayerNorm;
use crate::tensor::Buffer;
use crate::tensor::cpu::{Cpu, math};

pub fn forward(cpu: &Cpu, op: &LayerNorm, x: &Buffer, residual: Option<&Buffer>, y: &Buffer) {
    let (width, mask, weights) = (op.width, op.mask, &op.weights);
    let (gain, bias) = (weights.gain.values().host(), weights.bias.values().host());
    let (x, residual, mut y) = (x.host(), residual.map(Buffer::host), y.host_mut());
    let mut normalized = op.normalized.host_mut();
    let mut inverse_deviations = op.inverse_deviations.host_mut();
    cpu.vectorized(
        #[inline(always)]
        || {
            let (gain, bias) = (&gain[..width], &bias[..width]);
            for (row, inverse_deviation) in inverse_deviations.iter_mut().enumerate() {
                let first = row * width;
                let (x, y) = (&x[first..][..width], &mut y[first..][..width]);
                let z = &mut normalized[first..][..width];
                if let Some(residual) = &residual {
                    let residual = &residual[first..][..width];
                    for i in 0..width {
                        z[i] = x[i].mul_add(mask.factor((first + i) as u32), residual[i]);
                    }
                } else {
                    z.copy_from_slice(x);
                }
                let mean = math::sum(z) / width as f32;
                for z in z.iter_mut() {
                    *z -= mean;
                }
                let scale = 1.0 / (math::dot(z, z) / width as f32 + weights.epsilon).sqrt();
                *inverse_deviation = scale;
                for i in 0..width {
                    z[i] *= scale;
                    y[i] = z[i].mul_add(gain[i], bias[i]);
                }
            }
        },
    );
}

pub fn backward(cpu: &Cpu, op: &LayerNorm, dy: &Buffer, dx: Option<&Buffer>) {
    let (width, mask, weights) = (op.width, op.mask, &op.weights);
    let (mut dy, mut dx) = (dy.host_mut(), dx.map(Buffer::host_mut));
    let (normalized, gain) = (op.normalized.host(), weights.gain.values().host());
    let mut d_gain = weights.gain.gradient().host_mut();
    let mut d_bias = weights.bias.gradient().host_mut();
    cpu.vectorized(
        #[inline(always)]
        || {
            let gain = &gain[..width];
            let (d_gain, d_bias) = (&mut d_gain[..width], &mut d_bias[..width]);
            for (row, &scale) in op.inverse_deviations.host().iter().enumerate() {
                let first = row * width;
                let (g, n) = (&mut dy[first..][..width], &normalized[first..][..width]);
                for i in 0..width {
                    d_gain[i] = g[i].mul_add(n[i], d_gain[i]);
                    d_bias[i] += g[i];
                    g[i] *= gain[i];
                }
                let mean = math::sum(g) / width as f32;
                let alignment = math::dot(g, n) / width as f32;
                for i in 0..width {
                    g[i] = n[i].mul_add(-alignment, g[i] - mean) * scale;
                }
                if let Some(dx) = &mut dx {
                    let dx = &mut dx[first..][..width];
                    for i in 0..width {
                        dx[i] = g[i] * mask.factor((first + i) as u32);
                    }
                }
            }
        },
    );
}
