//! What Tables 1 and 2 say.

use std::collections::BTreeSet;
use std::iter::once;
use std::ops::Range;

use super::Spec;
use super::dataset::Census;
use super::differences::{self, Group};
use super::predictions::Score;
use super::report::DatasetReport;
use crate::eval::Metric;
use crate::report::{Cell, Table};

/// Table 1: a column a data set.
pub fn corpus(datasets: &[DatasetReport]) -> Table {
    let columns = once("Count").chain(datasets.iter().map(|dataset| dataset.title));
    let mut table = Table::new("The data sets, and what each filter removed.", columns);
    let row = |name: &str, count: &dyn Fn(&Census) -> Option<usize>| -> Vec<Cell> {
        let counts = datasets
            .iter()
            .map(|dataset| dataset.census.as_ref().and_then(count));
        let cells = counts.map(|count| count.map_or(Cell::Empty, Cell::Count));
        once(Cell::Text(name.into())).chain(cells).collect()
    };
    let censuses = datasets.iter().flat_map(|dataset| &dataset.census);
    table.group("Mined");
    if censuses.clone().any(|census| census.papers.is_some()) {
        table.row(row("Papers", &|census| census.papers));
    }
    table.row(row("Projects", &|census| Some(census.projects.len())));
    if censuses.clone().any(|census| !census.missing.is_empty()) {
        table.row(row("Missing projects, passed over", &|census| {
            Some(census.missing.len())
        }));
    }
    table
        .row(row("Try statements with a handler", &|census| {
            Some(census.statements)
        }))
        .row(row("Unreadable places, passed over", &|census| {
            Some(census.unreadable)
        }))
        .group("Removed")
        .row(row("In a generated file", &|census| Some(census.generated)))
        .row(row("Around another try statement", &|census| {
            Some(census.nested)
        }))
        .row(row("With no label", &|census| Some(census.unlabelled)))
        .row(row("Duplicates", &|census| Some(census.duplicates)))
        .row(row("With rare labels only", &|census| Some(census.rare)))
        .group("Kept")
        .row(row("Samples", &|census| Some(census.samples)))
        .row(row("Clusters of copies", &|census| Some(census.clusters)))
        .row(row("Labels", &|census| Some(census.labels.len())));
    if censuses.clone().any(|census| census.untested > 0) {
        table.row(row("More samples, only to train on", &|census| {
            Some(census.untested)
        }));
    }
    table.group("Samples by label");
    for label in BTreeSet::from_iter(censuses.flat_map(|census| census.labels.keys())) {
        table.row(row(label, &|census| census.labels.get(label).copied()));
    }
    table
}

/// Table 2, for a range of [`Metric::ALL`].
pub fn scores(
    spec: &Spec,
    datasets: &[DatasetReport],
    compared: &[Group],
    average: &str,
    metrics: Range<usize>,
) -> Table {
    let caption = format!(
        "{average} averages: mean and standard deviation over {} folds, at a threshold of {}. The highest mean that we measured is in bold, whether or not its lead is more than noise.",
        spec.folds.count, spec.metrics.threshold
    );
    let shown = &Metric::ALL[metrics.clone()];
    let mut table = Table::new(
        caption,
        once("Model").chain(shown.iter().map(|metric| metric.title())),
    );
    let mut sources = BTreeSet::new();
    for dataset in datasets {
        table.group(dataset.title);
        let measured = || dataset.models.iter().flat_map(|model| &model.measured);
        for model in &dataset.models {
            let name = Cell::Text(model.caption.clone());
            match &model.measured {
                Ok(own) => table.row(once(name).chain(metrics.clone().map(|metric| {
                    let Score { mean, deviation } = own.scores[metric];
                    let best = measured().all(|other| other.scores[metric].mean <= mean);
                    Cell::Mean {
                        mean,
                        deviation,
                        best,
                    }
                }))),
                Err(reason) => table.row([name, Cell::Note(format!("not run: {reason}"))]),
            };
        }
        for (_, published) in spec.published.iter() {
            let score = |metric: &Metric| published.scores.get(dataset.name)?.get(metric.name());
            if shown.iter().any(|metric| score(metric).is_some()) {
                let cells = shown.iter().map(|metric| {
                    score(metric).map_or(Cell::Empty, |score| Cell::Text(score.to_string()))
                });
                table
                    .row(once(Cell::Text(format!("{} (published)", published.title))).chain(cells));
                sources.insert(published.source.as_str());
            }
        }
    }
    for verdict in differences::verdicts(spec, compared, shown) {
        table.footnote(verdict);
    }
    for source in sources {
        table.footnote(format!(
            "Published figures are from {source}, and were not measured here."
        ));
    }
    table
}
