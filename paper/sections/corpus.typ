#import "../common.typ": *

= Corpus <corpus>

#let counts(label, value) = (label, ..frameworks.map(it => count(value(census(it)))))
#figure(
  placement: bottom,
  caption: [The data sets, and what each filter removed, in the order in which they apply.],
  ruled((1fr, auto, auto), (left, right, right), ([], ..frameworks.map(title)), (
    band(3)[Mined],
    counts([Projects], it => it.projects.len()),
    counts([Try statements with a handler], it => it.statements),
    band(3)[Removed],
    counts([In a generated file], it => it.generated),
    counts([Around another try statement], it => it.nested),
    counts([With no label], it => it.unlabelled),
    counts([Duplicates], it => it.duplicates),
    counts([With rare labels only], it => it.rare),
    band(3)[Kept],
    counts([Samples], it => it.samples),
    counts([Clusters of copies], it => it.clusters),
    counts([Labels], it => it.labels.len()),
  )),
) <table1>

#let projects(dataset) = listed(census(dataset).projects.keys().map(raw))
Papers with Code has closed, so we mine released packages, each pinned by its checksum. The PyTorch set is #projects("pytorch").
The TensorFlow set is #projects("tensorflow"). #let general = record("pytorch").experiment.projects.filter(it => it.group == "general")
A further #general.len() general packages serve in @ours and @experiments. All are libraries or applications, not the code of papers, and they are far fewer than the
study's projects. Our scores and the published ones describe different data.

#topic[Samples] A sample is a `try` statement with a handler and at least one label. Its input is the body, dedented and without
comments. The study does not consider nested statements. Of a nested pair we keep the inner one, because the outer one's body
would show a handler. @table1 counts what each filter removes.

#topic[Labels]
#given(spec.labels.set == "leaf", "Table 2 has leaf labels")
Names are resolved through imports, aliases and constant tuples. As in the study, the labels are the _leaves_ among Python's
built-in exceptions, so that no general parent is suggested. This rules out `ValueError`, `ImportError`, `OSError` and
`RuntimeError`, which have subclasses. We also leave out #listed(spec.labels.exclude.map(raw)), which no code in the body causes,
and any label with fewer than #spec.labels.min_samples samples. Of the PyTorch statements,
#percent(census("pytorch").unlabelled / census("pytorch").statements) are dropped for catching no leaf.

#topic[Copies]
#given(spec.copies.drop_generated and spec.copies.collapse and spec.copies.cluster, "Table 2 is free of copies")
Copies on both sides of a split inflate the scores of models of code @allamanis2019, and the study does not mention them. Files
that declare themselves generated hold #percent(census("tensorflow").generated / census("tensorflow").statements) of the
TensorFlow statements. We drop those, and count samples with the same tokens and labels once. The remaining equal bodies and
near-copies form clusters, which no split divides. Near-copies have #spec.copies.near.min_identifiers identifiers or more, and a
Jaccard similarity of at least #spec.copies.near.set_jaccard on their sets and #spec.copies.near.multiset_jaccard on their
multisets.
