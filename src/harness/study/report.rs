//! The recorded rows that answer a spec, measured; their summary and their table of scores.

use std::collections::BTreeSet;
use std::iter::once;

use anyhow::Result;

use super::measure::cell;
use super::results::{RowRecord, read_record};
use super::{Measure, Measured, Plan, Published, Results, Row, Study, Tables};
use crate::harness::Ordered;
use crate::report::{Cell, Table};

pub struct Report<'a, S: Study> {
    pub experiment: &'a S,
    pub results: &'a Results,
    pub datasets: Vec<DatasetReport<S>>,
}

pub struct DatasetReport<S: Study> {
    pub name: String,
    pub title: String,
    pub census: Option<S::Census>,
    /// In the spec's order.
    pub models: Vec<ModelReport<S>>,
}

pub struct ModelReport<S: Study> {
    pub name: String,
    pub caption: String,
    /// Or why the model was not run.
    pub measured: Result<Measured<S::Predictions>, String>,
}

impl<S: Study> DatasetReport<S> {
    /// The models that ran. A model's place in the spec gives its colour, whichever others have.
    pub fn measured(
        &self,
    ) -> impl Iterator<Item = (usize, &ModelReport<S>, &Measured<S::Predictions>)> {
        let models = self.models.iter().enumerate();
        models.filter_map(|(style, model)| Some((style, model, model.measured.as_ref().ok()?)))
    }
}

impl<'a, S: Study> Report<'a, S> {
    pub fn read(experiment: &'a S, plan: &Plan, results: &'a Results) -> Result<Self> {
        Self::read_before(&[], experiment, plan, results)
    }

    /// Reads the results while the `coming` rows are still to be recorded. Damage to their files is
    /// no error, since the run is about to replace them.
    pub(super) fn read_before(
        coming: &[Row],
        experiment: &'a S,
        plan: &Plan,
        results: &'a Results,
    ) -> Result<Self> {
        let mut datasets = Vec::new();
        for dataset in plan.datasets() {
            let record = results.dataset::<S>(plan, &dataset.name)?;
            let census = record.map(|record| record.census);
            let read = |row: &Row| {
                let missing = results.why_missing::<S>(plan, row)?;
                let record = read_record::<RowRecord<S>>(&results.provenance_path(row))?;
                let measured = match (missing, census.as_ref().zip(record)) {
                    (None, Some((census, record))) => {
                        match experiment.measure(results, row, census, &record.folds) {
                            Err(_) if row.is_among(coming) => Err("its files are damaged".into()),
                            measured => Ok(measured?),
                        }
                    }
                    (reason, _) => Err(reason.unwrap_or_default()),
                };
                Ok(ModelReport {
                    name: row.model.clone(),
                    caption: row.caption.clone(),
                    measured,
                })
            };
            let rows = plan.rows.iter().filter(|row| row.dataset == dataset.name);
            let models = rows.map(read).collect::<Result<_>>()?;
            datasets.push(DatasetReport {
                name: dataset.name.clone(),
                title: dataset.title.clone(),
                census,
                models,
            });
        }
        Ok(Self {
            experiment,
            results,
            datasets,
        })
    }

    /// Writes `summary.csv` and the study's own tables. Gives those to print, as Markdown.
    pub fn write_tables(&self) -> Result<String> {
        self.tables()?.write(&self.results.folder)
    }

    pub(super) fn tables(&self) -> Result<Tables> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["dataset", "model", "metric", "mean", "std", "folds"])?;
        for row in self.summary_rows() {
            writer.write_record(row)?;
        }
        let mut tables = S::tables(self)?;
        tables.add_csv("summary", writer.into_inner()?);
        Ok(tables)
    }

    pub(super) fn summary_rows(&self) -> Vec<[String; 6]> {
        let mut rows = Vec::new();
        for dataset in &self.datasets {
            for (_, model, measured) in dataset.measured() {
                rows.extend(S::metrics().iter().enumerate().map(|(index, metric)| {
                    let score = measured.score(index);
                    [
                        dataset.name.clone(),
                        model.name.clone(),
                        metric.name.into(),
                        format!("{:.6}", score.mean),
                        format!("{:.6}", score.deviation),
                        measured.folds().to_string(),
                    ]
                }));
            }
        }
        rows
    }

    /// A row for each model and each published figure, with the highest of our means in bold.
    /// `notes` go under the table, before the sources.
    pub fn scores_table(
        &self,
        caption: impl Into<String>,
        shown: &[Measure],
        published: &Ordered<Published>,
        notes: Vec<String>,
    ) -> Table {
        let columns = once("Model").chain(shown.iter().map(|metric| metric.title));
        let mut table = Table::new(caption, columns);
        let all = S::metrics();
        let places = shown
            .iter()
            .filter_map(|metric| all.iter().position(|it| it == metric));
        let mut sources = BTreeSet::new();
        for dataset in &self.datasets {
            table.group(&dataset.title);
            for model in &dataset.models {
                let name = Cell::Text(model.caption.clone());
                match &model.measured {
                    Ok(own) => table.row(once(name).chain(places.clone().map(|metric| {
                        let (score, mut all) = (own.score(metric), dataset.measured());
                        cell(score, all.all(|it| it.2.score(metric).mean <= score.mean))
                    }))),
                    Err(reason) => table.row([name, Cell::Note(format!("not run: {reason}"))]),
                };
            }
            for (_, published) in published.iter() {
                let score = |it: &Measure| published.scores.get(&dataset.name)?.get(it.name);
                if shown.iter().any(|metric| score(metric).is_some()) {
                    let cells = shown.iter().map(|metric| {
                        score(metric).map_or(Cell::Empty, |score| Cell::Text(score.to_string()))
                    });
                    let name = Cell::Text(format!("{} (published)", published.title));
                    table.row(once(name).chain(cells));
                    sources.insert(published.source.as_str());
                }
            }
        }
        let credits = sources.into_iter().map(|source| {
            format!("Published figures are from {source}, and were not measured here.")
        });
        for note in notes.into_iter().chain(credits) {
            table.footnote(note);
        }
        table
    }
}
