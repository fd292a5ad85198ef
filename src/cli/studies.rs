//! The list of studies. A new one is a line here.

use crate::exceptions;
use crate::harness::study::Study;

/// The study of a spec that names none.
pub const DEFAULT: &str = exceptions::Experiment::NAME;

/// Calls `function::<S>(arguments)` for the study `S` with this name. `locate` rewords the error
/// for an unknown name.
macro_rules! for_study {
    (@list $($rule:tt)*) => {
        $crate::cli::studies::for_study!($($rule)* [
            $crate::exceptions::Experiment,
            $crate::suggest::study::Experiment,
            $crate::similarity::Experiment,
        ])
    };
    (@names [$($study:ty,)*]) => { &[$(<$study>::NAME),*] };
    (@call $name:expr, $locate:expr, $function:ident $arguments:tt [$($study:ty,)*]) => {{
        use $crate::harness::study::Study;
        let name: Option<String> = $name;
        match name.as_deref().unwrap_or($crate::cli::studies::DEFAULT) {
            $(<$study>::NAME => $function::<$study> $arguments,)*
            other => {
                let advice = $crate::harness::nearest(other, [$(<$study>::NAME),*]);
                Err($locate(format!("unknown study; {advice}")))
            }
        }
    }};
    ($name:expr, $locate:expr, $function:ident $arguments:tt) => {
        $crate::cli::studies::for_study!(@list @call $name, $locate, $function $arguments)
    };
}

pub(super) use for_study;

pub const NAMES: &[&str] = for_study!(@list @names);
