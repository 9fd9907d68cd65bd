"""A sentence model's files, tokenizer and network, against Hugging Face's and the plain maths."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from scipy.special import ndtr, softmax
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tests.tiny_bert import SPECIAL, write_bert
from tfcvae._errors import InputError
from tfcvae._pretrained.sentences import word_vectors
from tfcvae._pretrained.sentences.bert import quick_gelu
from tfcvae._pretrained.sentences.hub import EXAMPLE, load_sentence_model

AWKWARD = [
    "",
    " \t\n",
    "The CARDS, unable; cardings!",
    "Café cafe\u0301 CAFÉ naïve İSTANBUL Straße ΟΔΟΣ ǅ ﬁ",
    "你好world你 日本語のテキスト 한 한국어 豈",
    "👍 👍🏽 👨‍👩‍👧 a👍b €5 $5 a+b=c ¿qué? «x» l’été",
    "a\x00b c\x01d e\x7ff g\x85h i\u200bj k\ufffdl m\ue000n o\xa0p q\u2028r s\u3000t",
    "a" * 100,
    "a" * 101 + " card",
    "[MASK]x[SEP] [mask] [CL\x01S] ##s",
    "card " * 300,
]
RULES = [{}, {"do_lower_case": False}, {"strip_accents": False, "tokenize_chinese_chars": False}]


def hugging_face(folder, rules):
    tokenizer = Tokenizer(
        models.WordPiece(str(Path(folder, "vocab.txt")), max_input_chars_per_word=100)
    )
    tokenizer.normalizer = normalizers.BertNormalizer(
        lowercase=rules.get("do_lower_case", True),
        strip_accents=rules.get("strip_accents"),
        handle_chinese_chars=rules.get("tokenize_chinese_chars", True),
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(SPECIAL)
    return tokenizer


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("has_json", [False, True])
def test_tokens_are_hugging_faces(tmp_path, rules, has_json):
    theirs = hugging_face(write_bert(tmp_path, **({} if has_json else rules)), rules)
    if has_json:
        theirs.save(str(tmp_path / "tokenizer.json"))
        (tmp_path / "vocab.txt").unlink()
    ours, theirs = load_sentence_model(str(tmp_path)).tokenizer, theirs.compile()

    def check(text):
        ids = theirs.encode(text).ids
        assert ours.encode(text) == ([2, *ids[:30], 3], len(ids) > 30)

    for text in AWKWARD:
        for part in (text, *text.split(" ")):
            check(part)
    given(st.text(st.characters(max_codepoint=0x52F), max_size=12))(check)()


@pytest.mark.parametrize("rules", RULES)
def test_served_tokens_are_the_same(tmp_path, rules):
    import tensorflow as tf

    from tfcvae._export.tensorflow.modalities.wordpiece import ServedWordPiece

    ours = load_sentence_model(write_bert(tmp_path, **rules)).tokenizer
    served = ServedWordPiece(ours)
    letters = [f"a{chr(code)}b" for code in range(0, 0x30000, 13) if not 0xD800 <= code < 0xE000]
    for texts in (AWKWARD, " ".join(AWKWARD).split(" "), letters, [""], []):
        found = served(tf.constant(texts, tf.string)).to_list()
        assert found == [ours.encode(text)[0] for text in texts]
    assert served(tf.constant([b"ca\xff\xferd"])).to_list() == [ours.encode("card")[0]]


def plain_bert(folder, ids):
    """One text's token vectors in float64, a head at a time."""
    w = {name: each.astype(float) for name, each in load_file(folder / "model.safetensors").items()}

    def dense(name, x):
        return x @ w[f"encoder.layer.0.{name}.weight"].T + w[f"encoder.layer.0.{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    places = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    x = norm(
        "embeddings", sum(w[f"embeddings.{k}_embeddings.weight"][at] for k, at in places.items())
    )
    q, k, v = (np.hsplit(dense(f"attention.self.{n}", x), 2) for n in ("query", "key", "value"))
    heard = np.hstack([softmax(q[h] @ k[h].T / np.sqrt(8), axis=1) @ v[h] for h in range(2)])
    x = norm("encoder.layer.0.attention.output", x + dense("attention.output.dense", heard))
    inner = dense("intermediate.dense", x)
    return norm("encoder.layer.0.output", x + dense("output.dense", inner * ndtr(inner)))


