//! `catchwise doctor`: what this machine offers, and whether its GPU agrees with its CPU.

use anyhow::{Result, ensure};

use super::print;
use crate::hardware::{Hardware, Request, self_check};
use crate::tensor::cpu::Cpu;
use crate::tensor::cuda::Gpu;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits with 2 if the GPU fails a check, or if --device cuda finds none.\n\nExample:\n  catchwise doctor"
)]
pub struct Args {
    /// What to look at
    #[arg(long, value_enum, default_value_t)]
    device: Request,
}

pub fn run(args: &Args) -> Result<()> {
    let (cores, vectors) = (
        std::thread::available_parallelism()?,
        Cpu::default().instruction_set(),
    );
    print(&format!(
        "cpu: {cores} threads, {vectors}; {}",
        precisions(Hardware::Cpu)
    ))?;
    if args.device == Request::Cpu {
        return Ok(());
    }
    let gpu = match Gpu::get() {
        Err(missing) if args.device == Request::Auto => {
            return print(&format!("cuda: unavailable: {missing:#}"));
        }
        gpu => gpu?,
    };
    let hardware = Hardware::Cuda(gpu);
    let version = |(major, minor)| format!("{major}.{minor}");
    print(&format!(
        "{hardware}, sm_{}, {} MiB free, driver for CUDA {}, NVRTC {}; {}",
        gpu.architecture,
        gpu.free_bytes >> 20,
        version(gpu.driver_version),
        version(gpu.nvrtc_version),
        precisions(hardware)
    ))?;

    print("self-check against the CPU, with the worst relative error:")?;
    let mut failures = 0;
    for check in self_check::whole(hardware)? {
        failures += usize::from(check.outcome.is_err());
        print(&match check.outcome {
            Ok(error) => format!("  ok  {error:>7.1e}  {}", check.name),
            Err(reason) => format!("  FAILED       {}: {reason:#}", check.name),
        })?;
    }
    ensure!(
        failures == 0,
        "{hardware} failed {failures} checks; train with --device cpu"
    );
    print("all checks passed")
}

fn precisions(hardware: Hardware) -> String {
    let names: Vec<_> = hardware
        .precisions()
        .into_iter()
        .map(|precision| precision.name())
        .collect();
    names.join(", ")
}
