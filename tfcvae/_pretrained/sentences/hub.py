"""Read a sentence-transformers BERT from the Hugging Face hub or a folder, or say why not."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from tfcvae._errors import InputError, printable
from tfcvae._pretrained.sentences.bert import POOLINGS, Bert, Layout
from tfcvae._pretrained.sentences.files import HUB, Files, Json, Unsuited
from tfcvae._pretrained.sentences.model import SentenceModel
from tfcvae._pretrained.sentences.wordpiece import CONTINUES, WordPiece

EXAMPLE = "hf://sentence-transformers/all-MiniLM-L6-v2"
MOST_SPECIAL_TOKENS = 8  # The served graph marks each with a control character.
_OLDER_POOLINGS = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}
_SPECIAL = ("unk", "cls", "sep", "pad", "mask")


def load_sentence_model(name: str, flag: str = "--encoder") -> SentenceModel:
    """`name` is `hf://OWNER/MODEL[@REVISION]` or a folder. Refusals name `flag`."""
    try:
        return _read_once(name, _stamp(name))
    except ImportError as error:
        raise InputError(
            f"{flag} needs the libraries that read pretrained models. In tfcvae's folder, run: "
            f'pip install ".[pretrained]" ({error})'
        ) from error
    except (Unsuited, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = str(error) if isinstance(error, Unsuited) else f"its files are damaged ({error!r})"
        raise InputError(
            f"{flag} {printable(name)} can't be used for text: {printable(cause)}. Give a "
            f"sentence-transformers BERT model, such as {EXAMPLE}, or a folder that holds one."
        ) from error


@lru_cache(1)
def _read_once(name: str, stamp: object) -> SentenceModel:
    """Read a model once, so that folds and searches share it and the vectors that it remembers."""
    return _read(Files(name))


def _stamp(name: str) -> object:
    """Return a value that changes when a folder's files do."""
    if name.startswith(HUB):
        return None
    folder = Path(name).expanduser().resolve()
    files = [*folder.glob("*.*"), *folder.glob("*/config.json")]
    return frozenset((path, path.stat().st_mtime_ns, path.stat().st_size) for path in files)


def _read(files: Files) -> SentenceModel:
    modules = json.loads(files.need("modules.json").read_bytes())
    steps = [module["type"].rpartition(".")[2] for module in modules]
    if steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise Unsuited(f"its steps are {', '.join(steps)}, not Transformer, Pooling, Normalize")
    home, config = modules[0]["path"], files.need(modules[0]["path"], "config.json")
    bert = json.loads(config.read_bytes())
    if (model_type := bert.get("model_type")) != "bert":
        raise Unsuited(f"it is of the type {model_type}")
    for key, wanted in {"hidden_act": "gelu", "position_embedding_type": "absolute"}.items():
        if (bert.get(key) or wanted) != wanted:
            raise Unsuited(f"its {key} is {bert[key]}, not {wanted}")
    encoding = files.settings("config_sentence_transformers.json")
    pooling = json.loads(files.need(modules[1]["path"], "config.json").read_bytes())
    tokenizer = _with_prompt(_tokenizer(files, home, bert["max_position_embeddings"]), encoding)
    skips_prompt = tokenizer.prompt and not pooling.get("include_prompt", True)
    layout = Layout(
        layers=bert["num_hidden_layers"],
        heads=bert["num_attention_heads"],
        width=bert["hidden_size"],
        epsilon=bert.get("layer_norm_eps", 1e-12),
        poolings=_poolings(pooling),
        unit_length="Normalize" in steps,
        unpooled=len(tokenizer.encode("")[0]) - 1 if skips_prompt else 0,
        truncate_dim=_truncate_dim(encoding),
    )
    if layout.heads < 1 or layout.width % layout.heads:
        raise ValueError("the heads don't divide hidden_size")
    sizes = len(tokenizer.vocabulary), tokenizer.most_tokens, bert["intermediate_size"]
    weights = _weights(files.need(home, "model.safetensors"), layout.shapes(*sizes))
    return SentenceModel(tokenizer, Bert(layout, weights))


def _with_prompt(tokenizer: WordPiece, encoding: Json) -> WordPiece:
    """Put the default prompt before each text, as sentence-transformers does."""
    if not (name := encoding.get("default_prompt_name")):
        return tokenizer
    if not isinstance(prompt := (encoding.get("prompts") or {}).get(name), str):
        raise Unsuited(f"its default prompt, {name}, isn't among its prompts")
    if len(tokenizer.encode(prompt)[0]) == tokenizer.most_tokens:
        raise Unsuited("its default prompt leaves no room for a text")
    return replace(tokenizer, prompt=prompt)


