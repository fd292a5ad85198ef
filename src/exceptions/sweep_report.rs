//! One table and one plot across the points of a sweep, from their recorded results.

use std::collections::BTreeMap;
use std::iter::once;

use anyhow::Result;

use super::predictions::Score;
use super::report::write_table;
use super::sweep::Point;
use super::{Plan, Report, Results, Sweep};
use crate::eval::{Metric, mean_and_deviation};
use crate::harness::files;
use crate::report::{Cell, Dot, DotPlot, Table, csv_text};

/// The plot shows the best lines of each data set, up to this many.
const MAX_DOTS: usize = 40;

/// One model on one data set, at the points that differ only in their seed.
struct Line {
    dataset: String,
    caption: String,
    /// Its model's place in the spec.
    style: usize,
    /// For each swept key, or none if the key has no bearing on this model.
    values: Vec<Option<String>>,
    /// For each seed, a digest of all that decides the scores.
    recipes: Vec<String>,
    /// For each seed, in the order of [`Metric::ALL`]. Or why one is missing.
    scores: Result<Vec<Vec<Score>>, String>,
}

impl Line {
    fn score(&self, metric: usize) -> Option<Score> {
        match &self.scores.as_ref().ok()?[..] {
            [only] => Some(only[metric]),
            seeds => {
                let means = Vec::from_iter(seeds.iter().map(|scores| scores[metric].mean));
                let (mean, deviation) = mean_and_deviation(&means);
                Some(Score { mean, deviation })
            }
        }
    }
}

pub struct SweepReport<'a> {
    sweep: &'a Sweep,
    /// By data set, each with its title.
    groups: Vec<(String, Vec<Line>)>,
    summary: csv::Writer<Vec<u8>>,
}

impl<'a> SweepReport<'a> {
    /// Writes the tables of each point and those of the whole, and the plot. Gives the table.
    pub fn publish(sweep: &'a Sweep, results: &Results) -> Result<String> {
        let mut report = Self {
            sweep,
            groups: Vec::new(),
            summary: csv::Writer::from_writer(Vec::new()),
        };
        let keys = once("point").chain(sweep.keys.iter().map(String::as_str));
        report.summary.write_record(
            keys.chain(["seed", "dataset", "model", "metric", "mean", "std", "folds"]),
        )?;
        for seeds in sweep.points.chunk_by(|a, b| a.values == b.values) {
            let mut lines = report.read(&seeds[0], results)?;
            for point in &seeds[1..] {
                for ((_, line), (_, next)) in lines.iter_mut().zip(report.read(point, results)?) {
                    line.recipes.extend(next.recipes);
                    match (&mut line.scores, next.scores) {
                        (Ok(scores), Ok(more)) => scores.extend(more),
                        (Ok(_), missing) => line.scores = missing,
                        (Err(_), _) => {}
                    }
                }
            }
            lines
                .into_iter()
                .for_each(|(title, line)| report.add(title, line));
        }
        for (_, lines) in &mut report.groups {
            lines.sort_by_key(|line| line.style);
        }
        let table = report.table();
        write_table(&results.folder, "sweep", &table)?;
        report.write_plot(results)?;
        files::write(
            &results.folder.join("sweep-summary.csv"),
            report.summary.into_inner()?,
        )?;
        Ok(table.to_markdown())
    }

    /// A point's lines, each with the title of its data set.
    fn read(&mut self, point: &Point, whole: &Results) -> Result<Vec<(String, Line)>> {
        let (spec, results) = (&point.experiment.spec, point.results(whole));
        let plan = Plan::new(&point.experiment);
        let _lock = results.lock()?;
        let report = Report::read(spec, &plan, &results)?;
        report.write_tables()?;
        let values = point.values.iter().map(|value| csv_text(value).to_string());
        let lead = Vec::from_iter(once(files::folder_name(&point.settings)).chain(values));
        for row in report.summary_rows() {
            self.summary
                .write_record(lead.iter().chain([&spec.seed.to_string()]).chain(&row))?;
        }
        let mut lines = Vec::new();
        for dataset in report.datasets {
            for (style, model) in dataset.models.into_iter().enumerate() {
                let recipe = (
                    model.name,
                    plan.recipe(dataset.name, model.name),
                    spec.metrics.threshold,
                );
                let line = Line {
                    dataset: dataset.name.into(),
                    recipes: vec![files::digest(&recipe)],
                    caption: model.caption,
                    style,
                    values: point.values.iter().cloned().map(Some).collect(),
                    scores: model.measured.map(|measured| vec![measured.scores]),
                };
                lines.push((dataset.title.into(), line));
            }
        }
        Ok(lines)
    }

