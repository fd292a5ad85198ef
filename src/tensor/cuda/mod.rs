//! The CUDA backend. The driver, NVRTC and cuBLAS are loaded at run time, so nothing here is
//! needed to build, or to run on a CPU.

mod gpu;
mod launch;
mod memory;
mod module;
mod product;

pub use gpu::Gpu;
pub use launch::{Argument, Grid, Value};
pub(super) use memory::Memory;
pub use module::Module;
pub use product::{Matrix, Start};

use super::{Buffer, Precision};
use anyhow::{Result, ensure};
use cudarc::driver::CudaStream;
use memory::Staging;
use product::Blas;
use std::cell::RefCell;
use std::sync::Arc;

static KERNELS: Module = Module::new("tensor", include_str!("kernel.cu"));

/// One thread's queue of work on the GPU. All of it runs in order, so a buffer may go back to
/// the arena as soon as its last kernel has been launched.
pub struct Cuda {
    gpu: &'static Gpu,
    stream: Arc<CudaStream>,
    blas: Blas,
    staging: RefCell<Staging>,
}

impl Cuda {
    pub fn new(gpu: &'static Gpu, precision: Precision) -> Result<Self> {
        ensure!(
            gpu.precisions().contains(&precision),
            "{} needs a GPU of compute capability 8.0 or more; set precision to \"f32\"",
            precision.name()
        );
        // This also makes the context current on the calling thread, which `Self` never leaves.
        let stream = gpu.context.new_stream()?;
        Ok(Self {
            gpu,
            blas: Blas::new(&stream, precision)?,
            staging: RefCell::new(Staging::new(&stream)?),
            stream,
        })
    }

    pub fn gpu(&self) -> &Gpu {
        self.gpu
    }

    pub(super) fn add(&self, sum: &Buffer, term: &Buffer) -> Result<()> {
        let len = sum.len();
        self.launch(&KERNELS, "add", Grid::elements(len), &[sum, term, &len])
    }

    /// Adds each column's sum to `sums`, after multiplying `values` in place by `factors`.
    pub fn add_column_sums(
        &self,
        values: &Buffer,
        factors: Option<&Buffer>,
        sums: &Buffer,
    ) -> Result<()> {
        let (rows, columns) = (values.len() / sums.len(), sums.len());
        let grid = Grid::strips(columns);
        self.launch(
            &KERNELS,
            "add_column_sums",
            grid,
            &[values, &factors, sums, &rows, &columns],
        )
    }
}
