//! A row's training curves, for TensorBoard.

use std::path::Path;

use anyhow::Result;

use super::Fitted;
use crate::harness::{Output, files};
use crate::report::{EVENT_FILE, event_file};
use crate::train::Epoch;

/// The details of a fold that hold a value for each epoch.
const TAGS: [&str; 2] = ["training_loss", "validation_auprc"];
const PRETRAINING: &str = "epochs.json";

/// Replaces `folder` with a TensorBoard run for each fold that has epochs, and one for whichever of
/// its `inputs` is a pre-training.
pub fn write(folder: &Path, folds: &[Fitted], inputs: &[&Output]) -> Result<()> {
    files::remove(folder)?;
    for (number, fold) in folds.iter().enumerate() {
        let curve = |tag| {
            Some((
                tag,
                serde_json::from_value(fold.details.get(tag)?.clone()).ok()?,
            ))
        };
        let curves = Vec::from_iter(TAGS.into_iter().filter_map(curve));
        if !curves.is_empty() {
            files::write(
                &folder.join(format!("fold-{number}")).join(EVENT_FILE),
                event_file(&curves),
            )?;
        }
    }
    for input in inputs
        .iter()
        .filter(|input| input.folder().join(PRETRAINING).exists())
    {
        let epochs: Vec<Epoch> = input.read_json(PRETRAINING)?;
        let curve = (
            "pretraining_loss",
            epochs.iter().map(|epoch| epoch.loss).collect(),
        );
        files::write(
            &folder.join("pretraining").join(EVENT_FILE),
            event_file(&[curve]),
        )?;
    }
    Ok(())
}
