#import "../common.typ": *

= Threats to validity

#topic[Another corpus] We have few projects, and they are mature libraries. Networks usually gain more from data than linear models do,
so their order may change on a larger corpus. Our encoder is pre-trained on little text.

#topic[Our reading of the study] Where the study is silent we chose, and its authors may have chosen otherwise. It seems to keep the
outer of two nested statements, where we keep the inner. We allow fewer epochs than it does, and each network had only a few tries at
its settings.

#topic[Copies that remain] A short body that was edited counts as a new one. TensorFlow's wheel holds an older copy of
`tf-keras`, so that project is not wholly unseen when it is held out.

#topic[Labels are habits] A handler records what its author chose to catch, which need not be what the body can raise. All scores
measure agreement with those authors, not correctness.

#topic[Tuning] Settings were chosen on samples that other splits test on: a tenth of them for the networks, and nine tenths for the models
with context. The pre-training text
holds the bodies of test samples, without their labels. Both may flatter the models concerned a little.

#topic[Power] Each experiment has one seed, and a TensorFlow fold has about
#int(calc.round(census("tensorflow").samples / spec.folds.count)) samples, so real differences can lie within the noise. The corrected
test approximates the dependence between folds. It is roughest for folds by project, which are few and unequal in size. Holm's
correction holds within a family, not across the paper.

= Conclusion

#given(frameworks.all(it => score(it, "proposed").mean < published(it)), "the proposed model falls short of its published scores")
#given(frameworks.all(it => difference(it, "tfidf", "proposed").sign >= 0), "TF-IDF does not trail the proposed model")
On libraries without their copies, the study's model falls short of its published scores, and does not lead a linear baseline. Work on
this task should report such a baseline, remove copies and generated files, and test on unseen projects.
#if has("catchwise") [With context and more data, our own model #against("catchwise", "proposed").]

#topic[Reproduction] In the `catchwise` repository, `just reproduce` downloads the corpus, trains the models of @table2 and builds this
paper. `just all` reruns every experiment on exceptions. The predictions for every sample are recorded, so other metrics need no training.
