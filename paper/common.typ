// What every section imports.

#import "results.typ": *
#import "style.typ": *
#import "words.typ": *

/// A value for each framework, as in "0.7 on PyTorch and 0.8 on TensorFlow".
#let on-each(value) = listed(frameworks.map(dataset => [#value(dataset) on #title(dataset)]))

/// How one model stands to another on each framework, from the verb on.
#let against(model, other, ..options) = {
  let tests = frameworks.map(dataset => difference(dataset, model, other, ..options))
  let place(index) = [on #title(frameworks.at(index)) (#gap(tests.at(index)))]
  [#stands(tests.first()) #if other == "proposed" [the proposed model] else { name(other) } #place(0) and ]
  if tests.first().sign != tests.last().sign [#stands(tests.last()) it ]
  place(1)
}

#let body-only(dataset) = models(dataset).filter(model => model not in with-context)
#let has(model) = frameworks.all(dataset => model in models(dataset))
#let protocol = sweep("protocol")
#let (left-in, cleaned, unseen) = ("Everything left in", "No copies or generated files", "Unseen projects")
#let domain = sweep("domain")
#let (on-ai, on-general) = ("Trained on AI code", "Trained on general code")
/// What is gained by training on general code instead of AI code.
#let swap(dataset) = step-at(domain, on-general, dataset)
