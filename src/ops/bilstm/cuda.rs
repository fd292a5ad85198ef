use super::BiLstm;
use crate::tensor::Buffer;
use crate::tensor::cuda::{Argument, Cuda, Grid, Matrix, Module, Start};
use anyhow::Result;

static KERNELS: Module = Module::new("bilstm", include_str!("kernel.cu"));

// As in kernel.cu.
const THREADS: usize = 256;
const GROUP: usize = 4;

/// The largest cluster that every GPU with clusters can run.
const MOST_PARTS: usize = 8;
/// Fewer would leave a block waiting for the others longer than it computes.
const UNITS_A_PART: usize = 32;

pub fn forward(cuda: &Cuda, op: &BiLstm) -> Result<()> {
    let (inputs, weights) = (op.x.columns(), &op.weights);
    let (x, input) = (
        Matrix::new(op.x.values(), inputs),
        Matrix::new(weights.input.values(), inputs),
    );
    cuda.product(
        x,
        input.t(),
        Matrix::new(&op.gates, 8 * op.hidden),
        Start::Zero,
    )?;
    unroll(cuda, op, false, &[weights.bias.values()])
}

pub fn backward(cuda: &Cuda, op: &BiLstm, dy: &Buffer, dx: Option<&Buffer>) -> Result<()> {
    let (inputs, hidden, weights) = (op.x.columns(), op.hidden, &op.weights);
    let earlier_y = dy.device().scratch(dy.len())?;
    unroll(cuda, op, true, &[dy, &earlier_y])?;

    cuda.add_column_sums(&op.gates, None, weights.bias.gradient())?;
    let d_gates = Matrix::new(&op.gates, 8 * hidden);
    for direction in 0..2 {
        let half = |len: usize| direction * len..(direction + 1) * len;
        cuda.product(
            d_gates.columns(half(4 * hidden)).t(),
            Matrix::new(&earlier_y, 2 * hidden).columns(half(hidden)),
            Matrix::new(weights.recurrent.gradient(), hidden).rows(half(4 * hidden)),
            Start::Output,
        )?;
    }
    let matrix = |buffer| Matrix::new(buffer, inputs);
    cuda.product(
        d_gates.t(),
        matrix(op.x.values()),
        matrix(weights.input.gradient()),
        Start::Output,
    )?;
    dx.map_or(Ok(()), |dx| {
        cuda.product(
            d_gates,
            matrix(weights.input.values()),
            matrix(dx),
            Start::Zero,
        )
    })
}

/// Runs the loop over time, forward or `back`.
fn unroll(cuda: &Cuda, op: &BiLstm, back: bool, more: &[&dyn Argument]) -> Result<()> {
    let (device, hidden) = (op.y.device(), op.hidden);
    let parts = match cuda.gpu().has_clusters {
        true => hidden
            .div_ceil(UNITS_A_PART)
            .next_power_of_two()
            .min(MOST_PARTS),
        false => 1,
    };
    let units = hidden.div_ceil(parts).next_multiple_of(4);
    let (name, depth, columns) = match back {
        false => ("forward", hidden, 4 * units),
        true => ("backward", 4 * hidden, units),
    };

    let packed = device.scratch(2 * parts * depth * columns)?;
    let (recurrent, len) = (op.weights.recurrent.values(), packed.len());
    cuda.launch(
        &KERNELS,
        "pack",
        Grid::elements(len),
        &[recurrent, &hidden, &parts, &units, &back, &packed, &len],
    )?;

    let mut spans: Vec<_> = op
        .sequences
        .ranges()
        .map(|range| [range.start as u32, range.len() as u32])
        .collect();
    spans.sort_by_key(|&[_, len]| std::cmp::Reverse(len));
    let groups = spans.len().div_ceil(GROUP);
    spans.resize(groups * GROUP, [0, 0]);
    let spans = device.upload(&spans)?;

    // A thread takes four columns, and threads that are left over split the depth.
    let splits = (4 * THREADS / columns).clamp(1, depth);
    let working_words = GROUP * (2 + depth + splits * columns + units);
    let resident = working_words + depth * columns <= cuda.gpu().shared_words;
    let grid = Grid {
        blocks: [parts, 2, groups],
        threads: THREADS,
        shared_words: working_words + if resident { depth * columns } else { 0 },
        clustered: parts > 1,
    };
    let common: &[&dyn Argument] = &[
        &spans, &packed, &hidden, &units, &splits, &resident, &op.gates, &op.cells, &op.y,
    ];
    cuda.launch(&KERNELS, name, grid, &[common, more].concat())
}
