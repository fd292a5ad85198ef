//! Turns an experiment into steps, from its settings alone.
//!
//! Each encoder is trained in a step of its own, so the members of a model train side by side. The
//! model's folder and threshold are made before any step opens a test program.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};
use harness::study::{Checkpoint, Plan, PlannedDataset, Row};
use harness::{Context, Graph, Step, StepId};
use nn::hardware::{Compute, Hardware, PrecisionSpec};

use crate::cost::Estimator;
use crate::encoders::{Encoder, Fitting, Kind, TrainingSet};
use crate::evaluation::Evaluator;
use crate::model::{Manifest, Member};
use crate::parts::{Part, Role};
use crate::recording;
use crate::scaling::Scaling;
use crate::spec::{Experiment, ModelSpec};
use crate::vectors::Vector;

/// The folder of a training step that holds the encoder.
const ENCODER: &str = "encoder";
/// The file in which a step writes its embeddings.
const VECTORS: &str = "vectors.bin";

/// One encoder of a model, with the steps that train it and that embed the validation and the test
/// programs.
#[derive(Clone)]
struct PlannedEncoder {
    name: String,
    weight: f64,
    train: StepId,
    validate: StepId,
    embed: StepId,
}

/// Adds the steps of one data set to the graph.
struct Planner<'a> {
    experiment: &'a Experiment,
    graph: &'a mut Graph,
    hardware: Hardware,
    dataset: &'a str,
    programs: StepId,
    /// The step of every data set, by name.
    sources: &'a BTreeMap<&'a str, StepId>,
}

pub fn plan(experiment: &Experiment, graph: &mut Graph, hardware: Hardware) -> Plan {
    let (spec, mut datasets, mut rows) = (&experiment.spec, Vec::new(), Vec::new());
    let steps = spec
        .datasets
        .iter()
        .map(|(name, table)| (name, table.step(name, &experiment.folder)));
    let sources = &BTreeMap::from_iter(steps.map(|(name, step)| (name, graph.add(step))));
    for (dataset, table) in spec.datasets.iter() {
        let programs = sources[dataset];
        datasets.push(PlannedDataset {
            name: dataset.into(),
            title: table.title.as_deref().unwrap_or(dataset).into(),
            step: programs,
        });
        let mut planner = Planner {
            experiment,
            graph,
            hardware,
            dataset,
            programs,
            sources,
        };
        rows.extend(
            spec.rows().map(|(name, model)| {
                planner.row(name, model.title.as_deref().unwrap_or(name).into())
            }),
        );
    }
    Plan::new(graph, datasets, rows)
}

