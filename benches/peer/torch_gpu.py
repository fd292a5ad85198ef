#!/usr/bin/env python3
"""Training speed in PyTorch on a GPU, on the work of `catchwise bench`: the baseline to beat.

PyTorch gets all that it has: bf16, tokens packed end to end, FlashAttention with no padding,
cuDNN's LSTM, fused Adam with the clipping folded in, and each whole step replayed as a CUDA graph.
A graph fits one batch's lengths only, so a real run, whose batches never repeat, would be slower.

Prints a line of JSON for each model, way and number of folds, counting real tokens.
"""

import argparse
import itertools
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

LONGEST, HIDDEN, LABELS, DROPOUT = 256, 256, 14, 0.1
TIMED_SECONDS = 1.0


@dataclass(frozen=True)
class Sizes:
    layers: int
    recurrent: bool
    vocabulary: int = 4000
    width: int = 200
    heads: int = 4
    feed_forward: int = 800
    activation_dropout: float = DROPOUT


MODELS = {
    "bilstm": Sizes(0, True),
    "transformer": Sizes(2, False),
    "proposed": Sizes(2, True),
    "encoder-12": Sizes(12, False, 50265, 768, 12, 3072, 0.0),
}


class Batch:
    """Random tokens of the given lengths, end to end."""

    def __init__(self, lengths: list[int], vocabulary: int) -> None:
        rows = torch.arange(sum(lengths)).split(lengths)
        packed = nn.utils.rnn.pack_sequence(list(rows), enforce_sorted=False)
        self.ids = torch.randint(vocabulary, (sum(lengths),)).cuda()
        self.positions = torch.cat([torch.arange(length) for length in lengths]).cuda()
        self.offsets = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32).cuda()
        self.first_rows = self.offsets[:-1].long()
        self.packed_rows, self.batch_sizes = packed.data.cuda(), packed.batch_sizes
        self.padded_rows = nn.utils.rnn.pad_sequence(list(rows)).cuda()
        self.labels = (torch.rand(len(lengths), LABELS) < 0.1).float().cuda()


class Embeddings(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.tokens = nn.Embedding(sizes.vocabulary, sizes.width)
        self.positions = nn.Embedding(LONGEST, sizes.width)
        self.norm = nn.LayerNorm(sizes.width)

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        return functional.dropout(self.norm(self.tokens(ids) + self.positions(positions)), DROPOUT)


class Layer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.heads, self.size = sizes.heads, sizes.width // sizes.heads
        self.qkv = nn.Linear(sizes.width, 3 * sizes.width)
        self.output = nn.Linear(sizes.width, sizes.width)
        self.feed_forward = nn.Sequential(
            nn.Linear(sizes.width, sizes.feed_forward),
            nn.GELU(),
            nn.Dropout(sizes.activation_dropout),
            nn.Linear(sizes.feed_forward, sizes.width),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(sizes.width) for _ in range(2))

    def forward(self, states: Tensor, offsets: Tensor) -> Tensor:
        qkv = self.qkv(states).unflatten(1, (3, self.heads, self.size))
        if self.size % 8:
            # FlashAttention takes only heads whose size is a multiple of 8.
            qkv = functional.pad(qkv, (0, -self.size % 8))
        # The public `varlen_attn` calls the same kernel, but offers no dropout.
        mixed = torch.ops.aten._flash_attention_forward(
            *qkv.unbind(1), offsets, offsets, LONGEST, LONGEST, DROPOUT, False, False, scale=self.size**-0.5
        )[0]
        mixed = self.output(mixed[..., : self.size].flatten(1))
        states = self.norms[0](states + functional.dropout(mixed, DROPOUT))
        return self.norms[1](states + functional.dropout(self.feed_forward(states), DROPOUT))


class Head(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, LABELS))

    def forward(self, pooled: Tensor, labels: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.layers(pooled).float(), labels)


