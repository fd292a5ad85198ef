// The short paper on code similarity, built by `just paper` under the same rules as paper.typ.

#import "results.typ": *
#import "style.typ": *
#import "words.typ": *

#let data = census("similarity", "poj104")
#let tested(model, metric) = score("similarity", "poj104", model, metric: metric).mean
#let both(model) = [#decimal(tested(model, "accuracy")) and #decimal(tested(model, "map_at_r"))]
#let rows = read-rows("similarity", "table-scores")
#let theirs(name) = float(only(rows, Model: name + " (published)").at("MAP@R"))
#let brief = census("similarity-t5-small", "poj104")
#let briefly(model, metric) = score("similarity-t5-small", "poj104", model, metric: metric).mean
#let networks = toml("/experiments/similarity.toml").models.bilstm
#let cses = census("similarity-modern", "cses")
#let modern(dataset, model, metric) = score("similarity-modern", dataset, model, metric: metric).mean
#let both-on(dataset, model) = [#decimal(modern(dataset, model, "accuracy")) and #decimal(modern(dataset, model, "map_at_r"))]

#show: article.with(
  title: "Do Two Programs Solve the Same Problem?",
  subtitle: [A contest entry's Siamese method, rebuilt and extended on two online judges],
  abstract: [
    A contestant's write-up judges pairs of C++ programs by the cosine of their embeddings, and leaves open how to pair them and what to
    do with comments. We rebuild its method on public data. Of the choices that we test, a contrastive loss has the best mean, though three seeds show no significant
    difference. Our own model, with no pre-training, has an accuracy and a MAP\@R of #both-on("poj104", "siamese") on POJ-104's test problems,
    and of #both-on("cses", "siamese") on #cses.test.problems unseen contest problems in modern C++. That is one seed. We had neither the contest's data nor the entry's
    pre-trained encoder.
  ],
)

= The source

#let address = (
  "https://ai-junha.tistory.com/entry/%EB%8D%B0%EC%9D%B4%EC%BD%98-%EC%BD%94%EB%93%9C-%EC%9C%A0%EC%82%AC%EC%84%B1-%ED%8C%90%EB%8B%A8-"
    + "%EC%8B%9C%EC%A6%8C2-AI-%EA%B2%BD%EC%A7%84%EB%8C%80%ED%9A%8C"
)
In the spring of 2024, Dacon held a contest on whether two C++ programs solve the same problem, scored by accuracy. The entrant who came
24th described their method in #link(address)[a blog post] @write-up, which we call _the write-up_. We know its author only by the blog's
name, and they had no part in this work. The winner reports an accuracy of 0.991, from an ensemble of two fine-tuned models of code @winner.

The write-up embeds both programs with the encoder half of CodeReviewer, a pre-trained T5, and trains their cosine towards the label by
squared error. Each program is in exactly one training pair, and half of the pairs are similar. After each epoch, validation data chooses
the threshold with the best accuracy. It finds that removing comments hurts. It asks whether it is right to show each program only once, and
whether CodeBERT or UniXcoder would do better. We test the finding and the first question. The second needs checkpoints that we could not
download.

= Data and models

The contest's data is not public, so we use POJ-104 @mou2016: #data.train.problems problems train (two folders hold the same one),
#data.validation.problems validate and #data.test.problems test. Accuracy is on #count(data.test.pairs) balanced test pairs. MAP\@R
takes each of the #count(data.test.programs) test programs as a query, and scores as many neighbours as its problem has other solutions.

_Small T5_ is the write-up's method on an encoder that is trained from scratch. _TF-IDF_ compares runs of tokens, with the programmer's
names made alike. Our own model, _Siamese_, joins #networks.training.copies Bi-LSTMs with a TF-IDF of the program's literals. The networks
learn by a contrastive loss @khosla2020. They know a variable by its type, its role and its last use, and see no term that is peculiar to a few
training problems. The TF-IDF does the reverse: a constant or an output format that training never saw weighs most. All settings were
chosen on the validation problems.

= Results

#figure(
  placement: bottom,
  caption: [
    The test problems of POJ-104, one seed. Rows with † learn from #count(brief.train.programs) of the #count(data.train.programs) training
    programs. The published figures @guo2022 @tikhonov2023 are of fine-tuned checkpoints, and were not measured here.
  ],
  ruled((1fr, auto, auto), (left, center, center), ([Model], [Accuracy], [MAP\@R]), (("t5-small", "t5-small, fine-tuned†"), ("t5", "Small T5†")).map(((model, title)) => (
    title,
    ..("accuracy", "map_at_r").map(metric => decimal(briefly(model, metric))),
  )) + rows.map(row => (
    row.Model,
    ..("Accuracy", "MAP@R").map(key => if row.at(key) == "" [--] else { decimal(row.at(key)) }),
  ))),
) <scores>

#given(("t5", "tfidf", "bilstm").all(it => tested("siamese", "map_at_r") > tested(it, "map_at_r")), "Siamese has our best MAP@R")
#given(("CodeBERT", "UniXcoder").all(it => tested("siamese", "map_at_r") > theirs(it)), "Siamese is above CodeBERT and UniXcoder")
#given(tested("siamese", "map_at_r") < theirs("CCT-LM"), "Siamese, on POJ-104 alone, is below CCT-LM")
Siamese has an accuracy and a MAP\@R of #both("siamese"), and its networks alone #both("bilstm") (@scores, @cosines). Its MAP\@R is above
those published for CodeBERT and UniXcoder, but they are general models, and its features were made for this kind of program. The best
published figure that we know, CCT-LM's, is higher. Small T5 has #both("t5").

