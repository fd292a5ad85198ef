// Built by `just paper`. Numbers come from results.typ, and each statement that rests on them is
// either chosen by them or guarded by `given`.

#import "common.typ": *

#show: article.with(
  title: "Which Exceptions Should a Try Statement Catch?",
  subtitle: [An independent replication of Kang, Kim and Ryu (2022), on a different corpus],
  abstract: [
    Kang, Kim and Ryu suggest the exceptions that a Python `try` statement should catch, from its body alone, and report an
    AUPRC of #on-each(published) code. We rebuild their model, and test it on
    #count(frameworks.map(it => census(it).samples).sum()) statements from
    #frameworks.map(it => census(it).projects.len()).sum() libraries that anyone can download. There it scores
    #on-each(it => mean(score(it, "proposed"))). A logistic regression on TF-IDF, a baseline that the study lacks, scores
    #listed(frameworks.map(it => mean(score(it, "tfidf")))).
    A score says little without its protocol. With TensorFlow's copies and generated files left in, their model scores
    #mean(score("tensorflow", "proposed", experiment: "protocol-copies")) and the linear one
    #mean(score-at(protocol, left-in, "tensorflow")). On a project that it has not seen, the linear one scores
    #mean(score-at(protocol, unseen, "tensorflow")).
    #if has("catchwise") [
      Our own model, which also reads the code around the statement and learns from more packages, scores #on-each(it => mean(score(it, "catchwise"))).
    ]
    On the same harness, a Siamese network for code similarity reaches an accuracy of
    #mean(score("poj104", "siamese", metric: "accuracy", experiment: "similarity")) on POJ-104.
    Every result in this paper is read from recorded runs when it is typeset.
  ],
)

#include "sections/task.typ"
#include "sections/corpus.typ"
#include "sections/method.typ"
#include "sections/scores.typ"
#include "sections/experiments.typ"
#include "sections/errors.typ"
#include "sections/claims.typ"
#include "sections/threats.typ"
#include "sections/similarity.typ"

#bibliography("references.yml", title: "References", style: "ieee")
