"""A sentence-transformers folder that holds a tiny BERT with random weights."""

import json
import string

import numpy as np
from safetensors.numpy import save_file

from tfcvae._pretrained.sentences.bert import Layout

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
LETTERS = [*string.ascii_letters, *string.digits, *"éßσς你好한€👍"]
WORDS = ["the", "card", "cafe", "un", "##able", "##s", "##ing"]
WIDTH, INNER, POSITIONS = 16, 24, 40


def write_bert(folder, words=(), *, limit=32, pooling=("mean_tokens",), unit=True, **tokenizer):
    """`words` join its vocabulary. Further keywords go into tokenizer_config.json."""
    pieces = [*LETTERS, *(f"##{letter}" for letter in LETTERS), *string.punctuation]
    vocabulary = list(dict.fromkeys([*SPECIAL, *pieces, *WORDS, *words]))
    steps = {"": "Transformer", "1_Pooling": "Pooling"} | (
        {"2_Normalize": "Normalize"} if unit else {}
    )
    files = {
        "modules.json": [
            {"path": path, "type": f"sentence_transformers.models.{step}"}
            for path, step in steps.items()
        ],
        "config.json": {
            "model_type": "bert",
            "vocab_size": len(vocabulary),
            "hidden_size": WIDTH,
            "intermediate_size": INNER,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "max_position_embeddings": POSITIONS,
        },
        "1_Pooling/config.json": {f"pooling_mode_{mode}": True for mode in pooling},
        "sentence_bert_config.json": {"max_seq_length": limit},
        "tokenizer_config.json": tokenizer,
    }
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", "utf-8")
    layout = Layout(layers=1, heads=2, width=WIDTH, epsilon=0, poolings=(), unit_length=unit)
    random, weights = np.random.default_rng(0), {}
    for name, shape in layout.shapes(len(vocabulary), POSITIONS, INNER).items():
        spread = 1 if "word_embeddings" in name else 0.2  # so that a text's words decide its vector
        weights[name] = np.float32(random.normal("LayerNorm.weight" in name, spread, shape))
    save_file(weights, folder / "model.safetensors")
    return str(folder)
