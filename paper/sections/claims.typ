#import "../common.typ": *

= The study's claims

/// A claim that needs every one of these differences to be a lead.
#let judge(tests) = if tests.any(it => it.sign < 0) { "Failed" } else if tests.all(it => it.sign > 0) { "Held" } else { "Not shown" }
#let both(model, other) = frameworks.map(it => difference(it, model, other))
#let negated(test) = (..test, sign: -test.sign)

#let baselines = ("bilstm", "transformer", "codebert").filter(has)
#let cells = frameworks.map(dataset => metrics.keys().map(metric => (dataset: dataset, metric: metric))).flatten()
#let contests(rivals) = cells.map(cell => rivals.map(it => difference(cell.dataset, "proposed", it, metric: cell.metric)))
#let tally(rivals, holds) = contests(rivals).filter(holds).len()

#let swaps = ("ai", "general").map(swap)
#let pretraining = difference("tensorflow", "proposed", "no-pretraining", experiment: "ablation")
#let before(dataset) = difference(dataset, "body-and-before", "tfidf", experiment: "before")
#let tuned-codebert = has("codebert") and not settings("codebert").frozen

#let claims = (
  (
    [The proposed model reaches an AUPRC of #listed(frameworks.map(it => [#published(it)])).],
    if frameworks.all(it => score(it, "proposed").mean >= published(it)) { "Held" } else { "Failed" },
    [It reaches #on-each(it => mean(score(it, "proposed"))), on a far smaller corpus without copies. With them left in, it
      reaches #mean(score("tensorflow", "proposed", experiment: "protocol-copies")) on TensorFlow.],
  ),
  (
    [It wins all five metrics.],
    judge(contests(baselines).flatten()),
    [
      Against #listed(baselines.map(name)), it has the highest mean in #tally(baselines, it => it.all(test => test.mean > 0)) of
      #cells.len() columns, leads beyond the noise in #tally(baselines, it => judge(it) == "Held"), and trails in
      #tally(baselines, it => judge(it) == "Failed"). It trails TF-IDF in #tally(("tfidf",), it => judge(it) == "Failed").
    ],
  ),
  (
    [Transformer beats Bi-LSTM.],
    judge(both("transformer", "bilstm")),
    [The difference is #on-each(it => gap(difference(it, "transformer", "bilstm"))).],
  ),
  (
    [CodeBERT is worst.],
    if tuned-codebert { judge(("proposed", "bilstm", "transformer").map(it => both(it, "codebert")).flatten()) } else { "Untested" },
    if tuned-codebert [See @table2.] else [The real checkpoint has not been fine-tuned here.],
  ),
  (
    [AI code differs from general Python.],
    judge((negated(swaps.first()), swaps.last())),
    [
      Training on general instead of AI code changes the score of TF-IDF by #gap(swaps.first()) on AI code, and by #gap(swaps.last()) on
      general code.
    ],
  ),
  (
    [Pre-training on try statements helps (implied).],
    judge((pretraining,)),
    [On TensorFlow it changes the score by #gap(pretraining).],
  ),
  (
    [The code before the `try` would help (future work).],
    judge(frameworks.map(before)),
    [Added to the body, it changes the score of TF-IDF by #on-each(it => gap(before(it))).],
  ),
)

#figure(
  placement: bottom,
  scope: "parent",
  caption: [
    The study's claims, on our corpus. A comparison _held_ if every lead that it needs is beyond the noise, and _failed_ if one is
    reversed beyond the noise. Otherwise it is _not shown_: tested, but not settled by this much data.
  ],
  ruled(room: 4pt, (5.2cm, 2cm, 1fr), left + top, ([Claim], [Verdict], [Evidence]), claims.map(((claim, verdict, evidence)) => (claim, strong(verdict), evidence))),
) <claims>

#let with(verdict) = {
  let number = claims.filter(claim => claim.at(1) == verdict).len()
  if number == 0 { "none" } else { str(number) }
}
Of the #claims.len() claims in @claims, #with("Held") held, #with("Failed") failed, #with("Not shown") could not be told from noise and
#with("Untested") went untested. These verdicts are about our corpus. A claim that fails here may hold on the study's, which we could not
obtain.
