#import "../common.typ": *

= The task

Python does not declare what a call may raise. The author of a `try` statement must work it out, and a wrong guess either lets a
failure through or hides one that should be seen. A tool could suggest the types to catch.

Kang, Kim and Ryu @kang2022, whose work we call _the study_, cast this as multi-label classification. The input is the body of a
`try` statement, and the labels are the exceptions that its handlers name. In this made-up case a model sees the second line, and
should answer `KeyError` and `TypeError`:

#block(inset: (left: 1em), above: 0.8em, below: 0.9em)[
```python
try:
    width = config["sizes"][layer]
except (KeyError, TypeError):
    width = DEFAULT_WIDTH
```
]

The study mines the repositories that Papers with Code linked to, treats PyTorch and TensorFlow projects apart, and proposes a
pre-trained encoder under a Bi-LSTM. The task, that model and its three baselines are theirs. Zhang et al. @zhang2020 also learn
exception handling from source code.

This paper is an independent replication on a different corpus. We had the study's text, but not its code, its data or the cells
of its tables, and its authors had no part in this work. We ask how its model compares with simple ones (@scores), how much of a
score is owed to the protocol (@experiments), and what the code around a statement adds (@ours). @claims takes the study's claims
one by one.
