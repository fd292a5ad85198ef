//! Gathers the causes and the precedents of one statement, and weighs them into [`Evidence`].

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use python::builtins;
use python::digest::{Act, ActKind};
use python::views::View;
use sparse::Terms;

use crate::causes::{self, Cause, Causes};
use crate::evidence::{Candidate, Evidence, Measure, Signal};
use crate::file::{File, LinkKind, Statement, is_broad};
use crate::precedents::{self, Precedent, Precedents};
use crate::project::{Project, Tally};
use crate::terms::term;
use crate::types::{Type, Types};
use crate::{mentions, similarity};

/// Limits how many classes the causes and the precedents may put forward.
const MAX_CANDIDATES: usize = 14;
/// Below these shares, a class gets no signal from the project, from a link or from a term.
const MIN_PROJECT_SHARE: f32 = 0.01;
const MIN_LINK_SHARE: f32 = 0.05;
const MIN_TERM_SHARE: f32 = 0.15;

/// All that was found for one statement.
pub struct Inquiry<'a> {
    pub file: &'a File,
    pub statement: &'a Statement,
    pub types: Types<'a>,
    pub causes: Causes<'a>,
    pub precedents: Precedents<'a>,
    /// The classes that [`Self::evidence`] named.
    pub classes: BTreeMap<String, Rc<Type<'a>>>,
    /// What the statement itself adds to the project's counts.
    own_tallies: BTreeSet<Tally>,
}

impl Project {
    /// Returns a statement's evidence. Also translates some resolved names into those that its
    /// candidates would have, so that training can tell which candidates are right.
    pub fn evidence(
        &self,
        file: &File,
        statement: &Statement,
        names: &[String],
    ) -> (Evidence, Vec<String>) {
        let mut inquiry = Inquiry::new(self, file, statement);
        let evidence = inquiry.evidence();
        let translated = names.iter().map(|name| {
            let class = inquiry.types.get(file, name);
            class.map_or(name.into(), |class| class.name.clone())
        });
        (evidence, translated.collect())
    }
}

impl<'a> Inquiry<'a> {
    /// `file` must be one of the project's files, and `statement` one of that file's.
    pub fn new(project: &'a Project, file: &'a File, statement: &'a Statement) -> Self {
        let mut types = Types::new(project, file);
        let causes = causes::find(&mut types, file, statement);
        Self {
            file,
            statement,
            precedents: precedents::find(&mut types, file, statement, &causes),
            causes,
            types,
            classes: BTreeMap::new(),
            own_tallies: Tally::of_statement(file, statement),
        }
    }

    pub fn evidence(&mut self) -> Evidence {
        let mut signals = Signals::default();
        self.weigh_causes(&mut signals);
        self.weigh_precedents(&mut signals);
        signals.keep_strongest(MAX_CANDIDATES);
        self.weigh_file_and_terms(&mut signals);
        self.weigh_project(&mut signals);
        for ((name, signal), value) in
            mentions::signals(self.types.project, self.file, self.statement)
        {
            if let Some(class) = self.types.get(self.file, name) {
                signals.at_least(&class, signal, value);
            }
        }

        let mut candidates = Vec::new();
        for (name, (class, values)) in signals.0 {
            candidates.push(candidate(&class, values));
            self.classes.insert(name, class);
        }
        Evidence {
            raises: self.raises_view(),
            measures: Measure::ALL.map(|measure| self.measure(measure)),
            candidates,
        }
    }

    /// Lists what the body does itself.
    pub fn acts(&self) -> impl Iterator<Item = &'a Act> + use<'a> {
        self.statement.acts.iter()
    }

    /// Checks whether the table of facts knows all that the body calls.
    pub fn knows_every_call(&self) -> bool {
        self.causes.unknown_calls.is_empty() && !self.calls_back()
    }

    /// Checks whether the body runs code that is chosen at run time.
    pub fn calls_back(&self) -> bool {
        self.acts()
            .any(|act| act.kind == ActKind::Callback || runs_other_code(&act.name))
    }

    fn measure(&self, measure: Measure) -> f32 {
        let scaled = |count: usize| (count as f32).ln_1p() / 3.0;
        match measure {
            Measure::AllCallsKnown => f32::from(self.knows_every_call()),
            Measure::Acts => scaled(self.statement.acts.len()),
            Measure::UnknownCalls => scaled(self.causes.unknown_calls.len()),
            Measure::NearbyPrecedents => scaled(self.precedents.nearby.len()),
            Measure::ProjectPrecedents => scaled(self.count_others(Tally::AnySpecificType).isqrt()),
            Measure::RemoteUnknownCalls => scaled(self.causes.remote_unknowns.isqrt()),
            Measure::BestSimilarity => self
                .precedents
                .alike
                .first()
                .map_or(0.0, |closest| closest.weight),
        }
    }

