//! A network on a published RoBERTa checkpoint, such as CodeBERT.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Predictor;
use super::classifier::{self, ClassifierSpec, Encoder, Fitter};
use super::training::{self, check_positive};
use crate::exceptions::{Learner, Planner, Spec, Split, text};
use crate::harness::{Context, Section, Step, StepId, Unavailable, files};
use crate::models::classifier::Embedder;
use crate::models::roberta::{Published, Roberta};
use crate::models::{Network, Parameters, Snapshot, Weights};
use crate::sources::hub;
use crate::text::Tokenizer;

const CODE: &str = include_str!("checkpoint.rs");
const VERSION: &str = "version.json";
const VECTORS: &str = "vectors.safetensors";
/// The sizes of a base model, for guesses at the time before its config has been read.
const BASE_WEIGHTS: usize = 85_000_000;
const BASE_WIDTH: usize = 768;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// A name on the model hub, or a folder beside the spec.
    checkpoint: String,
    /// A branch, tag or commit on the hub.
    revision: Option<String>,
    #[serde(default)]
    init: Init,
    /// Keeps the encoder as it starts. With no Bi-LSTM, each sample is then encoded only once.
    #[serde(default)]
    frozen: bool,
    /// The encoder's peak learning rate.
    #[serde(default = "fine_tuning_rate")]
    encoder_rate: f64,
    #[serde(default)]
    classifier: ClassifierSpec,
}

fn fine_tuning_rate() -> f64 {
    2e-5
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Init {
    /// The checkpoint's weights.
    #[default]
    Published,
    /// Its sizes and tokenizer, with random weights.
    Random,
}

impl Predictor for Settings {
    fn check(&self, _: &Spec, table: &Section) -> Result<()> {
        let named = !self.checkpoint.trim().is_empty();
        table.require("checkpoint", named, "must be a hub name or a folder")?;
        self.classifier.check(&table.at("classifier"))?;
        check_positive(table, "encoder_rate", self.encoder_rate)
    }

    fn remarks(&self) -> Vec<&'static str> {
        let random = (self.init == Init::Random).then_some("random weights");
        random
            .into_iter()
            .chain(self.frozen.then_some("frozen"))
            .collect()
    }

    fn plan(&self, planner: &mut Planner, dataset: &str) -> Learner {
        let source = Source::plan(planner, self);
        let fitter = Fitter::new(planner, self.classifier);
        let once = self.frozen && self.classifier.lstm == 0;
        let vectors = once.then(|| source.vectors_step(planner, dataset, fitter));
        let inputs = [source.step].into_iter().chain(vectors).collect();
        let (frozen, rate) = (self.frozen, self.encoder_rate);
        let fit = move |split: &Split, context: &Context| {
            let mut fitted = if let Some(vectors) = vectors {
                let bytes = std::fs::read(context.input(vectors).folder().join(VECTORS))?;
                let vectors = Snapshot::from_bytes(&bytes)?;
                let rows = (0..vectors.0.len()).map(|row| &vectors.0[&row.to_string()][..]);
                fitter.on_vectors(&rows.collect::<Vec<_>>(), split, context)?
            } else {
                let (published, tokenizer) = source.open(context)?;
                let encoder = Encoder {
                    tokenizer: &tokenizer,
                    config: published.config().clone(),
                    weights: source.weights(&published),
                    frozen,
                    rate,
                };
                fitter.on_encoder(&encoder, split, context)?
            };
            let version = source.version(context)?.into();
            fitted.details.insert("checkpoint".into(), version);
            Ok(fitted)
        };
        let code = training::code(&[CODE, classifier::CODE].concat(), planner.hardware);
        let mut learner = Learner::new(&fitter.training, &code, fit);
        learner.inputs = inputs;
        if !once {
            learner.seconds = fitter.seconds(BASE_WEIGHTS, BASE_WIDTH);
        }
        learner
    }
}

#[derive(Clone)]
struct Location {
    name: String,
    /// Where it is, if it is a folder.
    local: PathBuf,
}

