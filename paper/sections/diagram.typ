#import "../common.typ": *

#let diagram = {
  let (encoder, pretraining, classifier) = settings("proposed")
  let node(head, detail, fill: luma(245)) = rect(
    width: 100%,
    height: 1.35cm,
    radius: 2pt,
    inset: 3pt,
    stroke: 0.5pt + luma(90),
    fill: fill,
    par(justify: false, leading: 0.4em, text(hyphenate: false)[#strong(head) \ #text(8pt, detail)]),
  )
  let learned = node.with(fill: rgb("#dcecf7"))
  let (to, down) = ($-->$, $arrow.b$)
  grid(
    columns: (1fr, 1.6em) * 5 + (1fr,),
    align: center + horizon,
    column-gutter: 2pt,
    row-gutter: 3pt,
    node[Text][try bodies, with no handlers], to,
    learned[Tokenizer][#count(encoder.vocabulary) pieces of identifiers], to,
    learned[Pre-training][#pretraining.epochs passes, #percent(pretraining.masked) of tokens masked],
    grid.cell(colspan: 6, align: left, inset: (left: 1em), emph[once, without labels]),
    [], [], down, [], down, grid.cell(colspan: 6)[],
    node[Body][of one `try` statement], to,
    node[Tokens][at most #spec.training.max_tokens], to,
    learned[Encoder][#encoder.layers layers, #encoder.heads heads, width #encoder.width], to,
    learned[Bi-LSTM][#classifier.lstm units, then #classifier.pooling pooling], to,
    learned[Head][#classifier.hidden hidden units, a sigmoid a label], to,
    node[Suggestions][labels at #spec.metrics.threshold or more],
  )
}