@pytest.mark.parametrize(
    ("pooling", "unit", "pool"),
    [
        (["mean_tokens"], True, lambda x: x.mean(0) / np.linalg.norm(x.mean(0))),
        (["cls_token"], False, lambda x: x[0]),
        (["mean_tokens", "max_tokens"], False, lambda x: np.r_[x.max(0), x.mean(0)]),
        (["mean_sqrt_len_tokens"], False, lambda x: x.sum(0) / np.sqrt(len(x))),
    ],
)
def test_a_padded_batch_gives_each_texts_own_vector(tmp_path, pooling, unit, pool):
    model = load_sentence_model(write_bert(tmp_path, pooling=pooling, unit=unit))
    expected = [pool(plain_bert(tmp_path, model.tokenizer.encode(text)[0])) for text in AWKWARD]
    np.testing.assert_allclose(model.vectors(AWKWARD), expected, atol=2e-5)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(model)).vectors(AWKWARD), expected, atol=2e-5
    )
    assert model.vectors([]).shape == (0, model.size)


def test_quick_gelu_is_gelu():
    x = np.float32(np.r_[np.linspace(-9, 9, 9998), -1e9, 1e9]).reshape(100, 100)
    np.testing.assert_allclose(
        quick_gelu(x.copy()), x * ndtr(x.astype(float)), rtol=1e-6, atol=1e-6
    )


def changed(file, **values):
    def change(folder):
        path = folder / file
        path.write_text(
            json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values)
        )

    return change


def prompted(folder, prompt, *, include_prompt=True, truncate_dim=None, **options):
    """A tiny model that puts `prompt` before each text."""
    write_bert(folder, **options)
    prompts = {"prompts": {"query": prompt, "document": "x"}, "default_prompt_name": "query"}
    changed("config_sentence_transformers.json", **prompts, truncate_dim=truncate_dim)(folder)
    changed("1_Pooling/config.json", include_prompt=include_prompt)(folder)
    return load_sentence_model(str(folder))


@pytest.mark.parametrize(("asked", "size"), [(5, 5), (99, 16)])
def test_the_prompt_comes_first_and_the_vector_is_truncated(tmp_path, asked, size):
    plain = load_sentence_model(write_bert(tmp_path / "plain"))
    expected = plain.vectors([f"the cafe: {text}" for text in AWKWARD])[:, :size]
    model = prompted(tmp_path / "model", "the cafe: ", truncate_dim=asked)
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(each.vectors(AWKWARD), expected, atol=2e-5)
    assert model.tokenizer.cuts("card " * 28) and not model.tokenizer.cuts("card " * 27)
    found = word_vectors.word_vectors(str(tmp_path / "model"), ["card"])
    np.testing.assert_allclose(found, plain.vectors(["the cafe: card"])[:, :size], atol=2e-5)


def test_pooling_leaves_the_prompt_out_where_the_model_says_so(tmp_path):
    pooling = ["cls_token", "max_tokens", "mean_tokens"]
    model = prompted(tmp_path, "the cafe: ", include_prompt=False, pooling=pooling, unit=False)
    own = [plain_bert(tmp_path, model.tokenizer.encode(text)[0])[4:] for text in AWKWARD]
    expected = [np.r_[x[0], x.max(axis=0), x.mean(axis=0)] for x in own]
    np.testing.assert_allclose(model.vectors(AWKWARD), expected, atol=2e-5)


def test_the_served_graph_has_the_prompt_and_the_truncation(tmp_path):
    import tensorflow as tf

    from tfcvae._export.tensorflow.modalities.sentences import ServedBert
    from tfcvae._export.tensorflow.modalities.wordpiece import ServedWordPiece

    options = {"include_prompt": False, "truncate_dim": 20, "pooling": ["cls_token", "mean_tokens"]}
    model = prompted(tmp_path, "car", **options)
    texts = [*AWKWARD, "d"]  # "card" has fewer tokens than the prompt alone.
    tokenizer, network = ServedWordPiece(model.tokenizer), ServedBert(model.network)
    specs = [tf.TensorSpec((None,), tf.string)]
    served = tf.function(lambda x: network.vectors(tokenizer(x)), specs, autograph=False)(texts)
    assert served.shape == (len(texts), 20) and np.isfinite(served).all()
    np.testing.assert_allclose(served, model.vectors(texts), atol=2e-5)


