//! Chooses between the CPU and the GPU. The GPU is trusted only once it has agreed with the CPU.

pub mod self_check;

use crate::tensor::cpu::Cpu;
use crate::tensor::cuda::{Cuda, Gpu, Gpus};
use crate::tensor::{Backend, Device, Precision};
use anyhow::{Context, Result};

/// What `--device` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Request {
    /// The GPU if it passes a quick self-check, else the CPU
    #[default]
    Auto,
    /// The CPU
    Cpu,
    /// The GPU, or an error that says what is missing
    Cuda,
}

/// What to compute on. Threads share it, and each makes a [`Device`] of its own from it.
#[derive(Clone, Copy, Debug)]
pub enum Hardware {
    Cpu,
    Cuda(&'static Gpu),
}

/// The answer to a [`Request`]. As text, it says what was taken and why.
#[derive(Debug)]
pub struct Choice {
    pub hardware: Hardware,
    /// Why `auto` did not take the GPU, if there is a driver for one.
    pub passed_over: Option<String>,
}

pub fn choose(request: Request) -> Result<Choice> {
    let checked_gpu = || {
        let hardware = Hardware::Cuda(Gpu::get()?);
        self_check::quick(hardware).with_context(|| format!("{hardware} failed its self-check"))?;
        anyhow::Ok(hardware)
    };
    let (hardware, passed_over) = match request {
        Request::Cpu => (Hardware::Cpu, None),
        Request::Cuda => (checked_gpu()?, None),
        // Most such machines have no GPU either, so there is nothing to advise.
        Request::Auto if !Gpus::has_driver() => (Hardware::Cpu, None),
        Request::Auto => match checked_gpu() {
            Ok(hardware) => (hardware, None),
            Err(reason) => (Hardware::Cpu, Some(format!("{reason:#}"))),
        },
    };
    Ok(Choice {
        hardware,
        passed_over,
    })
}

impl Hardware {
    /// A device for the calling thread. On a GPU it has its own stream, so threads run side by side.
    pub fn device(self, precision: Precision) -> Result<Device> {
        self.backend(precision).map(Device::new)
    }

    fn backend(self, precision: Precision) -> Result<Backend> {
        Ok(match self {
            Self::Cpu => Backend::Cpu(Cpu::default().with_precision(precision)?),
            Self::Cuda(gpu) => Backend::Cuda(Cuda::new(gpu, precision)?),
        })
    }

    /// The precisions that [`Self::device`] accepts.
    pub fn precisions(self) -> Vec<Precision> {
        let offered = |precision: &Precision| match self {
            Self::Cpu => Cpu::default().with_precision(*precision).is_ok(),
            Self::Cuda(gpu) => gpu.precisions().contains(precision),
        };
        Precision::ALL.into_iter().filter(offered).collect()
    }
}

/// `cpu`, or `cuda: ` and the GPU's name. Results that differ in this may differ in their last bits.
impl std::fmt::Display for Hardware {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cpu => write!(f, "cpu"),
            Self::Cuda(gpu) => write!(f, "cuda: {}", gpu.name),
        }
    }
}

impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "using {}", self.hardware)?;
        self.passed_over
            .iter()
            .try_for_each(|reason| write!(f, ", because {reason}"))
    }
}