impl Location {
    fn fetch(&self, revision: Option<&str>) -> Result<PathBuf> {
        if self.local.is_dir() {
            return Ok(self.local.clone());
        }
        hub::fetch(&self.name, revision).map_err(|error| Unavailable(format!("{error:#}")).into())
    }
}

/// A checkpoint, with the step that fetches it and notes its version.
#[derive(Clone)]
struct Source {
    location: Location,
    init: Init,
    step: StepId,
}

impl Source {
    fn plan(planner: &mut Planner, settings: &Settings) -> Self {
        let location = Location {
            name: settings.checkpoint.clone(),
            local: planner.experiment.folder.join(&settings.checkpoint),
        };
        let (fetched, revision) = (location.clone(), settings.revision.clone());
        let work = move |context: &Context| {
            let folder = fetched.fetch(revision.as_deref())?;
            let version = hub::version(&folder);
            let place = || format!("the checkpoint {}", fetched.name);
            context.write_json(VERSION, &version.with_context(place)?)
        };
        let local = location.local.clone();
        let step = Step::new("checkpoint", work)
            .settings(&(&settings.checkpoint, &settings.revision))
            .code(&[CODE])
            .watch(move || match local.is_dir() {
                true => hub::version(&local),
                false => Ok(String::new()),
            })
            .seconds(10.0);
        Self {
            location,
            init: settings.init,
            step: planner.graph.add(step),
        }
    }

    fn version(&self, context: &Context) -> Result<String> {
        context.input(self.step).read_json(VERSION)
    }

    fn open(&self, context: &Context) -> Result<(Published, Tokenizer)> {
        let version = self.version(context)?;
        let folder = self.location.fetch(Some(&version))?;
        ensure!(
            hub::version(&folder)? == version,
            "the checkpoint {} changed during the run; run again",
            self.location.name
        );
        let published = Published::open(&folder)?;
        let tokenizer = Tokenizer::from_checkpoint(&folder)?;
        ensure!(
            tokenizer.size() <= published.config().vocabulary,
            "the tokenizer of {} has {} tokens, but its model only {}; use the two as published",
            self.location.name,
            tokenizer.size(),
            published.config().vocabulary
        );
        Ok((published, tokenizer))
    }

    fn weights<'a>(&self, published: &'a Published) -> Option<&'a dyn Weights> {
        (self.init == Init::Published).then_some(published)
    }

    /// The frozen encoder's pooled vector of each sample, named by its row.
    fn vectors_step(&self, planner: &mut Planner, dataset: &str, fitter: Fitter) -> StepId {
        let (source, bodies, seed) = (self.clone(), planner.bodies(dataset), planner.spec().seed);
        let (max_tokens, precision) = (fitter.training.max_tokens, fitter.training.precision);
        let pooling = fitter.classifier.pooling;
        let work = move |context: &Context| {
            let (published, tokenizer) = source.open(context)?;
            let (config, bodies) = (published.config(), text::read(context.input(bodies))?);
            let parameters = Parameters::new(&fitter.hardware.device(precision)?);
            let builder = parameters.builder(seed).frozen(true);
            let encoder = Roberta::new(&builder.trained(source.weights(&published)), config)?;
            let embedder = Embedder { encoder, pooling };
            let mut vectors = Snapshot::default();
            for some in bodies.chunks(32) {
                let encode = |body: &String| tokenizer.encode(body, config.longest(max_tokens));
                let ids = some.iter().map(encode).collect::<Result<Vec<_>>>()?;
                for vector in embedder
                    .infer(parameters.device(), &ids)?
                    .chunks(config.width)
                {
                    vectors.0.insert(vectors.0.len().to_string(), vector.into());
                }
                context.progress(vectors.0.len(), bodies.len());
            }
            files::write(&context.output(VECTORS), vectors.to_bytes()?)
        };
        let random_seed = (self.init == Init::Random).then_some(seed);
        let step = Step::new(format!("encode/{dataset}"), work)
            .settings(&(random_seed, pooling, max_tokens, precision))
            .code(&training::code(CODE, fitter.hardware))
            .inputs([self.step, bodies])
            .seconds(training::seconds(BASE_WEIGHTS, 25_000));
        planner.graph.add(step)
    }
}