impl Planner<'_> {
    fn row(&mut self, model: &str, caption: String) -> Row {
        let mut encoders = Vec::new();
        for (name, member, weight) in self.experiment.spec.members(model) {
            let copies = member.kind.training().map_or(1, |training| training.copies);
            for copy in 1..=copies {
                let name = if copies > 1 {
                    format!("{name}/{copy}")
                } else {
                    name.into()
                };
                encoders.push(self.encoder(name, member, copy, weight / copies as f64));
            }
        }
        let folder = self.model(model, encoders.clone());
        let test = self.test(model, folder, encoders.clone());
        // `recording::record` takes the model and then the training steps from the start of the inputs.
        let trainings = encoders.iter().map(|encoder| encoder.train);
        let embeddings = (encoders.iter()).flat_map(|encoder| [encoder.validate, encoder.embed]);
        let steps = trainings.chain(embeddings);
        Row {
            dataset: self.dataset.into(),
            model: model.into(),
            caption,
            dataset_step: self.programs,
            folds: vec![test],
            tunings: vec![folder],
            inputs: [folder].into_iter().chain(steps).collect(),
            export: Some(folder),
        }
    }

    /// Adds a step that reads the data set's programs.
    fn add(&mut self, step: Step) -> StepId {
        self.graph.add(step.inputs([self.programs]))
    }

    /// Adds the steps of one copy of an encoder. Rows that train it alike share its training step.
    fn encoder(
        &mut self,
        name: String,
        model: &ModelSpec,
        copy: usize,
        weight: f64,
    ) -> PlannedEncoder {
        let Experiment { spec, folder } = self.experiment;
        let (kind, programs, pair_seed) = (&model.kind, self.programs, spec.seed);
        let teacher_names =
            Vec::from_iter(spec.teachers(model, self.dataset).map(|(name, _)| name));
        let teachers = Vec::from_iter(teacher_names.iter().map(|name| self.sources[name]));
        let others = teacher_names.iter().filter(|&&name| name != self.dataset);
        let other_datasets =
            Vec::from_iter(others.map(|&name| (name.to_owned(), self.sources[name])));
        // TF-IDF has no network, so neither the hardware nor the spec's precision reaches it.
        let (hardware, precision) = match kind.training() {
            Some(_) => (self.hardware, spec.precision),
            None => (Hardware::Cpu, PrecisionSpec::F32),
        };
        let compute = Compute::new(hardware, precision);
        let source = match kind {
            Kind::Checkpoint(table) => Some(Checkpoint::plan(
                &table.checkpoint,
                table.revision.as_deref(),
                sources::hub::Parts::All,
                folder,
                self.graph,
            )),
            _ => None,
        };
        let checkpoint = source.as_ref().map(|encoder| encoder.step);
        let estimator = Estimator {
            teachers: teachers.clone(),
            programs,
            kind: kind.clone(),
            checkpoint: source.clone(),
        };
        let single_copy = kind.single_copy();
        let settings = (single_copy.clone(), copy, pair_seed, precision);
        let inputs = Vec::from_iter(teachers.iter().copied().chain(checkpoint));
        let train = move |context: &Context| {
            let outputs = || teachers.iter().map(|&teacher| context.input(teacher));
            let parts = outputs().map(|output| Part::read(output, Role::Train));
            let evaluators =
                outputs().map(|output| Evaluator::read(output, Role::Validation, pair_seed));
            let fitting = Fitting {
                context,
                compute,
                seed: files::derive_seed(&(pair_seed, copy)),
                train: &TrainingSet::new(parts.collect::<Result<_>>()?),
                evaluators: &evaluators.collect::<Result<Vec<_>>>()?,
            };
            let (encoder, log) = fitting.fit(&single_copy, source.as_ref())?;
            encoder.save(&context.output(ENCODER))?;
            context.write_json(recording::LOG, &log)
        };
        let training = estimator.clone();
        let step = Step::new(format!("train/{}/{name}", teacher_names.join("+")), train);
        let step = step.settings(&settings).on(compute).inputs(inputs);
        let train = self
            .graph
            .add(step.cost(move |known| training.training(known)));

        let [validate, embed] =
            [("validate", Role::Validation), ("embed", Role::Test)].map(|(verb, role)| {
                let (dataset, others) = (self.dataset.to_owned(), other_datasets.clone());
                let work = move |context: &Context| {
                    let part = Part::read(context.input(programs), role)?;
                    for (other, step) in &others {
                        check_unseen((&dataset, role, &part), other, *step, context)?;
                    }
                    let encoder = Encoder::load(&context.input(train).folder().join(ENCODER))?;
                    write_vectors(context, &encoder.embed(&part.texts, compute, context)?)
                };
                let estimator = estimator.clone();
                let step = Step::new(format!("{verb}/{}/{name}", self.dataset), work);
                let others = other_datasets.iter().map(|(_, step)| *step);
                let step = step.inputs([train]).inputs(others).on(compute);
                self.add(step.cost(move |known| estimator.embedding(known, role)))
            });
        PlannedEncoder {
            name,
            weight,
            train,
            validate,
            embed,
        }
    }

    /// Adds the step that chooses the threshold and writes the folder that `catchwise similar` takes.
    fn model(&mut self, model: &str, encoders: Vec<PlannedEncoder>) -> StepId {
        let (programs, seed) = (self.programs, self.experiment.spec.seed);
        let members = Vec::from_iter(encoders.iter().map(|encoder| Member {
            name: encoder.name.clone(),
            weight: encoder.weight,
        }));
        // The seed draws the pairs, and TF-IDF's vectors alone would not tell it.
        let (neighbours, teachers) = self.scaling(model);
        let settings = (members.clone(), seed, neighbours);
        let trained = Vec::from_iter(
            encoders
                .iter()
                .flat_map(|encoder| [encoder.train, encoder.validate])
                .chain(teachers.iter().copied()),
        );
        let seconds = if neighbours > 0 { 10.0 } else { 2.0 };
        let work = move |context: &Context| {
            let evaluator = Evaluator::read(context.input(programs), Role::Validation, seed)?;
            let folder = &context.output("");
            if neighbours > 0 {
                Scaling::save(&find_centres(context, &encoders, &teachers)?, folder)?;
            }
            let scaling = Scaling::load(folder, neighbours)?;
            let vectors = read_joined(context, &encoders, |encoder| encoder.validate, scaling)?;
            for (index, encoder) in encoders.iter().enumerate() {
                let from = context.input(encoder.train).folder().join(ENCODER);
                copy_folder(&from, &context.output(&Manifest::member_folder(index)))?;
            }
            let manifest = Manifest {
                validation: evaluator.validate(&vectors),
                members: members.clone(),
                neighbours,
            };
            manifest.write(folder)
        };
        let step = Step::new(format!("model/{}/{model}", self.dataset), work);
        self.add(step.settings(&settings).inputs(trained).seconds(seconds))
    }

    /// Returns a model's number of neighbours. If it has any, also returns the data sets that its members learn from.
    fn scaling(&self, model: &str) -> (usize, Vec<StepId>) {
        let spec = &self.experiment.spec;
        let neighbours = spec.neighbours(model);
        let members = spec.members(model).filter(|_| neighbours > 0);
        let teachers = members.flat_map(|(_, member, _)| spec.teachers(member, self.dataset));
        let names = BTreeSet::from_iter(teachers.map(|(name, _)| name));
        (
            neighbours,
            names.into_iter().map(|name| self.sources[name]).collect(),
        )
    }

    /// Adds the step that scores the test programs. It waits for `folder`, which fixes the threshold.
    fn test(&mut self, model: &str, folder: StepId, encoders: Vec<PlannedEncoder>) -> StepId {
        let (programs, seed) = (self.programs, self.experiment.spec.seed);
        let embedded = Vec::from_iter(encoders.iter().map(|encoder| encoder.embed));
        let work = move |context: &Context| {
            let evaluator = Evaluator::read(context.input(programs), Role::Test, seed)?;
            let manifest = Manifest::load(context.input(folder).folder())?;
            let scaling = Scaling::load(context.input(folder).folder(), manifest.neighbours)?;
            let vectors = read_joined(context, &encoders, |encoder| encoder.embed, scaling)?;
            recording::write_test(&evaluator, &vectors, manifest.validation.threshold, context)
        };
        let step = Step::new(format!("test/{}/{model}", self.dataset), work);
        let step = step.settings(&seed).inputs([folder]).inputs(embedded);
        self.add(step.seconds(8.0))
    }
}

