//! The multi-label metrics, micro- and macro-averaged.

use super::average_precision;

/// What is true and what a model scored. Both are row-major, samples by labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predictions {
    pub labels: usize,
    pub truth: Vec<bool>,
    pub scores: Vec<f64>,
}

impl Predictions {
    /// The truth and the scores of one label, over all samples.
    pub fn column(&self, label: usize) -> (Vec<bool>, Vec<f64>) {
        self.rows()
            .map(|(truth, scores)| (truth[label], scores[label]))
            .unzip()
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (&[bool], &[f64])> {
        let width = self.labels.max(1);
        self.truth.chunks(width).zip(self.scores.chunks(width))
    }
}

/// The plain forms are micro averages: they pool every pair of sample and label.
///
/// A macro form is the mean, over labels, of that label's own figure. A label that no sample
/// has (a rare one, in one fold) has no recall and no curve, so every macro mean leaves it out;
/// predicting it still costs micro precision. A label that is never predicted has precision 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Metric {
    Precision,
    Recall,
    F1,
    /// The share of samples whose highest-scored label is true. Where labels tie for the highest
    /// score, all of them must be true, so a tie never helps.
    PAt1,
    /// Average precision.
    Auprc,
    PrecisionMacro,
    RecallMacro,
    F1Macro,
    /// A label's own figure is [`Metric::PAt1`] over the samples that have that label.
    PAt1Macro,
    AuprcMacro,
}

impl Metric {
    /// The five micro forms, then the five macro forms in the same order.
    pub const ALL: [Self; 10] = [
        Self::Precision,
        Self::Recall,
        Self::F1,
        Self::PAt1,
        Self::Auprc,
        Self::PrecisionMacro,
        Self::RecallMacro,
        Self::F1Macro,
        Self::PAt1Macro,
        Self::AuprcMacro,
    ];

    /// The name in result files.
    pub fn name(self) -> &'static str {
        self.name_and_title().0
    }

    /// The heading in tables.
    pub fn title(self) -> &'static str {
        self.name_and_title().1
    }

    fn name_and_title(self) -> (&'static str, &'static str) {
        match self {
            Self::Precision => ("precision", "Precision"),
            Self::Recall => ("recall", "Recall"),
            Self::F1 => ("f1", "F1"),
            Self::PAt1 => ("p_at_1", "P@1"),
            Self::Auprc => ("auprc", "AUPRC"),
            Self::PrecisionMacro => ("precision_macro", "Macro precision"),
            Self::RecallMacro => ("recall_macro", "Macro recall"),
            Self::F1Macro => ("f1_macro", "Macro F1"),
            Self::PAt1Macro => ("p_at_1_macro", "Macro P@1"),
            Self::AuprcMacro => ("auprc_macro", "Macro AUPRC"),
        }
    }
}

/// Every metric, in the order of [`Metric::ALL`].
///
/// A label is predicted when its score is at least `threshold`. A share of nothing is 0.
/// One NaN score makes every metric NaN, so that a diverged model gets no plausible figure.
pub fn measure(predictions: &Predictions, threshold: f64) -> Vec<(Metric, f64)> {
    let Predictions {
        labels,
        truth,
        scores,
    } = predictions;
    assert_eq!(truth.len(), scores.len(), "one score for each truth value");
    assert!(truth.len().is_multiple_of(*labels), "whole rows of labels");
    if scores.iter().any(|score| score.is_nan()) {
        return Metric::ALL.map(|metric| (metric, f64::NAN)).to_vec();
    }
    let top_is_true: Vec<bool> = predictions
        .rows()
        .map(|(truth, scores)| top_is_true(truth, scores))
        .collect();
    let micro = five_metrics(truth, scores, threshold, share(top_is_true.iter().copied()));

    let by_label: Vec<[f64; 5]> = (0..*labels)
        .map(|label| predictions.column(label))
        .filter(|(truth, _)| truth.contains(&true))
        .map(|(truth, scores)| {
            let p_at_1 = share(
                truth
                    .iter()
                    .zip(&top_is_true)
                    .filter_map(|(&has, &hit)| has.then_some(hit)),
            );
            five_metrics(&truth, &scores, threshold, p_at_1)
        })
        .collect();
    let macros = (0..micro.len()).map(|metric| {
        let sum = by_label.iter().fold(0.0, |sum, label| sum + label[metric]);
        sum / by_label.len().max(1) as f64
    });
    Metric::ALL
        .into_iter()
        .zip(micro.into_iter().chain(macros))
        .collect()
}