    /// Returns the terms of [`View::Raises`].
    fn raises_view(&self) -> Terms {
        let mut terms = self.causes.terms.clone();
        for cause in &self.causes.all {
            // The name of a project's class means nothing in another project.
            let name = if cause.class.home.is_some() {
                "own"
            } else {
                &cause.class.name
            };
            for name in [name].into_iter().chain(cause.class.builtin_base()) {
                terms.push(term(View::Raises, &[cause.grade().word, name]));
            }
        }
        // With this term always present, a lone weak cause cannot fill the whole view.
        let unknown = self.causes.unknown_calls.len().min(3).to_string();
        terms.push(term(View::Raises, &["unknown", &unknown]));
        Terms::from_iter(terms).distinct()
    }

    fn weigh_causes(&mut self, signals: &mut Signals<'a>) {
        // Each act of the body counts once for a class, by its strongest route.
        let mut strongest = BTreeMap::new();
        for cause in &self.causes.all {
            let (
                class,
                Grade {
                    signal, strength, ..
                },
            ) = (&cause.class, cause.grade());
            let value = if signal == Signal::DeepRaise {
                2.0 * strength
            } else {
                1.0
            };
            signals.at_least(class, signal, value);
            if matches!(signal, Signal::Fact | Signal::GuessedFact) && !cause.start.is_inner {
                signals.at_least(class, Signal::OuterFact, 1.0);
            }
            let key = (&class.name, cause.start.line, &cause.start.name);
            let (_, best) = strongest.entry(key).or_insert((class, strength));
            *best = best.max(strength);

            let home = class.home.map_or(self.file, |(home, _)| home);
            let signal = cause
                .fact
                .map_or(Signal::BaseOfRaise, |_| Signal::BaseOfFact);
            for ancestor in class
                .ancestors
                .iter()
                .filter(|ancestor| !is_broad(ancestor))
            {
                if let Some(base) = self.types.get(home, ancestor)
                    && base.is_a("BaseException")
                {
                    signals.at_least(&base, signal, strength);
                }
            }
        }
        let total: f32 = strongest.values().map(|(_, strength)| strength).sum();
        for (class, strength) in strongest.into_values() {
            *signals.value(class, Signal::CauseShare) += strength / (total + 0.25);
        }
    }

    fn weigh_precedents(&self, signals: &mut Signals<'a>) {
        let Precedents { alike, linked, .. } = &self.precedents;
        for (signal, power, prior) in [(Signal::Similar, 2, 0.05), (Signal::MostSimilar, 5, 0.002)]
        {
            for (class, share) in shares(alike, power, prior) {
                signals.at_least(class, signal, share);
            }
        }
        for precedent in alike {
            for class in &precedent.caught {
                signals.at_least(class, Signal::ClosestSimilarity, precedent.weight);
            }
        }

        let calls = linked
            .iter()
            .filter(|linked| linked.link.kind == LinkKind::Namesake);
        let weight_of_calls: f32 = calls.map(|call| call.idf * call.idf).sum();
        for linked in linked {
            let signal = match linked.link.kind {
                LinkKind::Callee => Signal::SameCallee,
                LinkKind::Namesake => Signal::SameName,
                LinkKind::Body => Signal::SameBody,
                LinkKind::Shape => Signal::SameShape,
                LinkKind::Function => Signal::SameFunction,
                LinkKind::Container => Signal::SameContainer,
            };
            for (class, share) in shares(&linked.precedents, 1, 0.7) {
                if share < MIN_LINK_SHARE {
                    continue;
                }
                signals.at_least(class, signal, share);
                if signal == Signal::SameName {
                    *signals.value(class, Signal::AllCallees) +=
                        share * linked.idf * linked.idf / weight_of_calls;
                }
            }
        }
    }

    /// Adds what the nearby statements catch, and what those that share single terms do.
    fn weigh_file_and_terms(&mut self, signals: &mut Signals<'a>) {
        for (class, share) in shares(&self.precedents.nearby, 1, 1.5) {
            if class.is_builtin() || signals.0.contains_key(&class.name) {
                signals.at_least(class, Signal::InFile, share);
            }
        }
        let by_terms = similarity::by_terms(self.types.project, self.file, self.statement);
        for (name, shares) in builtins::all().zip(by_terms) {
            if shares.best >= MIN_TERM_SHARE
                && let Some(class) = self.types.get(self.file, name)
            {
                signals.at_least(&class, Signal::BestTerm, shares.best);
                signals.at_least(&class, Signal::AllTerms, shares.overall);
            }
        }
    }

    /// Adds how often the whole project catches each class so far, and each of its common built-ins.
    fn weigh_project(&mut self, signals: &mut Signals<'a>) {
        let total = self.count_others(Tally::AnySpecificType) + 5;
        let share = |count: usize| count as f32 / total as f32;
        let mut common = Vec::new();
        for name in builtins::all() {
            let count = self.count_others(Tally::of_class(name));
            if share(count) >= MIN_PROJECT_SHARE {
                common.extend(self.types.get(self.file, name).map(|class| (class, count)));
            }
        }

        let named = Vec::from_iter(signals.0.values().map(|(class, _)| class.clone()));
        for class in named.iter().chain(common.iter().map(|(class, _)| class)) {
            let count = self.count_others(Tally::of_class(&class.name));
            let is_relative = |other: &Type| other.name != class.name && other.is_related_to(class);
            let relatives = common.iter().filter(|(other, _)| is_relative(other));
            let count_of_relatives: usize = relatives.map(|(_, count)| count).sum();
            signals.at_least(class, Signal::InProject, share(count).sqrt());
            signals.at_least(
                class,
                Signal::InFamily,
                count as f32 / (count + count_of_relatives + 2) as f32,
            );
        }
    }