#given(briefly("t5-small", "map_at_r") < briefly("t5", "map_at_r"), "t5-small trails the T5 from scratch")
We also fine-tuned the pre-trained t5-small, for one epoch in under half an hour of CPU time. It trails Small T5 on the same programs. That
says little about CodeReviewer: t5-small was pre-trained on prose, its tokenizer has no braces, and we did not tune its settings.

#figure(
  scope: "parent",
  caption: [The cosines of Siamese's test pairs, and each model's accuracy by threshold. Validation data chose the marked thresholds.],
  side-by-side(
    plot("similarity/cosines-siamese-poj104", "Cosines of similar and different pairs", width: 88%),
    plot("similarity/accuracy-poj104", "Accuracy by threshold", width: 88%),
  ),
) <cosines>

= Modern C++

#let judges = toml("/experiments/similarity-modern.toml").models
#let (one-author, two-authors) = {
  let note = read("/results/similarity-modern/table-scores.md")
  note.match(regex(judges.siamese.title + ", ([0-9.]+%) and ([0-9.]+%)")).captures
}

The contest's programs were in modern C++, with macros, templates and containers that POJ-104 lacks. So we add #count(cses.programs) public
solutions of CSES problems, without their comments and file names. Drawn at random, #cses.train.problems problems train,
#cses.validation.problems validate and #cses.test.problems test. The same authors are in all three parts.

One model learns from both judges, and each batch comes from one of them. Of its Bi-LSTMs, #judges.roles.training.copies read a program as
above. The other #judges.flow.training.copies read it in the order in which it runs, with macros expanded and idioms in one form, so that
`cin` is `scanf` and a vector is an array. They also know a variable by the input that it comes from, which all solutions of a problem
share. Two bags of terms join them. A plain program lies near many problems, so a pair's distance is divided by its programs' distance to the
#judges.siamese.neighbours nearest training problems. Only the threshold is each judge's own.

#figure(
  caption: [The test problems of both judges, one seed. TF-IDF learns from the judge that it is tested on.],
  ruled(
    (auto, 1fr, auto, auto),
    (left, left, center, center),
    ([Judge], [Model], [Accuracy], [MAP\@R]),
    (("poj104", "POJ-104"), ("cses", "CSES"))
      .map(((dataset, title)) => ("tfidf", "siamese").map(model => (
        title,
        judges.at(model).title,
        ..("accuracy", "map_at_r").map(metric => decimal(modern(dataset, model, metric))),
      )))
      .join(),
  ),
) <judges>

#given(calc.abs(modern("poj104", "siamese", "map_at_r") - theirs("CCT-LM")) < 0.002, "the model of both judges is level with CCT-LM")
It has #both-on("cses", "siamese") on CSES, and #both-on("poj104", "siamese") on POJ-104 (@judges), which is level with CCT-LM. Of the pairs of different CSES problems,
it calls #two-authors similar when two authors wrote them, and #one-author when one did. MAP\@R falls as problems are added, so expect
less among the contest's hundreds.

= The write-up's questions

#let questions = sweep("similarity-questions")
#let (slip, kept, removed, fresh, contrastive) = questions.values
#let seeds(setting, metric) = questions.rows.filter(row => row.setting == setting and row.metric == metric)
#let over-seeds(setting, metric) = {
  let values = seeds(setting, metric).map(row => float(row.mean))
  let mean = average(values)
  (mean: mean, std: calc.sqrt(values.map(it => calc.pow(it - mean, 2)).sum() / (values.len() - 1)))
}
#let change(setting, metric) = {
  as-difference(only(read-rows(questions.run, "sweep-differences"), setting: setting, metric: metric), false)
}
#let changes(setting) = [accuracy by #gap(change(setting, "accuracy")) and MAP\@R by #gap(change(setting, "map_at_r"))]
#let signs(setting) = ("accuracy", "map_at_r").map(metric => change(setting, metric).sign)
#let rises(setting) = ("accuracy", "map_at_r").all(metric => change(setting, metric).mean > 0)
#let sample = census(questions.run + "/points/" + questions.rows.first().point, "poj104")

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
#count(sample.test.programs) test programs. Differences are paired by seed, so their 95% intervals, in brackets, leave out the choice of test
problems. We call one significant if _p_ is under 0.05 after Holm's correction @holm1979.

#topic[Each program once] Drawing pairs afresh each epoch changes #changes(fresh).
#given(signs(fresh) == (0, 0) and rises(fresh), "fresh pairs are ahead, but not significantly")
Neither gain is significant, but nothing speaks for showing each program once.

#topic[Comments] #count(data.with_comments) of the #count(data.programs) programs (#percent(data.with_comments / data.programs)) have
any, and many of those have lost their text to question marks. Removing them from all pairs changes #changes(removed). The
write-up's code removes them from positive training pairs only, so that a comment gives the label away. Against that, keeping them all
changes #changes(kept).
#given(signs(kept) + signs(removed) == (0,) * 4 and rises(kept), "the slip is behind, and comments make no significant difference")
So we find no harm in removing comments. The slip lowers both means, as the write-up saw, though three seeds cannot confirm it.
Data with more comments could answer otherwise.

#topic[The loss] On the same batches, a contrastive loss in place of squared error changes #changes(contrastive).
#given(signs(contrastive) == (0, 0) and rises(contrastive), "the contrastive loss is ahead, but not significantly")
It has the best means, but neither gain is significant after Holm's correction.

= Limits

No score here can be set beside the contest's, whose problems differ. The features were made for these two judges, so expect
lower scores on other code. We keep the published split, in which test problem 85 is the task of training problem 58 with other output.
Our copy of the public archive was renumbered and converted to UTF-8.

#topic[Reproduction] In the `catchwise` repository, `just similarity` and `just similarity-questions` rerun the experiments, and
`just paper` reads their results into this paper.

#bibliography("references.yml", title: "References", style: "ieee")