/// Refuses a part with a program that the model has met in an earlier part of another data set.
fn check_unseen(
    (dataset, role, part): (&str, Role, &Part),
    other: &str,
    other_step: StepId,
    context: &Context,
) -> Result<()> {
    for &earlier in &Role::ALL[..role as usize] {
        let seen = HashSet::<_>::from_iter(Part::read(context.input(other_step), earlier)?.texts);
        if let Some(index) = part.texts.iter().position(|text| seen.contains(text)) {
            bail!(
                "{} is in `{}` of datasets.{dataset} and in `{}` of datasets.{other}, so its score would not be of an unseen program; split the two alike, or take {other:?} out of `learns_from`",
                part.names[index],
                role.name(),
                earlier.name()
            );
        }
    }
    Ok(())
}

fn write_vectors(context: &Context, vectors: &[Vector]) -> Result<()> {
    let mut file = BufWriter::new(File::create(context.output(VECTORS))?);
    vectors
        .iter()
        .try_for_each(|vector| vector.write(&mut file))?;
    Ok(file.flush()?)
}

/// Returns the model's vector of each program. `step` picks the step that wrote an encoder's vectors.
fn read_joined(
    context: &Context,
    encoders: &[PlannedEncoder],
    step: fn(&PlannedEncoder) -> StepId,
    scaling: Option<Scaling>,
) -> Result<Vec<Vector>> {
    let mut members = Vec::new();
    for encoder in encoders {
        let file = File::open(context.input(step(encoder)).folder().join(VECTORS))?;
        members.push((encoder.weight, Vector::read_all(BufReader::new(file))?));
    }
    let mut vectors = Vector::join_each(members);
    if let Some(scaling) = scaling {
        vectors.iter_mut().for_each(|vector| scaling.apply(vector));
    }
    Ok(vectors)
}

/// Returns the model's mean vector for each training problem of some data sets.
fn find_centres(
    context: &Context,
    encoders: &[PlannedEncoder],
    teachers: &[StepId],
) -> Result<Vec<Vector>> {
    let mut problems = Vec::new();
    for &teacher in teachers {
        problems.extend(Scaling::sample(&Part::read(
            context.input(teacher),
            Role::Train,
        )?));
    }
    let (texts, mut members) = (problems.concat(), Vec::new());
    for planned in encoders {
        let encoder = Encoder::load(&context.input(planned.train).folder().join(ENCODER))?;
        members.push((
            planned.weight,
            encoder.embed(
                &texts,
                Compute::new(Hardware::Cpu, PrecisionSpec::F32),
                context,
            )?,
        ));
    }
    let mut vectors = Vector::join_each(members).into_iter();
    let centre = |solutions: &Vec<String>| {
        Vector::mean(&Vec::from_iter(vectors.by_ref().take(solutions.len())))
    };
    Ok(problems.iter().map(centre).collect())
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for file in fs::read_dir(from)? {
        let file = file?;
        fs::copy(file.path(), to.join(file.file_name()))?;
    }
    Ok(())
}
