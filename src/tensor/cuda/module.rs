//! A `kernel.cu`, compiled by NVRTC when it is first used, once for all threads.

use super::Gpu;
use anyhow::{Context, Result, anyhow};
use cudarc::driver::CudaFunction;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::nvrtc::{Ptx, result as nvrtc, sys};
use regex::Regex;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::OnceLock;

const PRELUDE: &str = include_str!("prelude.cu");

pub struct Module {
    name: &'static str,
    source: &'static str,
    kernels: OnceLock<Result<HashMap<&'static str, Kernel>>>,
}

pub(super) struct Kernel {
    pub function: CudaFunction,
    /// The type of each parameter, or `*` for any pointer. The driver checks none of them.
    pub parameters: Vec<&'static str>,
}

impl Module {
    pub const fn new(name: &'static str, source: &'static str) -> Self {
        Self {
            name,
            source,
            kernels: OnceLock::new(),
        }
    }

    pub(super) fn kernel(&self, gpu: &Gpu, name: &str) -> Result<&Kernel> {
        match self.kernels.get_or_init(|| self.load(gpu)) {
            Ok(kernels) => Ok(&kernels[name]),
            Err(error) => Err(anyhow!("cannot build the {} kernels: {error:#}", self.name)),
        }
    }

    fn load(&self, gpu: &Gpu) -> Result<HashMap<&'static str, Kernel>> {
        let (cubin, _log) = compile(self.source, gpu.architecture, &[])?;
        let module = gpu.context.load_module(Ptx::from_binary(cubin))?;
        let kernels = signatures(self.source)
            .into_iter()
            .map(|(name, parameters)| {
                let function = module.load_function(name)?;
                // Without this a block gets 48 KiB at most.
                let shared_bytes = 4 * gpu.shared_words as i32;
                function.set_attribute(
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    shared_bytes,
                )?;
                Ok((
                    name,
                    Kernel {
                        function,
                        parameters,
                    },
                ))
            });
        kernels.collect()
    }
}

fn signatures(source: &str) -> Vec<(&str, Vec<&str>)> {
    let kernel =
        Regex::new(r"__global__ void\s+(?:__launch_bounds__\([^)]*\)\s+)?(\w+)\(([^)]*)\)");
    let kernel = kernel.expect("the pattern is valid");
    let found = kernel.captures_iter(source).map(|captures| {
        let (_, [name, parameters]) = captures.extract();
        let types = parameters
            .split(',')
            .map(|parameter| match parameter.contains('*') {
                true => "*",
                false => parameter.split_whitespace().next().unwrap_or_default(),
            });
        (name, types.collect())
    });
    found.collect()
}

pub(super) fn nvrtc_version() -> Result<(i32, i32)> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: NVRTC writes one `int` to each.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result()?;
    Ok((major, minor))
}

pub(super) fn nvrtc_architectures() -> Result<Vec<i32>> {
    let mut count = 0;
    // SAFETY: NVRTC writes one `int`, and then that many.
    unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count).result()?;
        let mut architectures = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr()).result()?;
        Ok(architectures)
    }
}

/// Machine code and the compiler's log. Unlike PTX, machine code loads on a driver that is a
/// minor version older than NVRTC.
fn compile(source: &str, architecture: i32, more_options: &[&str]) -> Result<(Vec<u8>, String)> {
    let text = CString::new(format!("{PRELUDE}\n#line 1\n{source}"))?;
    let target = format!("--gpu-architecture=sm_{architecture}");
    let options = [&[&target, "--std=c++17"], more_options].concat();
    let program = nvrtc::create_program(&text, Some(c"kernel.cu"))?;
    // SAFETY: `program` lives until the last call, its log ends in a NUL, and `cubin` has the
    // size that NVRTC asked for.
    unsafe {
        let status = nvrtc::compile_program(program, &options);
        let outcome = (|| {
            let log = nvrtc::get_program_log(program)?;
            let log = CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned();
            status.with_context(|| log.trim().to_owned())?;
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut cubin = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
            Ok((cubin, log))
        })();
        nvrtc::destroy_program(program)?;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC: run scripts/test-nvrtc.sh"]
    fn nvrtc_compiles_every_kernel_with_no_warning_spill_or_atomic() {
        let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"));
        let paths = files.into_iter().map(|entry| entry.unwrap().into_path());
        let paths: Vec<_> = paths.filter(|path| path.ends_with("kernel.cu")).collect();
        assert!(!paths.is_empty());
        assert_eq!(nvrtc_architectures().unwrap()[..2], [75, 80]);
        for path in paths {
            let source = std::fs::read_to_string(&path).unwrap();
            assert!(!source.contains("atomicAdd"), "{path:?}");
            for architecture in [80, 90] {
                let (cubin, log) = compile(&source, architecture, &["--ptxas-options=-v"])
                    .unwrap_or_else(|error| panic!("{path:?}: {error:#}"));
                assert!(cubin.starts_with(b"\x7fELF"), "this is not the real NVRTC");
                assert!(!log.contains("warning"), "{path:?}: {log}");
                let in_registers = log
                    .matches(" 0 bytes stack frame, 0 bytes spill stores")
                    .count();
                assert_eq!(
                    in_registers,
                    log.matches("stack frame").count(),
                    "{path:?}: {log}"
                );
                let kernels = log.matches("Compiling entry function").count();
                assert_eq!(kernels, signatures(&source).len(), "{path:?}: {log}");
            }
        }
    }
}
