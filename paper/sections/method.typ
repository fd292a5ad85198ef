#import "../common.typ": *
#import "diagram.typ": diagram

= Method

#figure(
  scope: "parent",
  kind: image,
  caption: [The study's model, as we rebuilt it. Blue parts are learned; those of the lower row are trained anew for each split.],
  diagram,
) <model>

== Models

#topic[Proposed] The study's model (@model) is a RoBERTa encoder @liu2019, a Bi-LSTM and a fully connected head, trained with Adam
on binary cross-entropy. We keep its widths, and chose the depth, the heads, the pooling and the learning rates.
The study pre-trains the encoder on try-except code. Handlers name the labels, so we cut every `except` clause from that text.

#topic[The study's baselines] _Bi-LSTM_ replaces the encoder with a token embedding. _Transformer_ has the encoder, but neither
pre-training nor the Bi-LSTM. The third baseline is CodeBERT @feng2020.
#if has("codebert") [We train a head on its #if settings("codebert").frozen [frozen] states.] else [
  It was not run, because #why-not-run("codebert").
]
_RoBERTa-base_ is the same network before it saw any code, #if settings("roberta-base").frozen [frozen,] under our head. It is no
stand-in for CodeBERT.

#topic[TF-IDF] The study has no linear baseline. Ours is a logistic regression for each label (_C_~=~#settings("tfidf").c) on
the sublinear TF-IDF of the body's tokens, token pairs and identifier parts.

== Evaluation <evaluation>

#given(spec.folds.by == "cluster", "Table 2 deals clusters into folds")
Iterative stratification @sechidis2011 deals the clusters into #spec.folds.count folds. Each split tests on one fold, validates on
the next, and trains on the rest. Networks train in batches of #spec.training.batch for at most #spec.training.epochs epochs, and
keep the epoch with the highest validation AUPRC. Their learning rates were chosen on one validation fold of the PyTorch set.
A test guards against leaks: it scrambles the handlers of a fold in every source, and demands the same predictions for that fold.

Precision, recall and F1 count a label as predicted at a probability of #spec.metrics.threshold. P\@1 is the share of samples whose
first suggestion is right. AUPRC is average precision. All are micro averages, computed for each fold, and a score with no
other name is an AUPRC.

#topic[Differences] Splits share most of their training samples, so a plain paired _t_-test finds leads that are not there. We use
the corrected resampled test of Nadeau and Bengio @nadeau2003. For differences with mean $overline(d)$ and variance $s^2$ over $k$
folds,
$ t = overline(d) / sqrt((1 slash k + n_"test" slash n_"train") thin s^2) $
has $k - 1$ degrees of freedom, where $n_"test"$ and $n_"train"$ are the sizes of the real splits. We pair only runs with the same
folds. Brackets hold 95% intervals, each taken alone. A model _leads_ only if Holm's correction @holm1979 leaves $p < 0.05$ in its
family: all pairs of models in one experiment, on one data set and metric, or all steps from one setting to the next. Anything else
is _within the noise_, even if its own interval excludes zero. That is no proof that two models are equal.