class Classifier(nn.Module):
    def __init__(self, sizes: Sizes, way: list[str]) -> None:
        super().__init__()
        self.is_padded = "padded" in way
        self.embeddings = Embeddings(sizes)
        self.layers = nn.ModuleList(Layer(sizes) for _ in range(sizes.layers))
        self.lstm = nn.LSTM(sizes.width, HIDDEN, bidirectional=True) if sizes.recurrent else None
        self.head = Head(2 * HIDDEN if sizes.recurrent else sizes.width)
        if "compiled" in way:
            for part in [self.embeddings, *self.layers, self.head]:
                part.compile()

    def forward(self, batch: Batch) -> Tensor:
        # Only the number of tokens varies, so one compilation serves every batch.
        for varying in (batch.ids, batch.positions):
            torch._dynamo.maybe_mark_dynamic(varying, 0)
        states = self.embeddings(batch.ids, batch.positions)
        for layer in self.layers:
            torch._dynamo.maybe_mark_dynamic(states, 0)
            states = layer(states, batch.offsets)
        if self.lstm is None:
            return self.head(states.index_select(0, batch.first_rows), batch.labels)
        if self.is_padded:
            # The LSTM then also reads the padding, which is not exact, but may be faster.
            steps = states.index_select(0, batch.padded_rows.flatten()).unflatten(0, batch.padded_rows.shape)
        else:
            steps = nn.utils.rnn.PackedSequence(states.index_select(0, batch.packed_rows), batch.batch_sizes)
        _, (last, _) = self.lstm(steps)
        return self.head(torch.cat([last[0], last[1]], 1), batch.labels)


class Fold:
    """A model of its own, with a stream, and a graph of the step on each batch."""

    def __init__(self, sizes: Sizes, way: list[str], batches: list[Batch]) -> None:
        self.stream = torch.cuda.Stream()
        self.graphs = [torch.cuda.CUDAGraph() for _ in batches]
        pool = torch.cuda.graph_pool_handle()
        with torch.cuda.stream(self.stream):
            with torch.device("cuda"):
                self.model = Classifier(sizes, way)
            self.adam = torch.optim.Adam(self.model.parameters(), 1e-4, fused=True, capturable=True)
            for batch in batches:
                self.step(batch)
            for graph, batch in zip(self.graphs, batches):
                graph.capture_begin(pool)
                self.step(batch)
                graph.capture_end()

    def step(self, batch: Batch) -> None:
        self.adam.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            loss = self.model(batch)
        loss.backward()
        norm = nn.utils.get_total_norm([parameter.grad for parameter in self.model.parameters()])
        # Fused Adam divides the gradients by this, which clips them with no pass of its own.
        self.adam.grad_scale = norm.clamp(min=1.0)
        self.adam.step()


def steps_per_second(folds: list[Fold]) -> float:
    def run(rounds: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _, index, fold in itertools.product(range(rounds), range(len(folds[0].graphs)), folds):
            with torch.cuda.stream(fold.stream):
                fold.graphs[index].replay()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    run(1)
    rounds = max(1, round(TIMED_SECONDS / run(1)))
    return rounds * len(folds) * len(folds[0].graphs) / run(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default=",".join(MODELS), help="default: %(default)s")
    parser.add_argument("--folds", default="1", help="numbers of models to train side by side, such as 1,10")
    parser.add_argument("--modes", default="compiled", help="compiled, eager, or both with a comma between")
    parser.add_argument("--lengths", type=Path, default=Path(__file__).with_name("lengths.txt"))
    args = parser.parse_args()
    counts = [int(count) for count in args.folds.split(",")]
    # `catchwise` asks for as many hardware queues. The driver reads this when CUDA is first used.
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
    torch.manual_seed(0)
    lines = args.lengths.read_text().splitlines()
    lengths = [[int(length) for length in line.split()] for line in lines]
    tokens_per_step = sum(map(sum, lengths)) / len(lengths)
    for mode, name in itertools.product(args.modes.split(","), args.models.split(",")):
        sizes = MODELS[name]
        batches = [Batch(batch, sizes.vocabulary) for batch in lengths]
        torch.cuda.synchronize()
        for way in [[mode, "padded"], [mode, "packed"]] if sizes.recurrent else [[mode]]:
            folds = [Fold(sizes, way, batches) for _ in range(max(counts))]
            for count in counts:
                speed = round(tokens_per_step * steps_per_second(folds[:count]))
                line = {"model": name, "way": ", ".join(way), "folds": count, "tokens_per_second": speed}
                print(json.dumps(line), flush=True)
            del folds
            torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
