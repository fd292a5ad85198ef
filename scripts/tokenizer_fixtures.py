"""Saves a tiny RoBERTa tokenizer in both layouts, with the ids that `transformers` gives."""

import json
from pathlib import Path

from tokenizers import ByteLevelBPETokenizer, Tokenizer, models, processors
from transformers import RobertaTokenizer

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/text"
TEXTS = [
    "value = self.values[key]",
    "if key in values:\n    return self.load(key)\r\n\treturn  None ",
    " it's größe → 값 🙂",
    "text = '<s> <mask> </s><pad> <start>'",
    "diff = a <keep> b<add>c",
    "",
]


def folder(name: str) -> Path:
    (FIXTURES / name).mkdir(parents=True, exist_ok=True)
    return FIXTURES / name


def write(path: Path, value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    path.write_text(text + "\n", encoding="utf-8")


def roberta() -> None:
    split = folder("split")
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator(TEXTS[:2] * 2, vocab_size=290, special_tokens=special, show_progress=False)
    bpe.save_model(str(split))
    added = {"<keep>": 290, "<add>": 291, "<start>": 292}
    write(split / "added_tokens.json", added)
    write(split / "tokenizer_config.json", {"additional_special_tokens": ["<start>"]})

    tokenizer = RobertaTokenizer.from_pretrained(split, split_special_tokens=True)
    cases = [
        (text, limit, tokenizer(text, truncation=True, max_length=limit)["input_ids"])
        for text in TEXTS
        for limit in [3, 8, 256]
    ]
    expected = {
        "size": len(tokenizer),
        "mask": tokenizer.mask_token_id,
        "special": sorted(tokenizer.all_special_ids),
        "cases": cases,
    }
    write(FIXTURES / "ids.json", expected)
    # Real checkpoints sometimes keep the padding and truncation of their last use.
    tokenizer("x", truncation=True, max_length=5, padding="max_length")
    whole = json.loads(tokenizer.backend_tokenizer.to_str())
    write(folder("whole") / "tokenizer.json", whole)


def unigram() -> None:
    """As in T5, the special tokens are pieces of the model too."""
    pieces = [("<unk>", 0.0), ("</s>", 0.0), *((c, -1.0) for c in "</s>")]
    tokenizer = Tokenizer(models.Unigram(pieces, 0))
    tokenizer.add_special_tokens(["<unk>", "</s>"])
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    write(folder("unigram") / "tokenizer.json", json.loads(tokenizer.to_str()))


if __name__ == "__main__":
    roberta()
    unigram()
