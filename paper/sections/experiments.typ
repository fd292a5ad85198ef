#import "../common.typ": *

= What decides the score <experiments>

A network costs far more to train than the linear model, so these experiments use TF-IDF unless they are about a network.

== The protocol

#let labels = sweep("labels")
#let setting(sweep, value, label) = (label, ..frameworks.map(it => (
  count(record-at(sweep, value, it).census.samples),
  spread(score-at(sweep, value, it)),
)))
#figure(
  caption: [
    One model, TF-IDF, on the same packages: samples and AUPRC. The settings differ in their samples or folds, so no test pairs them.
  ],
  ruled((1fr,) + (auto,) * 4, (left,) + (right,) * 4, ([], ..frameworks.map(it => table.cell(colspan: 2, align: center, title(it)))), (
    band(5)[Protocol],
    setting(protocol, left-in)[Everything left in],
    setting(protocol, cleaned)[No copies],
    setting(protocol, unseen)[Unseen projects],
    band(5)[Labels],
    setting(labels, "leaf")[Leaves],
    setting(labels, "builtin")[All built-ins],
    setting(labels, "resolved")[Libraries' too],
  )),
) <settings>

#let at(value, dataset) = score-at(protocol, value, dataset).mean
#given(frameworks.all(it => at(left-in, it) > at(cleaned, it) and at(cleaned, it) > at(unseen, it)), "each stricter protocol lowers the score")
With generated files and copies left in, TF-IDF scores #on-each(it => decimal(at(left-in, it))) (@settings). Without them it falls to
#listed(frameworks.map(it => decimal(at(cleaned, it)))). When each project is held out in turn, which is what a user of a tool would
meet, it falls to #listed(frameworks.map(it => decimal(at(unseen, it)))).
#let range-of(values) = calc.max(..values) - calc.min(..values)
The protocol thus moves the score by #on-each(it => decimal(at(left-in, it) - at(unseen, it))). All the body-only models of @table2 lie
within #listed(frameworks.map(it => decimal(range-of(body-only(it).map(model => score(it, model).mean))))) of each other.

#let inflated = score("tensorflow", "proposed", experiment: "protocol-copies")
We also trained the proposed model on TensorFlow with everything left in. It scores #mean(inflated) there, against
#mean(score("tensorflow", "proposed")) without copies and the study's #published("tensorflow").
#if inflated.mean >= published("tensorflow") [
  So copies and generated files alone can carry it past the published figure. That does not show that the study's corpus held any.
]

#topic[The choice of epoch]
#let peek = difference("tensorflow", "bilstm-optimistic", "bilstm", experiment: "protocol-epoch")
The study keeps the epoch of highest AUPRC, and names no validation set. If that epoch is chosen on the test fold, Bi-LSTM scores an
optimistic #mean(score("tensorflow", "bilstm-optimistic", experiment: "protocol-epoch")) on TensorFlow instead of
#mean(score("tensorflow", "bilstm", experiment: "protocol-epoch")). The difference, #gap(peek), is
#by-sign(peek, "beyond", "within", "beyond") the noise.

#topic[Labels]
#let kinds(value) = record-at(labels, value, "pytorch").census.labels.len()
Leaves give the PyTorch set #kinds("leaf") labels. With all built-ins but `Exception` and `BaseException` it has #kinds("builtin"), and
with the exceptions of libraries #kinds("resolved"). The score goes from #mean(score-at(labels, "leaf", "pytorch")) to
#mean(score-at(labels, "builtin", "pytorch")) and #mean(score-at(labels, "resolved", "pytorch")).

== The parts of the model

#let parts = (no-pretraining: "pre-training", no-bilstm: "the Bi-LSTM", frozen: "fine-tuning")
#let loss(model) = difference("tensorflow", model, "proposed", experiment: "ablation")
#let ablated(model) = spread(score("tensorflow", model, experiment: "ablation"))
#figure(
  caption: [The proposed model on TensorFlow, less one part at a time, and the change in AUPRC. Without fine-tuning, the encoder is frozen. Holm's _p_ is over #loss("frozen").family pairs.],
  text(8.2pt, ruled((1fr, auto, auto, auto), (left, right, right, right), ([Without], [AUPRC], [Difference], [_p_]), (
    ([nothing], ablated("proposed"), [], []),
    parts.pairs().map(((model, part)) => (part, ablated(model), bare-gap(loss(model)), p-value(loss(model)))),
  ))),
) <ablation>

@ablation removes one part of the proposed model at a time, on TensorFlow alone to save time. Each variant keeps the settings of the
whole, and was not tuned.
#for (sign, outcome) in ((-1, "falls"), (1, "rises"), (0, "moves only within the noise")) {
  let found = parts.keys().filter(model => loss(model).sign == sign)
  if found != () [The score #outcome without #found.map(model => parts.at(model)).join(", ", last: " or "). ]
}

== Is AI code different? <domain>

#let domain-spec = record-at(domain, on-ai, "ai").experiment.spec
The study puts CodeBERT's low score down to AI code differing from general Python. We train on
#count(domain-spec.split.samples) samples of either kind, with the same labels, and test on both. Folds are by project, or a model would
win on its own kind for having seen the project.

On AI code, training on AI code scores #mean(score-at(domain, on-ai, "ai")), and training on general packages
#mean(score-at(domain, on-general, "ai")). The change, #gap(swap("ai")), is #by-sign(swap("ai"), "beyond", "within", "beyond") the noise. On
general code the two score #mean(score-at(domain, on-ai, "general")) and #mean(score-at(domain, on-general, "general")), a change of
#gap(swap("general")) that is #by-sign(swap("general"), "beyond", "within", "beyond") the noise.

== What more data would buy

#figure(
  scope: "parent",
  caption: [Learning curves: more samples of the same projects (left), and more projects to learn from (right).],
  side-by-side(
    plot("learning-curve/curve-pytorch", "AUPRC against training samples", width: 88%),
    plot("learning-curve-projects/curve-pytorch", "AUPRC against training projects", width: 88%),
  ),
) <learning>

#let growth(curve, unit) = {
  let (first, before, last) = (0, -2, -1).map(index => curve.values.at(index))
  let step = step-at(curve, last, "pytorch")
  [
    the score goes from #mean(score-at(curve, first, "pytorch")) to #mean(score-at(curve, last, "pytorch")) as the #unit go from
    #count(int(first)) to #count(int(last)). The last step, from #count(int(before)), gives #gap(step), which is
    #by-sign(step, "beyond", "within", "beyond") the noise.
  ]
}
@learning shows TF-IDF on PyTorch with less to learn from. Within the same projects, #growth(sweep("learning-curve"))[training samples]
On an unseen project, with the others drawn from the whole corpus, #growth(sweep("learning-curve-projects"))[training projects] More projects also bring more samples.

The study's corpus is far larger than ours, so size alone may
explain much of its higher score. We did not draw these curves for the networks, which may gain more.
