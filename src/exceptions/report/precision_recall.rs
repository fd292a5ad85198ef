//! The precision-recall curves of a data set, with all folds pooled.

use std::path::Path;

use anyhow::Result;

use super::DatasetReport;
use crate::eval::{Predictions, average_precision, pr_curve};
use crate::harness::study::remove_figure;
use crate::report::{CurveGrid, CurvePlot, Panel, Series};

pub fn write(dataset: &DatasetReport, folder: &Path) -> Result<()> {
    let overall = folder.join(format!("pr-{}", dataset.name));
    let by_label = folder.join(format!("pr-by-label-{}", dataset.name));
    let ran = Vec::from_iter(dataset.measured().map(|(style, model, own)| {
        let file = &own.predictions;
        (style, &model.caption, &file.labels, file.pooled())
    }));
    let (Some(census), false) = (&dataset.census, ran.is_empty()) else {
        return remove_figure(&overall).and_then(|()| remove_figure(&by_label));
    };

    let series = ran
        .iter()
        .map(|(style, caption, _, Predictions { truth, scores, .. })| {
            curve(*style, caption, truth, scores)
        });
    CurvePlot {
        title: dataset.title.clone(),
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
