//! The precision-recall curves of a data set, with all folds pooled.

use std::path::Path;

use anyhow::Result;

use super::report::DatasetReport;
use crate::eval::{Predictions, average_precision, pr_curve};
use crate::harness::files;
use crate::report::{CurveGrid, CurvePlot, Panel, Series};

pub fn write(dataset: &DatasetReport, folder: &Path) -> Result<()> {
    let overall = folder.join(format!("pr-{}", dataset.name));
    let by_label = folder.join(format!("pr-by-label-{}", dataset.name));
    // A model's place in the spec gives its colour, whichever others have run.
    let models = dataset.models.iter().enumerate();
    let ran: Vec<_> = models
        .filter_map(|(style, model)| {
            let file = &model.measured.as_ref().ok()?.file;
            Some((style, &model.caption, &file.labels, file.pooled()))
        })
        .collect();
    let (Some(census), false) = (&dataset.census, ran.is_empty()) else {
        return remove(&overall).and_then(|()| remove(&by_label));
    };

    let series = ran
        .iter()
        .map(|(style, caption, _, Predictions { truth, scores, .. })| {
            curve(*style, caption, truth, scores)
        });
    CurvePlot {
        title: dataset.title.into(),
        x_name: "Recall".into(),
        y_name: "Precision".into(),
        legend_title: "Micro AUPRC, folds pooled".into(),
        series: series.collect(),
    }
    .save(overall)?;

    let panels = census.labels.iter().map(|(label, samples)| {
        let series = ran.iter().filter_map(|(style, caption, labels, pooled)| {
            let (truth, scores) = pooled.column(labels.iter().position(|own| own == label)?);
            Some(curve(*style, caption, &truth, &scores))
        });
        Panel {
            title: format!("{label} ({samples})"),
            series: series.collect(),
        }
    });
    CurveGrid {
        title: format!("{}, by label", dataset.title),
        x_name: "Recall".into(),
        y_name: "Precision".into(),
        legend_title: "Samples in brackets. AUPRC under each panel, folds pooled.".into(),
        panels: panels.collect(),
    }
    .save(by_label)
}

/// Removes a figure that there is no longer anything to draw for.
pub fn remove(stem: &Path) -> Result<()> {
    (["svg", "png"].iter()).try_for_each(|end| files::remove(&stem.with_added_extension(end)))
}

fn curve(style: usize, name: &str, truth: &[bool], scores: &[f64]) -> Series {
    // A point that adds no recall is never drawn, and nearly all points are such.
    let mut points = pr_curve(truth, scores);
    points.dedup_by_key(|(recall, _)| *recall);
    points.shrink_to_fit();
    Series {
        name: name.into(),
        legend: format!("{:.3}", average_precision(truth, scores)),
        points,
        style,
    }
}
