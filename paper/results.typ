// The only way from results/ into the paper. Whatever is missing there stops the build.

#let read-rows(experiment, file) = csv("/results/" + experiment + "/" + file + ".csv", row-type: dictionary)

/// The one row that has all these fields.
#let only(rows, ..fields) = {
  let found = rows.filter(row => fields.named().pairs().all(((key, value)) => row.at(key) == value))
  assert(found.len() == 1, message: str(found.len()) + " rows in results/ match " + repr(fields.named()))
  found.first()
}

/// Stops the build if the results no longer bear out the sentence that follows.
#let given(condition, statement) = assert(condition, message: "the results no longer show that " + statement)

#let frameworks = ("pytorch", "tensorflow")
#let metrics = (precision: "Precision", recall: "Recall", f1: "F1", p_at_1: "P@1", auprc: "AUPRC")

#let record(dataset, experiment: "table2") = json("/results/" + experiment + "/datasets/" + dataset + ".json")
#let census(dataset) = record(dataset).census
#let spec = record("pytorch").experiment.spec
#let title(dataset) = spec.datasets.at(dataset).title

#let provenance(dataset, model) = json("/results/table2/provenance/" + dataset + "/" + model + ".json")
#let settings(model) = provenance("pytorch", model).experiment.spec.models.at(model).kind.values().first()

#let why-not-run(model) = read("/results/table2/not-run/pytorch/" + model + ".txt").trim()

/// The study's own AUPRC.
#let published(dataset) = {
  let rows = read-rows("table2", "table2").filter(row => row.Model.ends-with("(published)"))
  float(only(rows, Group: title(dataset)).AUPRC)
}

#let as-score(row) = (mean: float(row.mean), std: float(row.std), folds: int(row.folds))

/// The models that ran, in the order of the spec.
#let models(dataset, experiment: "table2") = {
  read-rows(experiment, "summary").filter(row => row.dataset == dataset).map(row => row.model).dedup()
}

#let score(dataset, model, metric: "auprc", experiment: "table2") = {
  as-score(only(read-rows(experiment, "summary"), dataset: dataset, model: model, metric: metric))
}

#let best(dataset, among, metric: "auprc") = {
  among.sorted(key: model => score(dataset, model, metric: metric).mean).last()
}

#let as-difference(row, flipped) = {
  let (mean, low, high) = (row.difference, row.low, row.high).map(float)
  let sign = (leads: 1, trails: -1, "within noise": 0).at(row.verdict)
  if flipped { (mean, low, high, sign) = (-mean, -high, -low, -sign) }
  (mean: mean, low: low, high: high, p: float(row.p_holm), sign: sign, family: int(row.family))
}

/// `model` less `other`. Its `sign` is 0 within the noise.
#let difference(dataset, model, other, metric: "auprc", experiment: "table2") = {
  let rows = read-rows(experiment, "differences").filter(row => (row.model, row.other_model).sorted() == (model, other).sorted())
  let row = only(rows, dataset: dataset, metric: metric)
  as-difference(row, row.model != model)
}

/// An experiment that sweeps one key.
#let sweep(experiment) = {
  let rows = read-rows(experiment, "sweep-summary")
  let key = rows.first().keys().at(1)
  (name: experiment, rows: rows, key: key, values: rows.map(row => row.at(key)).dedup())
}

#let linear-row(rows, sweep, value, dataset) = {
  only(rows, dataset: dataset, model: "tfidf", metric: "auprc", ..((sweep.key): value))
}

/// The AUPRC of TF-IDF at one value, and how it differs from that at the value before.
#let score-at(sweep, value, dataset) = as-score(linear-row(sweep.rows, sweep, value, dataset))
#let step-at(sweep, value, dataset) = {
  as-difference(linear-row(read-rows(sweep.name, "sweep-differences"), sweep, value, dataset), false)
}
#let record-at(sweep, value, dataset) = {
  record(dataset, experiment: sweep.name + "/points/" + linear-row(sweep.rows, sweep, value, dataset).point)
}

#let calibration(dataset, model, experiment: "table2") = {
  only(read-rows(experiment, "calibration"), dataset: dataset, model: model)
}
#let errors(dataset, model) = {
  read-rows("table2", "errors-by-label").filter(row => row.dataset == dataset and row.model == model)
}
