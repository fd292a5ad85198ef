//! The similarity study's plots, which show how well a threshold on the cosine separates the pairs.

use harness::study::Report;
use report::{Axis, Chart, Entry, Legend, Mark, Panel, Pen};
use similarity::Experiment;
use similarity::recording::Predictions;

use crate::figures::{Drawing, shared_entries};
use crate::spec::FigureSpec;
use crate::view::View;

/// The histograms have this many bins between the cosines 0 and 1.
const BINS_PER_UNIT: f64 = 40.0;
/// The name and the truth of each class of pair. Its position chooses its pen.
const CLASSES: [(&str, bool); 2] = [("Same problem", true), ("Other problem", false)];

/// Returns a panel for each model on each data set, with the histograms of the cosines of similar
/// and of dissimilar pairs, and the model's threshold.
pub fn cosines(report: &Report<Experiment>, view: &View, spec: &FigureSpec) -> Option<Drawing> {
    let mut panels = Vec::new();
    for dataset in view.datasets(report) {
        for (model, predictions) in view.predictions(dataset) {
            let title = format!("{}: {}", dataset.title, view.marked(view.model_name(model)));
            panels.push(histograms(title, predictions));
        }
    }
    let classes = CLASSES.iter().enumerate();
    let mut entries =
        Vec::from_iter(classes.map(|(index, (name, _))| Entry::line(Pen::nth(index), *name)));
    entries.push(Entry::line(Pen::neutral(), "Threshold"));
    // A lone panel's values fit into the legend.
    if let [only] = &mut panels[..] {
        for (entry, own) in entries.iter_mut().zip(only.values.drain(..)) {
            entry.value = own.value;
        }
    }
    let chart = Chart {
        x: Axis::titled("Score of a test pair"),
        y: Axis::within_unit("Share of the class"),
        panels,
        legend: Legend {
            title: "The threshold was chosen on validation data".into(),
            entries,
        },
        notes: seed_note(report),
        ..Chart::default()
    };
    Drawing::of_chart(chart, view, spec)
}

/// Both classes get the same bins.
fn histograms(title: String, predictions: &Predictions) -> Panel {
    let mut panel = Panel {
        title,
        ..Panel::default()
    };
    let (threshold, mut tallest_bin) = (predictions.threshold, 0.0_f64);
    for (index, (_, truth)) in CLASSES.into_iter().enumerate() {
        let pairs = predictions.scores.iter().zip(&predictions.truth);
        let cosines = Vec::from_iter(
            pairs
                .filter(|(_, own)| **own == truth)
                .map(|(cosine, _)| *cosine),
        );
        let share_above = |edge: f64| {
            let above = cosines.iter().filter(|&&cosine| cosine > edge);
            above.count() as f64 / cosines.len().max(1) as f64
        };
        let mut outline = Vec::new();
        for bin in bin_edges(&predictions.scores).windows(2) {
            let share = share_above(bin[0]) - share_above(bin[1]);
            outline.extend([(bin[0], share), (bin[1], share)]);
            tallest_bin = tallest_bin.max(share);
        }
        panel.marks.push(Mark::Line(Pen::nth(index), outline));
        panel.values.push(Entry {
            value: format!("{:.1}% above", 100.0 * share_above(threshold)),
            ..Entry::line(Pen::nth(index), "")
        });
    }
    panel.marks.push(Mark::Line(
        Pen::neutral(),
        vec![(threshold, 0.0), (threshold, tallest_bin)],
    ));
    panel.values.push(Entry {
        value: report::decimal(threshold, 3),
        ..Entry::line(Pen::neutral(), "")
    });
    panel
}

/// Each seed has its own threshold, so the plots of repeats show only the first.
fn seed_note(report: &Report<Experiment>) -> Vec<String> {
    match report.seeds[..] {
        [first, _, ..] => vec![format!("This is the run with seed {first}.")],
        _ => Vec::new(),
    }
}

/// Returns the edges of the bins that span the cosines. A bin includes its right edge.
fn bin_edges(cosines: &[f64]) -> Vec<f64> {
    let (mut first, mut last) = (i32::MAX, i32::MIN);
    for cosine in cosines {
        let right_edge = (cosine * BINS_PER_UNIT).ceil() as i32;
        first = first.min(right_edge);
        last = last.max(right_edge);
    }
    let edges = (first - 1..=last).map(|edge| f64::from(edge) / BINS_PER_UNIT);
    edges.collect()
}

/// Returns a panel for each data set, with each model's accuracy at every threshold. A marker
/// stands at the threshold that the model uses.
pub fn accuracy_by_threshold(
    report: &Report<Experiment>,
    view: &View,
    spec: &FigureSpec,
) -> Option<Drawing> {
    let (mut panels, mut entries) = (Vec::new(), Vec::new());
    for dataset in view.datasets(report) {
        let (mut marks, mut own_entries) = (Vec::new(), Vec::new());
        for (model, predictions) in view.predictions(dataset) {
            let point_at = |threshold| {
                (
                    threshold,
                    eval::accuracy(&predictions.truth, &predictions.scores, threshold),
                )
            };
            let (pen, chosen) = (view.pen(&model.name), point_at(predictions.threshold));
            let mut points =
                Vec::from_iter(bin_edges(&predictions.scores).into_iter().map(point_at));
            points.insert(points.partition_point(|point| point.0 < chosen.0), chosen);
            marks.extend([Mark::Line(pen, points), Mark::Point(pen, chosen)]);
            let entry = Entry {
                has_marker: true,
                value: format!("{:.3}", chosen.1),
                ..Entry::line(pen, view.marked(view.model_name(model)))
            };
            own_entries.push((model.name.as_str(), entry));
        }
        if !marks.is_empty() {
            panels.push(Panel {
                title: dataset.title.clone(),
                marks,
                ..Panel::default()
            });
            entries.push(own_entries);
        }
    }
    let chart = Chart {
        x: Axis::titled("Threshold"),
        y: Axis::within_unit("Accuracy on the test pairs"),
        panels,
        legend: Legend {
            title: "Accuracy at the mark, which validation data chose".into(),
            entries: shared_entries(entries),
        },
        notes: seed_note(report),
        ..Chart::default()
    };
    Drawing::of_chart(chart, view, spec)
}
