//! The study's tables and figures.

mod census;
pub mod curves;
mod diagnostics;
mod precision_recall;

use anyhow::Result;

use super::{Experiment, predictions};
use crate::harness::files;
use crate::harness::study::differences::{self, Group};
use crate::harness::study::{self, Report, Study, write_table};

type DatasetReport = study::DatasetReport<Experiment>;
type Measured = study::Measured<predictions::File>;

/// Gives Tables 1 and 2.
pub fn write_tables(report: &Report<Experiment>) -> Result<String> {
    let (spec, folder, datasets) = (
        &report.experiment.spec,
        &report.results.folder,
        &report.datasets,
    );
    let compared = Vec::from_iter(datasets.iter().map(Group::of_models));
    for (name, csv) in [
        (
            "differences.csv",
            differences::to_csv(&compared, &["model"])?,
        ),
        ("calibration.csv", diagnostics::calibration_csv(datasets)?),
        ("errors-by-label.csv", diagnostics::errors_csv(datasets)?),
    ] {
        files::write(&folder.join(name), csv)?;
    }
    let metrics = Experiment::metrics();
    let scores = |average| {
        let caption = format!(
            "{average} averages: mean and standard deviation over {} folds, at a threshold of {}. The highest mean that we measured is in bold, whether or not its lead is more than noise.",
            spec.folds.count, spec.metrics.threshold
        );
        let shown = Vec::from_iter(
            metrics
                .iter()
                .copied()
                .filter(|it| it.average == Some(average)),
        );
        let verdicts = differences::verdicts(&spec.published, &compared, &shown);
        report.scores_table(caption, &shown, &spec.published, verdicts)
    };
    let (auprc, family) = (
        metrics[Experiment::headline()],
        "all pairs of models on a data set",
    );
    let tables = [
        ("table1", census::table(datasets)),
        ("table2", scores("Micro")),
        ("table2-macro", scores("Macro")),
        (
            "table-differences",
            differences::table(&compared, auprc, family),
        ),
    ];
    for (name, table) in &tables {
        write_table(folder, name, table)?;
    }
    let [(_, first), (_, second), ..] = tables;
    Ok(format!("{}\n{}", first.to_markdown(), second.to_markdown()))
}

pub fn write_figures(report: &Report<Experiment>) -> Result<()> {
    report.datasets.iter().try_for_each(|dataset| {
        precision_recall::write(dataset, &report.results.figures)?;
        diagnostics::write_figures(dataset, &report.results.figures)
    })
}
