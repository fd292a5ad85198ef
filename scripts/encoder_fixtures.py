"""Records what transformers computes with tiny encoders: T5 in training, and each published layout."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import (
    AutoModelForTextEncoding,
    PreTrainedModel,
    RobertaConfig,
    RobertaModel,
    RobertaTokenizer,
    T5Config,
    T5EncoderModel,
    T5ForConditionalGeneration,
)
from transformers.models.t5.modeling_t5 import T5Attention

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "encoders"
SAMPLES = [
    torch.tensor([[(7 * row + at * (row + 3)) % 23 for at in range(length)]])
    for row, length in enumerate([5, 1, 37, 8, 2, 17])
]
TEXTS = ["", "value = self.values[key] <keep> b<add>c <e0> <mask>", "if key in values: größe\n" * 9]


def t5_config(nonlinearity: str, **changes: float) -> T5Config:
    sizes = {"vocab_size": 23, "d_model": 10, "num_layers": 2, "num_heads": 3, "d_kv": 4, "d_ff": 13}
    distances = {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20}
    rest = {"feed_forward_proj": nonlinearity, "dropout_rate": 0.0, "num_decoder_layers": 1}
    return T5Config.from_dict(sizes | distances | rest | changes)


def scrambled(model: PreTrainedModel) -> PreTrainedModel:
    """Fresh biases are 0 and fresh gains 1, which would hide code that skips them."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        parameter.data.normal_(1.0 if "norm.weight" in name.lower() else 0.0, 0.3)
    return model


def groups(model: nn.Module) -> dict[str, list[Tensor]]:
    """Parameters that get one name here are joined end to end, as catchwise stores them."""
    found: dict[str, list[Tensor]] = {}
    for name, parameter in model.named_parameters():
        for part, whole in {"q": "qkv", "k": "qkv", "v": "qkv", "wi_0": "wi", "wi_1": "wi"}.items():
            name = name.replace(f".{part}.", f".{whole}.")
        found.setdefault(name, []).append(parameter)
    return found


def joined(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).float()


def squared_error(vectors: Tensor) -> Tensor:
    cosines = nn.functional.cosine_similarity(vectors[[3, 0, 3, 2]], vectors[[1, 2, 4, 3]])
    return nn.functional.mse_loss(cosines, torch.tensor([1, 0, 0, 1]).double())


def contrastive(vectors: Tensor) -> Tensor:
    standard = nn.functional.batch_norm(vectors, None, None, training=True)
    units = nn.functional.normalize(torch.cat([standard, vectors], 1))
    classes, own = torch.tensor([7, 2, 7, 5, 2, 7]), torch.eye(6, dtype=torch.bool)
    partners = ((classes == classes[:, None]) & ~own).double()
    logits, anchors = (units @ units.T / 0.2).masked_fill(own, -1e9), partners.sum(1) > 0
    return nn.functional.cross_entropy(logits[anchors], nn.functional.normalize(partners[anchors], p=1))


def record_training(name: str, nonlinearity: str, objective: Callable[[Tensor], Tensor]) -> None:
    """Each sample runs alone, in f64, so that no padding or masking of ours is part of the oracle."""
    model = scrambled(T5EncoderModel(t5_config(nonlinearity))).double()
    saved = {key: joined(group) for key, group in groups(model).items()}
    adam, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for step in range(10):
        adam.zero_grad()
        vectors = torch.cat([model(ids).last_hidden_state.mean(1) for ids in SAMPLES])
        losses.append(objective(vectors))
        if step == 0:
            saved["outputs"] = joined([vectors])
            for key, group in groups(model).items():
                gradients = torch.autograd.grad(losses[0], group, retain_graph=True)
                saved[f"gradient.{key}"] = joined(list(gradients))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        adam.step()
    save_file(saved | {"losses": joined(losses)}, FOLDER / f"{name}.safetensors")


def record_start() -> None:
    buckets = {
        f"{count} {far}": T5Attention._relative_position_bucket(torch.arange(-150, 301), True, count, far)
        for count, far in [(32, 128), (64, 256), (32, 64), (11, 50)]
    }
    save_file({key: value.float() for key, value in buckets.items()}, FOLDER / "buckets.safetensors")
    torch.manual_seed(0)
    config = t5_config("gated-gelu", d_model=48, num_layers=1, num_heads=8, d_kv=9, d_ff=130)
    config.relative_attention_num_buckets = 128
    sizes = {
        key: joined([part.square().mean().sqrt() for part in group])
        for key, group in groups(T5EncoderModel(config)).items()
    }
    save_file(sizes, FOLDER / "fresh.safetensors")


def write(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


def publish(name: str, model: PreTrainedModel, first: list[str], added: list[str]) -> None:
    """Saves a model and a split tokenizer whose vocabulary starts with `first`."""
    folder, source = FOLDER / name, FOLDER.parent / "text" / "split"
    if name == "t5-gated":
        scrambled(model).save_pretrained(folder)
    else:
        model.config.save_pretrained(folder)
        old = name == "codebert"
        state = scrambled(model).state_dict()
        torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=not old)
    tokens = list(dict.fromkeys([*first, *json.loads((source / "vocab.json").read_text("utf-8"))]))
    write(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    shutil.copy(source / "merges.txt", folder)
    if added:
        write(folder / "added_tokens.json", {token: len(tokens) + at for at, token in enumerate(added)})
        write(folder / "tokenizer_config.json", {"additional_special_tokens": added[-1:]})

    tokenizer = RobertaTokenizer.from_pretrained(folder, split_special_tokens=True)
    encoder, cases = AutoModelForTextEncoding.from_pretrained(folder).eval(), []
    opening = ["<s>", "<encoder-only>", "</s>"] if name == "unixcoder" else ["<s>"]
    limit = getattr(model.config, "max_position_embeddings", 42) - 2
    for text in TEXTS:
        ids = tokenizer.convert_tokens_to_ids([*[*opening, *tokenizer.tokenize(text)][: limit - 1], "</s>"])
        mean = encoder(torch.tensor([ids])).last_hidden_state[0].mean(0).tolist()
        cases.append({"text": text, "ids": ids, "mean": [round(value, 6) for value in mean]})
    write(folder / "expected.json", cases)


def roberta(token_types: int) -> RobertaModel:
    sizes = {"vocab_size": 300, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    rest = {"intermediate_size": 9, "max_position_embeddings": 34, "type_vocab_size": token_types}
    return RobertaModel(RobertaConfig.from_dict(sizes | rest))


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    record_training("plain", "relu", squared_error)
    record_training("gated", "gated-gelu", contrastive)
    record_start()
    reviewer = T5ForConditionalGeneration(t5_config("relu", vocab_size=293, dropout_rate=0.1))
    reviewer.cls_head = nn.Linear(10, 2)
    publish("codereviewer", reviewer, ["<pad>", "<s>", "</s>"], ["<keep>", "<add>", "<e0>"])
    publish("t5-gated", T5EncoderModel(t5_config("gated-gelu", vocab_size=300, num_layers=1)), [], [])
    publish("codebert", roberta(1), [], [])
    publish("unixcoder", roberta(10), ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<encoder-only>"], [])


if __name__ == "__main__":
    main()