def _truncate_dim(encoding: Json) -> int | None:
    size = encoding.get("truncate_dim")
    if size is not None and (type(size) is not int or size < 1):
        raise Unsuited(f"its truncate_dim is {size!r}, not a positive whole number")
    return size


def _poolings(config: Json) -> list[str]:
    if named := config.get("pooling_mode"):
        found = [named] if isinstance(named, str) else list(named)
    else:
        on = (key for key, value in config.items() if key.startswith("pooling_mode_") and value)
        modes = {_OLDER_POOLINGS.get(n := key.removeprefix("pooling_mode_"), n) for key in on}
        found = [name for name in POOLINGS if name in modes] + sorted(modes - set(POOLINGS))
    if not found or set(found) - set(POOLINGS):
        raise Unsuited(f"it pools by {' and '.join(found) or 'nothing'}")
    return found


def _tokenizer(files: Files, home: str, positions: int) -> WordPiece:
    """Build the tokenizer. As in Hugging Face, tokenizer_config.json overrules tokenizer.json."""
    whole = files.settings(home, "tokenizer.json")
    config = files.settings(home, "tokenizer_config.json")
    sentences = files.settings(home, "sentence_bert_config.json")
    rules, model = whole.get("normalizer") or {}, whole.get("model", {})
    names = {key: config.get(f"{key}_token") or f"[{key.upper()}]" for key in _SPECIAL}
    names = {
        key: name["content"] if isinstance(name, dict) else name for key, name in names.items()
    }
    vocabulary = _vocabulary(whole) if whole else _lines(files.need(home, "vocab.txt"))
    for name in (names["unk"], names["cls"], names["sep"]):
        if name not in vocabulary:
            raise Unsuited(f"its vocabulary lacks {name}")
    special = {*names.values(), *(token["content"] for token in whole.get("added_tokens", ()))}
    lowercase = config.get("do_lower_case", rules.get("lowercase", True))
    strip_accents = config.get("strip_accents", rules.get("strip_accents"))
    limit = sentences.get("max_seq_length") or config.get("model_max_length") or positions
    if min(limit, positions) < 3:
        raise Unsuited(f"it reads at most {min(limit, positions)} tokens")
    if len(special) > MOST_SPECIAL_TOKENS:
        raise Unsuited("its tokenizer has added tokens")
    return WordPiece(
        vocabulary=vocabulary,
        most_tokens=int(min(limit, positions)),
        lowercase=bool(lowercase or sentences.get("do_lower_case")),
        strip_accents=lowercase if strip_accents is None else strip_accents,
        split_ideographs=config.get(
            "tokenize_chinese_chars", rules.get("handle_chinese_chars", True)
        ),
        longest_word=model.get("max_input_chars_per_word") or WordPiece.longest_word,
        unknown=names["unk"],
        first=names["cls"],
        last=names["sep"],
        special=sorted(special & set(vocabulary), key=lambda token: (-len(token), token)),
    )


def _vocabulary(whole: Json) -> list[str]:
    model, added = whole["model"], whole.get("added_tokens", ())
    if model.get("continuing_subword_prefix") != CONTINUES:
        raise Unsuited(f"its tokenizer is {model.get('type', 'of another kind')}, not WordPiece")
    for step, wanted in {
        "normalizer": "BertNormalizer",
        "pre_tokenizer": "BertPreTokenizer",
    }.items():
        if (whole.get(step) or {}).get("type") != wanted:
            raise Unsuited(f"its tokenizer's {step} isn't BERT's")
    if any(token.get("normalized") or token["content"] not in model["vocab"] for token in added):
        raise Unsuited("its tokenizer has added tokens")
    tokens = {place: token for token, place in model["vocab"].items()}
    # A space is in no word, so these fill gaps in the ids and match nothing.
    return [tokens.get(place, f" {place}") for place in range(max(tokens) + 1)]


def _lines(path: Path) -> list[str]:
    """Read a file's lines. `splitlines` won't do, as a token may be a Unicode line break."""
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def _weights(path: Path, shapes: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        stored = {_usual_name(name): array for name, array in load_file(path).items()}
    except SafetensorError as error:
        raise Unsuited(f"its model.safetensors is damaged ({error})") from error
    weights = {}
    for name, shape in shapes.items():
        is_table = name.endswith("_embeddings.weight")  # A table's spare rows are never read.
        array = stored.get(name, np.empty(0))[: shape[0] if is_table else None]
        if array.shape != shape or not np.isfinite(array).all():
            raise Unsuited(f"its model.safetensors has no finite {name} of shape {shape}")
        weights[name] = np.ascontiguousarray(array if is_table else array.T, np.float32)
    return weights


def _usual_name(name: str) -> str:
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
