//! The GPU's memory, and copies to and from it.

use super::Cuda;
use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::{CudaEvent, CudaStream, DriverError, PinnedHostSlice, result as driver, sys};
use std::sync::Arc;

/// Kernels index with an `int`, and step a little past the end before they stop.
const MOST_WORDS: usize = 1 << 30;

/// 32-bit words that one stream works on.
pub struct Memory {
    address: sys::CUdeviceptr,
    capacity: usize,
    stream: Arc<CudaStream>,
}

impl Memory {
    pub(super) fn new(stream: &Arc<CudaStream>, capacity: usize) -> Result<Self> {
        ensure!(
            capacity <= MOST_WORDS,
            "a tensor on the GPU may take 4 GiB at most; use a smaller batch"
        );
        // SAFETY: the context is current, and the host never dereferences the address.
        match unsafe { driver::malloc_sync(4 * capacity.max(1)) } {
            Ok(address) => Ok(Self {
                address,
                capacity,
                stream: stream.clone(),
            }),
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                let (free, total) = stream.context().mem_get_info()?;
                bail!(
                    "too little GPU memory: {} MiB more are needed, and {} of {} MiB are free; \
                     use a smaller batch or fewer threads, or end other jobs on the GPU",
                    (4 * capacity).div_ceil(1 << 20),
                    free >> 20,
                    total >> 20
                )
            }
            Err(error) => Err(error).context("the GPU failed"),
        }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // Errors here repeat one that ends the context, and that has been or will be reported.
        _ = self.stream.synchronize();
        // SAFETY: the only stream that used the memory has finished.
        _ = unsafe { driver::free_sync(self.address) };
    }
}

/// A ring of pinned host memory that uploads pass through. From ordinary memory, the driver may
/// wait for the stream to empty before it copies.
pub(super) struct Staging {
    /// Owns what `words` points to.
    _pinned: PinnedHostSlice<f32>,
    words: *mut f32,
    /// For each segment, the end of the last copy from it.
    copied: Vec<CudaEvent>,
    segment: usize,
    used: usize,
    stream: Arc<CudaStream>,
}

impl Staging {
    const SEGMENTS: usize = 4;
    /// Many steps' batches, so that the host waits only when it is far ahead of the GPU.
    const SEGMENT_WORDS: usize = 1 << 18;

    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        let context = stream.context();
        // SAFETY: no word is read before it has been written.
        let mut pinned = unsafe { context.alloc_pinned(Self::SEGMENTS * Self::SEGMENT_WORDS) }?;
        Ok(Self {
            words: pinned.as_mut_ptr()?,
            _pinned: pinned,
            copied: (0..Self::SEGMENTS)
                .map(|_| context.new_event(None))
                .collect::<Result<_, _>>()?,
            segment: 0,
            used: 0,
            stream: stream.clone(),
        })
    }

    fn upload(&mut self, values: &[f32], address: u64) -> Result<()> {
        if self.used + values.len() > Self::SEGMENT_WORDS {
            self.copied[self.segment].record(&self.stream)?;
            (self.segment, self.used) = ((self.segment + 1) % Self::SEGMENTS, 0);
            self.copied[self.segment].synchronize()?;
        }
        // SAFETY: the values fit in the segment, and every earlier copy from there has ended.
        unsafe {
            let room = self
                .words
                .add(self.segment * Self::SEGMENT_WORDS + self.used);
            room.copy_from_nonoverlapping(values.as_ptr(), values.len());
            let staged = std::slice::from_raw_parts(room, values.len());
            driver::memcpy_htod_async(address, staged, self.stream.cu_stream())?;
        }
        self.used += values.len();
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        _ = self.stream.synchronize();
    }
}

impl Cuda {
    pub(in crate::tensor) fn allocate(&self, capacity: usize) -> Result<Memory> {
        Memory::new(&self.stream, capacity)
    }

    pub(in crate::tensor) fn write(&self, memory: &Memory, values: &[f32]) -> Result<()> {
        assert!(values.len() <= memory.capacity);
        let addresses = (memory.address..).step_by(4 * Staging::SEGMENT_WORDS);
        for (chunk, address) in values.chunks(Staging::SEGMENT_WORDS).zip(addresses) {
            self.staging
                .borrow_mut()
                .upload(chunk, address)
                .context("the GPU failed")?;
        }
        Ok(())
    }

    pub(in crate::tensor) fn read(&self, memory: &Memory, len: usize) -> Result<Vec<f32>> {
        let mut values = vec![0.0; len];
        // SAFETY: `values` outlives the copy, which has ended once the stream has.
        unsafe { driver::memcpy_dtoh_async(&mut values, memory.address, self.stream.cu_stream()) }
            .and_then(|()| self.stream.synchronize())
            .context("the GPU failed")?;
        Ok(values)
    }

    pub(in crate::tensor) fn clear(&self, memory: &Memory, len: usize) -> Result<()> {
        assert!(len <= memory.capacity);
        // SAFETY: the words lie within the memory.
        unsafe { driver::memset_d8_async(memory.address, 0, 4 * len, self.stream.cu_stream()) }
            .context("the GPU failed")
    }
}
