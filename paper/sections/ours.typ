#import "../common.typ": *

== Beyond the body <ours>

The study leaves the code before the `try` to future work. Our two further models read that and more. They see a statement in
several _views_, each a bag of terms: the body's text; its calls, subscripts and operators; its shape, with names blanked; what it
raises, and what the functions that it calls raise; the earlier statements that bear on it; the enclosing function and class; and
the module's name. No view reads a handler, in the statement's own file or in any other.

#topic[TF-IDF-context] This is the linear model on all the views, and learns from the same samples as the body-only rows.
#if has("tfidf-context") [It #against("tfidf-context", "tfidf").] else [It was not run.]
Given only the body and the earlier statements, it #against("body-and-before", "tfidf", experiment: "before").

#topic[Catchwise]
#if has("catchwise") [
  #let own = settings("catchwise")
  #let others = provenance("pytorch", "catchwise").folds.map(fold => fold.details.other_statements)
  Our own model averages the logits of a linear model and of #own.networks networks, each with one hidden layer of #own.hidden units.
  It also learns from the other statements of the whole corpus that catch one of the labels. That adds about
  #count(int(calc.round(others.sum() / others.len(), digits: -2))) statements to a PyTorch split, with copies of validation and test
  samples kept out. Its probabilities are conditioned on there being a label, and scaled on the validation fold. It thus sees more code and more data than the study's
  models, and its score says nothing about their architecture.

  #let rival(dataset) = best(dataset, body-only(dataset))
  It scores #on-each(it => mean(score(it, "catchwise"))).
  #if frameworks.all(it => rival(it) == "tfidf") [
    TF-IDF has the highest mean among the body-only rows, and Catchwise #against("catchwise", "tfidf").
  ] else [It #against("catchwise", "tfidf").]
  #if has("tfidf-context") [It #against("catchwise", "tfidf-context").]
] else [Our own model was not run.]

#let strangers = (experiment: "protocol-projects")
#let tried = models("pytorch", ..strangers)
#if "catchwise" in tried [
  #figure(
    caption: [On unseen projects: mean and standard deviation over #score("pytorch", "tfidf", ..strangers).folds folds, a project each.],
    ruled((1fr, auto, auto), (left, center, center), ([Model], [P\@1], [AUPRC]), frameworks.map(dataset => (
      band(3, title(dataset)),
      tried.map(model => (name(model), ..("p_at_1", "auprc").map(it => spread(score(dataset, model, metric: it, ..strangers))))),
    ))),
  ) <unseen>

  #topic[Unseen projects] A tool meets projects that it was not trained on, and its user reads the first suggestion. @unseen holds out
  each project in turn, and no model learns from any of its statements. In P\@1, Catchwise #against("catchwise", "tfidf", metric: "p_at_1", ..strangers).
  In AUPRC it #against("catchwise", "tfidf", ..strangers).
]
