//! Logistic regression on the TF-IDF of a body and of its context.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Predictor, tfidf};
use crate::exceptions::context::{self, ViewSpec};
use crate::exceptions::{Input, Learner, Planner, Spec};
use crate::harness::Section;
use crate::text::ViewTfIdf;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The inverse of the strength of the L2 penalty, as in scikit-learn.
    c: f64,
    views: ViewSpec,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            c: 30.0,
            views: ViewSpec::default(),
        }
    }
}

impl Predictor for Settings {
    fn check(&self, _: &Spec, table: &Section) -> Result<()> {
        tfidf::check_c(self.c, table)?;
        self.views.check(&table.at("views"))
    }

    fn remarks(&self) -> Vec<&'static str> {
        vec!["sees context"]
    }

    fn plan(&self, planner: &mut Planner, dataset: &str) -> Learner {
        let (c, lengths, source) = (self.c, self.views.lengths(), planner.views(dataset));
        let code = (include_str!("tfidf_context.rs"), tfidf::CODE, context::CODE);
        let mut learner = Learner::new(&(), &[code], move |split, step| {
            let views = context::read(step.input(source))?;
            let training = Vec::from_iter(split.training.iter().map(|it| &views[it.input.row]));
            let features = ViewTfIdf::fit(&training, &lengths, 1);
            let row = |input: &Input| features.transform(&views[input.row]);
            tfidf::regress(split, row, features.size(), c)
        });
        learner.inputs.push(source);
        learner
    }
}
