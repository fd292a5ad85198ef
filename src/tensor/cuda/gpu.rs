//! Finds the GPU and its libraries, or says what is missing.

use super::module;
use crate::tensor::Precision;
use anyhow::{Context, Result, anyhow, bail, ensure};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, DriverError};
use std::sync::{Arc, OnceLock};

const OLDEST_CUDA: i32 = 12;
const OLDEST_IN_CUDA_13: i32 = 75;
const LEAST_FREE_BYTES: usize = 1 << 30;

/// The first GPU that `CUDA_VISIBLE_DEVICES` shows, shared by every thread.
#[derive(Debug)]
pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
    pub name: String,
    /// The compute capability: 90 for 9.0.
    pub architecture: i32,
    /// The latest CUDA that the driver can run, as major and minor.
    pub driver_version: (i32, i32),
    pub nvrtc_version: (i32, i32),
    /// When the GPU was opened.
    pub free_bytes: usize,
    /// The most shared memory that a block may have.
    pub shared_words: usize,
    /// Whether blocks can run as a cluster and wait for each other.
    pub has_clusters: bool,
}

impl Gpu {
    pub fn get() -> Result<&'static Self> {
        static GPU: OnceLock<Result<Gpu>> = OnceLock::new();
        let gpu = GPU.get_or_init(Self::open);
        gpu.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn precisions(&self) -> &'static [Precision] {
        match self.architecture {
            80.. => &Precision::ALL,
            _ => &[Precision::F32],
        }
    }

    pub fn has_driver() -> bool {
        // SAFETY: this only loads NVIDIA's library, whose initialisers have no preconditions.
        unsafe { sys::is_culib_present() }
    }

    fn open() -> Result<Self> {
        // cudarc panics at the first call into a library that is missing.
        ensure!(
            Self::has_driver(),
            "no NVIDIA driver (libcuda) was found; install one from https://www.nvidia.com/drivers"
        );
        let driver_version = driver_version()?;
        ensure!(
            driver_version.0 >= OLDEST_CUDA,
            "the NVIDIA driver runs only CUDA {}; update it to one for CUDA {OLDEST_CUDA} or later",
            driver_version.0
        );
        let context = CudaContext::new(0).map_err(|error| {
            let reason = explain(error);
            anyhow!("the NVIDIA driver offers no GPU ({reason}); see `nvidia-smi` and CUDA_VISIBLE_DEVICES")
        })?;
        // SAFETY: as in `has_driver`.
        let (nvrtc, cublas) = unsafe {
            (
                cudarc::nvrtc::sys::is_culib_present(),
                cudarc::cublas::sys::is_culib_present(),
            )
        };
        let (major, minor) = context.compute_capability()?;
        let architecture = 10 * major + minor;
        let remedy = |wheel: &str| {
            let wheel = match driver_version.0 == 12 || architecture < OLDEST_IN_CUDA_13 {
                true => format!("{wheel}-cu12"),
                false => format!("'{wheel}==13.0.*'"),
            };
            format!(
                "install the CUDA toolkit or `pip install {wheel}`, and add its lib folder to LD_LIBRARY_PATH"
            )
        };
        ensure!(
            nvrtc,
            "NVRTC (libnvrtc) was not found; {}",
            remedy("nvidia-cuda-nvrtc")
        );
        ensure!(
            cublas,
            "cuBLAS (libcublas) was not found; {}",
            remedy("nvidia-cublas")
        );
        let nvrtc_version = module::nvrtc_version()?;
        if nvrtc_version.0 > driver_version.0 {
            bail!(
                "NVRTC {} is newer than the driver, which runs CUDA {}; update the driver, or {}",
                nvrtc_version.0,
                driver_version.0,
                remedy("nvidia-cuda-nvrtc")
            );
        }
        // The loader takes releases as old as CUDA 9, and panics at a function that they lack.
        ensure!(
            nvrtc_version.0 >= OLDEST_CUDA
                && module::nvrtc_architectures()?.contains(&architecture),
            "NVRTC {}.{} cannot compile the kernels for this GPU (sm_{architecture}); {}",
            nvrtc_version.0,
            nvrtc_version.1,
            remedy("nvidia-cuda-nvrtc")
        );
        // SAFETY: the library is present, and the symbol is not called.
        let workspaces =
            unsafe { cudarc::cublas::sys::culib().get::<fn()>(b"cublasSetWorkspace_v2") };
        ensure!(
            workspaces.is_ok(),
            "cuBLAS is too old; {}",
            remedy("nvidia-cublas")
        );

        let (name, (free_bytes, _)) = (context.name()?, context.mem_get_info()?);
        ensure!(
            free_bytes >= LEAST_FREE_BYTES,
            "too little GPU memory: {name} has {} MiB free and {} MiB are needed; \
             end other jobs on it, or choose another with CUDA_VISIBLE_DEVICES",
            free_bytes >> 20,
            LEAST_FREE_BYTES >> 20
        );
        // SAFETY: tracking orders the use of one buffer by several streams, and ours have one each.
        unsafe { context.disable_event_tracking() };
        let shared_bytes =
            context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(Self {
            name,
            architecture,
            driver_version,
            nvrtc_version,
            free_bytes,
            shared_words: shared_bytes as usize / 4,
            has_clusters: major >= 9
                && context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0,
            context,
        })
    }
}

fn driver_version() -> Result<(i32, i32)> {
    let mut version = 0;
    // SAFETY: the driver writes one `int`.
    let status = unsafe { sys::cuDriverGetVersion(&mut version) };
    status
        .result()
        .context("the NVIDIA driver does not answer; see `nvidia-smi`")?;
    Ok((version / 1000, version % 1000 / 10))
}

fn explain(error: DriverError) -> String {
    let text = error
        .error_string()
        .map(|text| text.to_string_lossy().into_owned());
    text.unwrap_or_else(|_| format!("{:?}", error.0))
}