def dense_step(folder):
    steps = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([*steps, {"type": "models.Dense"}]))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (changed("config.json", model_type="mpnet"), "of the type mpnet"),
        (changed("config.json", hidden_act="relu"), "hidden_act is relu"),
        (changed("config.json", num_hidden_layers=2), "no finite encoder.layer.1"),
        (changed("config.json", num_attention_heads=3), "damaged"),
        (changed("1_Pooling/config.json", pooling_mode_lasttoken=True), "pools by mean and lastt"),
        (changed("tokenizer.json", model={"type": "Unigram"}), "Unigram, not WordPiece"),
        (changed("config_sentence_transformers.json", default_prompt_name="query"), "its prompts"),
        (changed("config_sentence_transformers.json", truncate_dim=0), "truncate_dim is 0"),
        (
            changed(
                "config_sentence_transformers.json",
                default_prompt_name="q",
                prompts={"q": "a " * 30},
            ),
            "no room for a text",
        ),
        (dense_step, "Dense"),
        (lambda folder: (folder / "modules.json").unlink(), "has no modules.json"),
        (lambda folder: (folder / "model.safetensors").unlink(), "has no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "safetensors is damaged"),
        (lambda folder: (folder / "config.json").write_text("[1"), "damaged"),
        (lambda folder: (folder / "vocab.txt").write_text(""), r"lacks \[UNK\]"),
        (lambda folder: folder.rename(folder.with_name("gone")), "is no folder"),
    ],
)
def test_other_models_are_refused_with_the_cause(tmp_path, damage, cause):
    name = write_bert(tmp_path / "model")
    load_sentence_model(name)
    damage(tmp_path / "model")
    with pytest.raises(InputError, match=f"--encoder .*{cause}.*all-MiniLM"):
        load_sentence_model(name)


def test_older_names_and_half_precision_are_read(tmp_path):
    before = load_sentence_model(write_bert(tmp_path)).vectors(AWKWARD)
    weights = load_file(tmp_path / "model.safetensors")
    older = {
        f"bert.{k}".replace("Norm.weight", "Norm.gamma"): np.float16(v) for k, v in weights.items()
    }
    save_file(older, tmp_path / "model.safetensors")
    np.testing.assert_allclose(
        load_sentence_model(str(tmp_path)).vectors(AWKWARD), before, atol=2e-3
    )


def test_common_words_are_computed_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TFCVAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(word_vectors, "_WORDS_WORTH_A_FILE", 2)
    name, words = write_bert(tmp_path / "model"), ["cafe", "cards", "the"]
    assert word_vectors.common_words(name) == ["the", "card", "cafe", "un"]
    expected = load_sentence_model(name).vectors(words)
    np.testing.assert_allclose(word_vectors.word_vectors(name, words), expected, atol=1e-6)
    (file,) = (tmp_path / "cache").glob("*/*")
    np.save(file, np.zeros((4, 16), np.float32))
    assert word_vectors.word_vectors(name, words).any(axis=1).tolist() == [False, True, False]
    file.write_text("cut short")
    np.testing.assert_allclose(word_vectors.word_vectors(name, words), expected, atol=1e-6)


@pytest.mark.hub
def test_minilm_agrees_with_its_own_tokenizer_and_with_kerashub():
    import keras_hub
    from huggingface_hub import hf_hub_download

    try:
        file = hf_hub_download(EXAMPLE.removeprefix("hf://"), "tokenizer.json")
    except OSError as error:
        pytest.skip(f"the hub doesn't answer: {error}")
    model, theirs = load_sentence_model(EXAMPLE), Tokenizer.from_file(file).compile()
    network = keras_hub.models.Backbone.from_preset(EXAMPLE)
    for text, vector in zip(AWKWARD, model.vectors(AWKWARD), strict=True):
        whole = theirs.encode(text, padding=None, truncation=None).ids
        ids = np.array([[*whole[:-1][:255], whole[-1]]])
        assert model.tokenizer.encode(text)[0] == ids[0].tolist()
        given = {"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": ids >= 0}
        mean = np.mean(network(given)["sequence_output"][0], axis=0)
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-3)