/// The mean and the sample standard deviation (divided by n − 1; 0 for a single value).
pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / (count - 1.0).max(1.0)).sqrt())
}

fn five_metrics(truth: &[bool], scores: &[f64], threshold: f64, p_at_1: f64) -> [f64; 5] {
    let (mut hits, mut predicted, mut positives) = (0, 0, 0);
    for (&is_true, &score) in truth.iter().zip(scores) {
        hits += usize::from(is_true && score >= threshold);
        predicted += usize::from(score >= threshold);
        positives += usize::from(is_true);
    }
    [
        ratio(hits, predicted),
        ratio(hits, positives),
        ratio(2 * hits, predicted + positives),
        p_at_1,
        average_precision(truth, scores),
    ]
}

fn top_is_true(truth: &[bool], scores: &[f64]) -> bool {
    let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    truth
        .iter()
        .zip(scores)
        .all(|(&is_true, &score)| is_true || score < top)
}

fn share(cases: impl Iterator<Item = bool> + Clone) -> f64 {
    ratio(cases.clone().filter(|&hit| hit).count(), cases.count())
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::pr_curve;
    use std::collections::BTreeMap;

    #[derive(serde::Deserialize)]
    struct Case {
        name: String,
        labels: usize,
        truth: Vec<bool>,
        scores: Vec<f64>,
        metrics: BTreeMap<String, f64>,
        curve: Vec<(f64, f64)>,
    }

    #[test]
    fn metrics_and_curves_equal_scikit_learns() {
        let cases: Vec<Case> =
            serde_json::from_str(include_str!("../../tests/fixtures/eval/metrics.json")).unwrap();
        assert_eq!(cases.len(), 6);
        for Case {
            name,
            labels,
            truth,
            scores,
            metrics,
            curve,
        } in cases
        {
            assert_eq!(pr_curve(&truth, &scores), curve, "{name}");
            let measured = measure(
                &Predictions {
                    labels,
                    truth,
                    scores,
                },
                0.5,
            );
            assert_eq!(measured.len(), metrics.len());
            for (metric, value) in measured {
                let expected = metrics[metric.name()];
                assert!(
                    (value - expected).abs() < 1e-12,
                    "{name}, {metric:?}: {value}, not {expected}"
                );
            }
        }
    }

    #[test]
    fn a_tie_at_rank_one_counts_only_if_every_tied_label_is_true() {
        assert!(!top_is_true(&[true, false], &[0.7, 0.7]));
        assert!(!top_is_true(&[false, true], &[0.7, 0.7]));
        assert!(top_is_true(&[true, true, false], &[0.7, 0.7, 0.1]));
    }

    #[test]
    fn nothing_to_find_scores_zero_and_nan_spreads() {
        let one = |truth, score| Predictions {
            labels: 1,
            truth: vec![truth],
            scores: vec![score],
        };
        for predictions in [Predictions::default(), one(false, 0.9)] {
            assert!(
                measure(&predictions, 0.5)
                    .iter()
                    .all(|(_, value)| value.to_bits() == 0)
            );
        }
        assert!(
            measure(&one(true, f64::NAN), 0.5)
                .iter()
                .all(|(_, value)| value.is_nan())
        );
    }

    #[test]
    fn the_deviation_is_the_samples() {
        assert_eq!(mean_and_deviation(&[1.0, 3.0, 5.0]), (3.0, 2.0));
        assert_eq!(mean_and_deviation(&[0.25]), (0.25, 0.0));
    }
}