    /// Points that give a model the same steps share a line.
    fn add(&mut self, title: String, line: Line) {
        let group = self
            .groups
            .iter_mut()
            .find(|(_, lines)| lines[0].dataset == line.dataset);
        let Some((_, lines)) = group else {
            return self.groups.push((title, vec![line]));
        };
        let Some(same) = lines.iter_mut().find(|other| other.recipes == line.recipes) else {
            return lines.push(line);
        };
        for (kept, value) in same.values.iter_mut().zip(line.values) {
            kept.take_if(|kept| Some(&*kept) != value.as_ref());
        }
        if same.scores.is_err() {
            same.scores = line.scores;
        }
    }

    fn spread(&self) -> String {
        match self.groups[0].1[0].recipes.len() {
            1 => "mean and standard deviation over the folds".into(),
            seeds => format!(
                "mean and standard deviation over {seeds} seeds, each the mean of its folds"
            ),
        }
    }

    fn table(&self) -> Table {
        let half = Metric::ALL.len() / 2;
        let (average, metrics) = match self.sweep.metric < half {
            true => ("Micro", 0..half),
            false => ("Macro", half..2 * half),
        };
        let columns = once("Model").chain(self.sweep.keys.iter().map(String::as_str));
        let columns = columns.chain(metrics.clone().map(|metric| Metric::ALL[metric].title()));
        let caption = format!(
            "{average} averages on the test folds: {}. The highest mean is in bold.",
            self.spread()
        );
        let mut table = Table::new(caption, columns);
        for (title, lines) in &self.groups {
            table.group(title);
            let highest = |metric| {
                let means = lines
                    .iter()
                    .filter_map(|line| Some(line.score(metric)?.mean));
                (metric, means.fold(0.0, f64::max))
            };
            let highest = BTreeMap::from_iter(metrics.clone().map(highest));
            for line in lines {
                let values = line
                    .values
                    .iter()
                    .map(|value| value.clone().map_or(Cell::Empty, Cell::Text));
                let scores = metrics.clone().filter_map(|metric| {
                    let Score { mean, deviation } = line.score(metric)?;
                    Some(Cell::Mean {
                        mean,
                        deviation,
                        best: mean >= highest[&metric],
                    })
                });
                let missing = line
                    .scores
                    .as_ref()
                    .err()
                    .map(|reason| Cell::Note(format!("not run: {reason}")));
                table.row(
                    once(Cell::Text(line.caption.clone()))
                        .chain(values)
                        .chain(scores)
                        .chain(missing),
                );
            }
        }
        table
    }

    fn write_plot(&self, results: &Results) -> Result<()> {
        let (stem, metric) = (results.figures.join("sweep"), self.sweep.metric);
        let mut groups = Vec::new();
        for (title, lines) in &self.groups {
            let dots = lines.iter().filter_map(|line| {
                let Score { mean, deviation } = line.score(metric)?;
                let pairs = self.sweep.keys.iter().zip(&line.values);
                let settings =
                    pairs.filter_map(|(key, value)| Some(format!(", {key} = {}", value.as_ref()?)));
                let name = once(line.caption.clone()).chain(settings).collect();
                Some(Dot {
                    name,
                    mean,
                    deviation,
                    style: line.style,
                })
            });
            let (mut dots, mut title) = (Vec::from_iter(dots), title.clone());
            if dots.len() > MAX_DOTS {
                title = format!("{title}: the best {MAX_DOTS} of {}", dots.len());
                dots.sort_by(|a, b| b.mean.total_cmp(&a.mean));
                dots.truncate(MAX_DOTS);
            }
            groups.extend((!dots.is_empty()).then_some((title, dots)));
        }
        if groups.is_empty() {
            return ["svg", "png"]
                .iter()
                .try_for_each(|end| files::remove(&stem.with_extension(end)));
        }
        let average = if metric < Metric::ALL.len() / 2 {
            "Micro"
        } else {
            "Macro"
        };
        let x_name = format!("{average} {}", Metric::ALL[metric].title());
        let title = format!("{x_name} on the test folds: {}", self.spread());
        DotPlot {
            title,
            x_name,
            groups,
        }
        .save(stem)
    }
}