    /// Counts the project's statements that catch something. This statement's own handlers must not count.
    fn count_others(&self, tally: Tally) -> usize {
        let own = usize::from(self.own_tallies.contains(&tally));
        self.types.project.count(&tally).saturating_sub(own)
    }
}

/// The values of the signals so far, by the name of their class.
#[derive(Default)]
struct Signals<'a>(BTreeMap<String, (Rc<Type<'a>>, Values)>);

type Values = BTreeMap<Signal, f32>;

impl<'a> Signals<'a> {
    fn value(&mut self, class: &Rc<Type<'a>>, signal: Signal) -> &mut f32 {
        let entry = self.0.entry(class.name.clone());
        let (_, values) = entry.or_insert_with(|| (class.clone(), Values::new()));
        values.entry(signal).or_default()
    }

    fn at_least(&mut self, class: &Rc<Type<'a>>, signal: Signal, minimum: f32) {
        let value = self.value(class, signal);
        *value = value.max(minimum);
    }

    /// Keeps the classes whose values have the largest sums.
    fn keep_strongest(&mut self, count: usize) {
        let mut classes = Vec::from_iter(std::mem::take(&mut self.0));
        let sum = |values: &Values| values.values().sum::<f32>();
        classes.sort_by(|(_, (_, left)), (_, (_, right))| sum(right).total_cmp(&sum(left)));
        self.0.extend(classes.into_iter().take(count));
    }
}

fn candidate(class: &Type, mut values: Values) -> Candidate {
    if !class.is_builtin() {
        let origin = class
            .home
            .map_or(Signal::DefinedByLibrary, |_| Signal::DefinedByProject);
        values.insert(origin, 1.0);
    }
    let stored = values
        .into_iter()
        .map(|(signal, value)| (signal as u8, (value * 255.0).round() as u8));
    Candidate {
        name: class.name.clone(),
        base: class.builtin_base().map(String::from),
        signals: stored.filter(|&(_, value)| value > 0).collect(),
    }
}

/// Checks whether a call runs, or waits for, code that it is handed.
fn runs_other_code(callee: &str) -> bool {
    matches!(
        callee,
        "eval" | "exec" | "asyncio.to_thread" | "asyncio.wrap_future"
    ) || callee.ends_with(".run_in_executor")
}

/// Says how a cause counts as evidence.
pub struct Grade {
    signal: Signal,
    /// The word for the cause in its term. Stored models depend on it.
    word: &'static str,
    /// Says how much the cause counts beside others, from 0 to 1.
    pub strength: f32,
}

impl Cause<'_> {
    pub fn grade(&self) -> Grade {
        let (_, raiser) = self.end;
        let (signal, word, strength) = match (self.depth, self.fact, self.is_sure) {
            (0, None, _) => (Signal::Raised, "raised", 1.0),
            (0, Some(fact), true) if fact.is_usual => (Signal::Fact, "fact", 1.0),
            (0, Some(fact), _) if fact.is_usual => (Signal::GuessedFact, "guess", 0.5),
            (0, Some(_), _) => (Signal::LesserFact, "lesser", 0.15),
            (1, None, true) if raiser.kind == ActKind::Documents => {
                (Signal::CalleeDocuments, "callee", 1.0)
            }
            (1, None, true) => (Signal::CalleeRaises, "callee", 0.9),
            (1, None, false) => (Signal::CalleeMayRaise, "namesake", 0.45),
            (1, Some(_), true) => (Signal::CalleeFact, "inner", 0.3),
            (depth, None, true) => (Signal::DeepRaise, "deep", 1.0 / depth as f32),
            (_, None, false) => (Signal::DeepRaise, "deep", 0.2),
            _ => (Signal::DeepRaise, "remote", 0.1),
        };
        Grade {
            signal,
            word,
            strength,
        }
    }
}

/// Returns each class's share of the precedents' weight, with every weight raised to `power`. The
/// `prior` is weight that goes to no class, so that a single precedent does not look certain.
fn shares<'a, 'b>(
    precedents: &'b [Precedent<'a>],
    power: i32,
    prior: f32,
) -> impl Iterator<Item = (&'b Rc<Type<'a>>, f32)> {
    let (mut sums, mut total) = (BTreeMap::new(), prior);
    for precedent in precedents {
        let weight = precedent.weight.powi(power);
        total += weight;
        for class in &precedent.caught {
            let (_, sum) = sums.entry(&class.name).or_insert((class, 0.0));
            *sum += weight;
        }
    }
    sums.into_values()
        .map(move |(class, sum)| (class, sum / total))
}
