#import "../common.typ": *

= Results <scores>

#let marked(model) = {
  name(model)
  if model in with-context { "†" } else if has(model) and settings(model).at("frozen", default: false) { " (frozen)" }
}
#let score-row(dataset, model) = if model in models(dataset) {
  let cell(metric) = spread(score(dataset, model, metric: metric), bold: model == best(dataset, models(dataset), metric: metric))
  (marked(model), ..metrics.keys().map(cell), cell("auprc_macro"))
} else { (marked(model), table.cell(colspan: 6, emph[not run])) }

#figure(
  scope: "parent",
  caption: [
    Mean and standard deviation over #score("pytorch", "proposed").folds folds. Bold marks the highest mean, whether or not its lead
    is more than noise. †~sees more than the body. Published figures are the study's, on its own corpus; we take the first of its two
    to be PyTorch's.
  ],
  ruled((auto,) + (1fr,) * 6, (left,) + (center,) * 6, ([Model], ..metrics.values(), [Macro AUPRC]), frameworks.map(dataset => (
    band(7, title(dataset)),
    (names.keys() + models(dataset)).dedup().map(model => score-row(dataset, model)),
    ([Proposed, as published], ..([–],) * 4, [#published(dataset)], [–]),
  ))),
) <table2>

#figure(
  scope: "parent",
  caption: [Precision against recall. The folds are pooled, so the areas differ a little from the means of @table2.],
  side-by-side(..frameworks.map(it => plot("table2/pr-" + it, "Precision-recall curves on " + title(it), width: 92%))),
) <curves>

#let pairs = (
  ("proposed", "bilstm"),
  ("proposed", "transformer"),
  ("proposed", "roberta-base"),
  ("transformer", "bilstm"),
  ("tfidf", "proposed"),
  ("tfidf-context", "tfidf"),
  ("catchwise", "tfidf"),
  ("catchwise", "tfidf-context"),
).filter(pair => pair.all(has))
#figure(
  caption: [
    Differences in AUPRC. Holm's _p_ is over all #difference("pytorch", "proposed", "bilstm").family pairs of models on a data set,
    of which these are some.
  ],
  scope: "parent",
  ruled(
    (auto,) + (1fr, auto, auto) * 2,
    (left,) + (right, right, left) * 2,
    ([], ..frameworks.map(it => (title(it), [_p_], [])).flatten()),
    pairs.map(((model, other)) => (
      [#name(model) − #name(other)],
      frameworks.map(it => difference(it, model, other)).map(test => (bare-gap(test), p-value(test), verdict(test))),
    )),
  ),
) <differences>

== The study's models

@table2 has the scores, @curves the curves and @differences the tests. The proposed model scores
#on-each(it => mean(score(it, "proposed"))), where the study reports #listed(frameworks.map(it => [#published(it)])). It
#against("proposed", "bilstm"). It #against("proposed", "transformer").

The linear model scores #on-each(it => mean(score(it, "tfidf"))). It #against("tfidf", "proposed").
#let seconds(model) = provenance("pytorch", model).folds.map(fold => fold.seconds).sum() / spec.folds.count
A PyTorch fold took #decimal(seconds("tfidf"), digits: 1)~s for it, and #decimal(seconds("proposed"), digits: 1)~s for the proposed
model, pre-training aside. At the threshold, the linear model's precision on PyTorch is #mean(score("pytorch", "tfidf", metric: "precision")) and its
recall #mean(score("pytorch", "tfidf", metric: "recall")), against #mean(score("pytorch", "proposed", metric: "precision")) and
#mean(score("pytorch", "proposed", metric: "recall")).

#include "ours.typ"
