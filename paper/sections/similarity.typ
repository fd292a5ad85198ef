#import "../common.typ": *

= A second study: code similarity <similarity>

#let data = record("poj104", experiment: "similarity").census
#let tested(model, metric) = score("poj104", model, metric: metric, experiment: "similarity").mean
#let both(model) = [#decimal(tested(model, "accuracy")) and #decimal(tested(model, "map_at_r"))]
#let rows = read-rows("similarity", "table-scores")
#let theirs(name) = float(only(rows, Model: name + " (published)").at("MAP@R"))
#let networks = toml("/experiments/similarity.toml").models.bilstm

Do two C++ programs solve the same problem? A contestant's write-up of a 2024 contest embeds both with one T5 encoder, and trains
their cosine towards the label by squared error. Each program is in one pair, and validation data chooses the threshold. We rebuild
this on the same harness. The contest's data is not public, so we use POJ-104 @mou2016: #data.train.problems problems train (two folders hold the same one),
#data.validation.problems validate and #data.test.problems test. This is the published split, in which test problem 85 is the task of
training problem 58 with other output. Accuracy is on #count(data.test.pairs) balanced test pairs. MAP\@R
takes each of the #count(data.test.programs) test programs as a query, and scores as many neighbours as its problem has other solutions.

Our own model, _Siamese_, joins #networks.training.copies Bi-LSTMs with a TF-IDF of the program's literals. The networks learn by a
contrastive loss @khosla2020. They know a variable by its type, its role and its last use, and see no term that is peculiar to a few
training problems. The TF-IDF does the reverse: a constant or an output format that training never saw weighs most.

#figure(
  caption: [
    Code similarity on the test problems of POJ-104, one seed. The published figures @guo2022 are of fine-tuned checkpoints, and were not
    measured here.
  ],
  ruled((1fr, auto, auto), (left, center, center), ([Model], [Accuracy], [MAP\@R]), rows.map(row => (
    row.Model,
    ..("Accuracy", "MAP@R").map(key => if row.at(key) == "" [--] else { decimal(row.at(key)) }),
  ))),
) <similarity-scores>

#given(("t5", "tfidf", "bilstm").all(it => tested("siamese", "map_at_r") > tested(it, "map_at_r")), "Siamese has our best MAP@R")
Siamese has an accuracy and a MAP\@R of #both("siamese"), and its networks alone #both("bilstm") (@similarity-scores). Its MAP\@R is
#listed(("CodeBERT", "UniXcoder").map(it => [#if tested("siamese", "map_at_r") > theirs(it) [above] else [below] that published for #it])).
It has no pre-training, but its features were made for this kind of program, and we ran a renumbered UTF-8 copy of the public archive. The write-up's method, on a small T5 from scratch, has
#both("t5"). That says little about its pre-trained encoder, which we could not obtain. `just similarity` and
`just similarity-questions` rerun this section.

#figure(
  scope: "parent",
  caption: [The cosines of Siamese's test pairs, and each model's accuracy by threshold. Validation data chose the marked thresholds.],
  side-by-side(
    plot("similarity/cosines-siamese-poj104", "Cosines of similar and different pairs", width: 88%),
    plot("similarity/accuracy-poj104", "Accuracy by threshold", width: 88%),
  ),
) <cosines>

== The write-up's questions

#let questions = sweep("similarity-questions")
#let (slip, kept, removed, fresh, contrastive) = questions.values
#let seeds(setting, metric) = questions.rows.filter(row => row.setting == setting and row.metric == metric)
#let over-seeds(setting, metric) = {
  let values = seeds(setting, metric).map(row => float(row.mean))
  let mean = values.sum() / values.len()
  (mean: mean, std: calc.sqrt(values.map(it => calc.pow(it - mean, 2)).sum() / (values.len() - 1)))
}
#let change(setting, metric) = {
  as-difference(only(read-rows(questions.name, "sweep-differences"), setting: setting, metric: metric), false)
}
#let changes(setting) = [accuracy by #gap(change(setting, "accuracy")) and MAP\@R by #gap(change(setting, "map_at_r"))]
#let signs(setting) = ("accuracy", "map_at_r").map(metric => change(setting, metric).sign)
#let rises(setting) = ("accuracy", "map_at_r").all(metric => change(setting, metric).mean > 0)
#let sample = record("poj104", experiment: questions.name + "/points/" + questions.rows.first().point).census

#figure(
  caption: [
    The write-up's questions: mean and standard deviation over #seeds(kept, "accuracy").len() seeds. Each row changes one thing in
    the row above.
  ],
  ruled((1fr, auto, auto), (left, center, center), ([Setting], [Accuracy], [MAP\@R]), questions.values.map(setting => (
    setting,
    ..("accuracy", "map_at_r").map(metric => spread(over-seeds(setting, metric))),
  ))),
) <questions>

@questions uses a small Bi-LSTM on the tokens as written, with #count(sample.train.programs) training and
#count(sample.test.programs) test programs. Differences are paired by seed, so their intervals leave out the choice of test problems.

#topic[Each program once] Drawing pairs afresh each epoch changes #changes(fresh). 
#given(signs(fresh) == (0, 0) and rises(fresh), "fresh pairs are ahead, within the noise")
Both gains are within the noise, but nothing speaks for showing each program once.

#topic[Comments] #count(data.with_comments) of the #count(data.programs) programs (#percent(data.with_comments / data.programs)) have
any, and many of those have lost their text to question marks. Removing them from all pairs changes #changes(removed). The
write-up's code removes them from positive training pairs only, so that a comment gives the label away. Against that, keeping them all
changes #changes(kept). 
#given(signs(kept) + signs(removed) == (0,) * 4 and rises(kept), "the slip is behind, and comments are within the noise")
So we find no harm in removing comments. The slip lowers both means, as the write-up saw, but that too is within the noise.
Data with more comments could answer otherwise.

#topic[The loss] On the same batches, a contrastive loss in place of squared error changes #changes(contrastive). 
#given(signs(contrastive) == (0, 1), "the contrastive loss leads in MAP@R alone")
After Holm's correction, its gain in MAP\@R is the only one here that is beyond the noise.
