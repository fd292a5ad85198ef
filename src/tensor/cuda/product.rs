//! Row-major matrix products, through cuBLAS.

use super::{Cuda, Memory};
use crate::tensor::{Buffer, Precision};
use anyhow::{Context, Result};
use cudarc::cublas::result as cublas;
use cudarc::cublas::sys::{self, cublasComputeType_t as Compute, cublasOperation_t as Operation};
use cudarc::driver::CudaStream;
use std::ops::Range;
use std::sync::Arc;

/// 32 MiB, which cuBLAS advises for Hopper.
const WORKSPACE_WORDS: usize = 8 << 20;

pub(super) struct Blas {
    handle: sys::cublasHandle_t,
    /// With a workspace of its own, a stream's products neither allocate nor vary from run to run.
    _workspace: Memory,
    compute: Compute,
}

impl Blas {
    pub fn new(stream: &Arc<CudaStream>, precision: Precision) -> Result<Self> {
        let workspace = Memory::new(stream, WORKSPACE_WORDS)?;
        let compute = match precision {
            Precision::F32 => Compute::CUBLAS_COMPUTE_32F,
            Precision::Tf32 => Compute::CUBLAS_COMPUTE_32F_FAST_TF32,
            Precision::Bf16 => Compute::CUBLAS_COMPUTE_32F_FAST_16BF,
        };
        let address = workspace.address();
        let blas = Self {
            handle: cublas::create_handle().context("cuBLAS cannot start")?,
            _workspace: workspace,
            compute,
        };
        // SAFETY: the workspace has this size, keeps the stream alive, and is dropped after the
        // handle. It is set last, since setting the stream forgets it.
        unsafe {
            cublas::set_stream(blas.handle, stream.cu_stream().cast())?;
            sys::cublasSetWorkspace_v2(blas.handle, address as _, 4 * WORKSPACE_WORDS).result()?;
        }
        Ok(blas)
    }
}

/// cudarc's own handle panics here if the GPU has failed, which would hide that error.
impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        _ = unsafe { cublas::destroy_handle(self.handle) };
    }
}

/// A rectangle of a buffer. `rows`, `columns` and `stride` are as stored, before any transposing.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    buffer: &'a Buffer,
    first: usize,
    rows: usize,
    columns: usize,
    stride: usize,
    transposed: bool,
}

impl<'a> Matrix<'a> {
    pub fn new(buffer: &'a Buffer, columns: usize) -> Self {
        Self {
            buffer,
            first: 0,
            rows: buffer.len() / columns,
            columns,
            stride: columns,
            transposed: false,
        }
    }

    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(!self.transposed && range.end <= self.rows);
        Self {
            first: self.first + range.start * self.stride,
            rows: range.len(),
            ..self
        }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(!self.transposed && range.end <= self.columns);
        Self {
            first: self.first + range.start,
            columns: range.len(),
            ..self
        }
    }

    pub fn t(self) -> Self {
        Self {
            transposed: !self.transposed,
            ..self
        }
    }

    fn shape(self) -> (usize, usize) {
        match self.transposed {
            false => (self.rows, self.columns),
            true => (self.columns, self.rows),
        }
    }

    fn address(self) -> u64 {
        self.buffer.address() + 4 * self.first as u64
    }

    fn operation(self) -> Operation {
        match self.transposed {
            false => Operation::CUBLAS_OP_N,
            true => Operation::CUBLAS_OP_T,
        }
    }
}

/// What a product is added to.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Zero,
    Output,
}

impl Cuda {
    /// `output = start + a * b`, at the device's precision.
    pub fn product(&self, a: Matrix, b: Matrix, output: Matrix, start: Start) -> Result<()> {
        self.product_by(self.blas.compute, a, b, output, start)
    }

    /// The same in `f32`, for products too small to repay rounding their factors.
    pub fn product_f32(&self, a: Matrix, b: Matrix, output: Matrix, start: Start) -> Result<()> {
        self.product_by(Compute::CUBLAS_COMPUTE_32F, a, b, output, start)
    }

    fn product_by(
        &self,
        compute: Compute,
        a: Matrix,
        b: Matrix,
        output: Matrix,
        start: Start,
    ) -> Result<()> {
        let ((rows, depth), (b_depth, columns)) = (a.shape(), b.shape());
        assert!(depth == b_depth && output.shape() == (rows, columns) && !output.transposed);
        let (one, kept) = (1_f32, f32::from(start == Start::Output));
        let float = sys::cudaDataType::CUDA_R_32F;
        // cuBLAS reads by columns, so to it each matrix is transposed: `output' = b' * a'`.
        // SAFETY: each matrix lies within its buffer, and both scalars are read before the return.
        let status = unsafe {
            sys::cublasGemmEx(
                self.blas.handle,
                b.operation(),
                a.operation(),
                columns as i32,
                rows as i32,
                depth as i32,
                (&raw const one).cast(),
                b.address() as _,
                float,
                b.stride as i32,
                a.address() as _,
                float,
                a.stride as i32,
                (&raw const kept).cast(),
                output.address() as _,
                float,
                output.stride as i32,
                compute,
                sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        };
        status
            .result()
            .context("the GPU failed at or before a matrix product")
    }
}
