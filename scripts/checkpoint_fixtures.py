"""Saves a tiny RoBERTa in each form that checkpoints come in, with what transformers computes from it."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import RobertaConfig, RobertaForMaskedLM, RobertaModel

ROOT = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "checkpoints"
SEQUENCES = [[0], [0, 17, 2], [0, 5, 38, 9, 9, 21, 30, 4, 12, 33, 2]]


def tiny_model(vocabulary: int = 40) -> RobertaForMaskedLM:
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=vocabulary,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        max_position_embeddings=18,
        type_vocab_size=1,
        layer_norm_eps=1e-5,
    )
    model = RobertaForMaskedLM(config).eval()
    # Fresh biases are 0 and fresh gains 1, which would hide a reader that skips them.
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.normal_(1.0 if name.endswith("LayerNorm.weight") else 0.0, 0.3)
    return model


def write_expected(folder: Path) -> None:
    model = RobertaModel.from_pretrained(folder, dtype=torch.float32, add_pooling_layer=False).eval()
    with torch.no_grad():
        cases = [
            {
                "ids": ids,
                "last_hidden_state": rounded(model(torch.tensor([ids])).last_hidden_state[0]),
            }
            for ids in SEQUENCES
        ]
    (folder / "expected.json").write_text(json.dumps(cases) + "\n")


def rounded(matrix: torch.Tensor) -> list[list[float]]:
    return [[round(value, 6) for value in row] for row in matrix.tolist()]


def write_views() -> None:
    """Tensors that share one storage, in both `torch.save` formats."""
    base = torch.arange(24, dtype=torch.float32).reshape(2, 3, 4) / 4
    tensors = {
        "base": base,
        "offset": base[1],
        "permuted": base.permute(2, 0, 1),
        "stepped": base[:, 1:, ::2],
        "scalar": base[1, 2, 3],
        "empty": base[:0],
        "half": base.half()[1].t(),
        "bfloat": base.bfloat16()[0, :, 1],
        "parameter": torch.nn.Parameter(base[0].clone()),
    }
    folder = ROOT / "views"
    folder.mkdir()
    saved = {"integers": torch.arange(3), **tensors}
    torch.save(saved, folder / "zip.bin")
    torch.save(saved, folder / "protocol4.bin", pickle_protocol=4)
    torch.save(saved, folder / "legacy.bin", _use_new_zipfile_serialization=False)
    expected = {name: [list(t.shape), t.float().flatten().tolist()] for name, t in tensors.items()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def main() -> None:
    shutil.rmtree(ROOT, ignore_errors=True)
    model = tiny_model()
    model.save_pretrained(ROOT / "safetensors")
    for form in ("zip", "legacy-no-prefix"):
        model.config.save_pretrained(ROOT / form)
    torch.save(model.state_dict(), ROOT / "zip" / "pytorch_model.bin")
    torch.save(
        model.roberta.state_dict(),
        ROOT / "legacy-no-prefix" / "pytorch_model.bin",
        _use_new_zipfile_serialization=False,
    )
    tiny_model().half().save_pretrained(ROOT / "safetensors-f16")
    tiny_model().bfloat16().save_pretrained(ROOT / "safetensors-bf16")
    for folder in sorted(ROOT.iterdir()):
        write_expected(folder)
    name = "roberta.encoder.layer.1.output.dense.weight"
    weight = load_file(ROOT / "safetensors" / "model.safetensors")[name]
    write_views()
    # Its vocabulary has room for the tokenizer in text/split.
    tiny_model(300).half().save_pretrained(ROOT.parent / "experiment" / "checkpoint")
    (ROOT / "weight.json").write_text(
        json.dumps([name, list(weight.shape), weight.flatten().tolist()]) + "\n"
    )


if __name__ == "__main__":
    main()
