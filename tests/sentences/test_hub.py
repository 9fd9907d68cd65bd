"""Models by their `hf://` address, from a mock of the hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from huggingface_hub import constants

from tests.tiny_bert import write_bert
from tfcvae._errors import InputError
from tfcvae._pretrained.sentences import hub
from tfcvae._pretrained.sentences.word_vectors import common_words


def commit_of(revision):
    return hashlib.sha1(revision.encode()).hexdigest()


class Hub(BaseHTTPRequestHandler):
    """It serves one model, a/b. Each folder in the server's `home` is a revision of it."""

    def do_GET(self):
        path = unquote(urlsplit(self.path).path).removeprefix("/api/models")
        verb, revision, file = [*path.removeprefix("/a/b/").split("/", 2), ""][:3]
        folders = self.server.home.iterdir()
        found = [each for each in folders if revision in (each.name, commit_of(each.name))]
        if not found:
            return self.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        folder, commit = found[0], commit_of(found[0].name)
        files = {each.relative_to(folder).as_posix(): each for each in folder.rglob("*.*")}
        if verb == "revision":
            siblings = [{"rfilename": name} for name in files]
            return self.reply(200, json.dumps({"id": "a/b", "sha": commit, "siblings": siblings}))
        if verb == "tree":
            listed = [
                {"type": "file", "path": name, "size": each.stat().st_size, "oid": commit_of(name)}
                for name, each in files.items()
            ]
            return self.reply(200, json.dumps(listed))
        if file not in files:
            return self.reply(*self.server.for_an_absent_file)
        body = files[file].read_bytes()
        self.reply(200, body, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()})

    do_HEAD = do_GET

    def reply(self, status, body=b"", headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.home, server.for_an_absent_file = tmp_path / "hub", (404,)
        # The client reads its environment once, when it is imported.
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        hub._read_once.cache_clear()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    hub._read_once.cache_clear()


@pytest.mark.parametrize("headers", [{}, {"X-Error-Code": "EntryNotFound"}])
def test_a_404_means_that_a_file_is_absent(server, headers):
    server.for_an_absent_file = 404, b"", headers
    expected = hub.load_sentence_model(write_bert(server.home / "main")).vectors(["the card"])
    found = hub.load_sentence_model("hf://a/b").vectors(["the card"])
    np.testing.assert_array_equal(found, expected)


def test_a_refusal_does_not(server):
    server.for_an_absent_file = (403,)
    write_bert(server.home / "main")
    with pytest.raises(InputError, match="the hub didn't give its config_sentence_transformers"):
        hub.load_sentence_model("hf://a/b")


def test_an_address_may_name_a_revision(server):
    write_bert(server.home / "main", ["newer"])
    write_bert(server.home / "v1", ["older"])
    for suffix, word in {"": "newer", "@v1": "older", f"@{commit_of('v1')}": "older"}.items():
        assert hub.load_sentence_model(f"hf://a/b{suffix}").tokenizer.vocabulary[-1] == word
        assert common_words(f"hf://a/b{suffix}")[-1] == word
    for suffix, cause in {"@v2": "no revision v2", "@": "follows its @"}.items():
        with pytest.raises(InputError, match=cause):
            hub.load_sentence_model(f"hf://a/b{suffix}")


def test_so_may_that_of_a_backbone_for_photos(server):
    from tests.cli.test_pretrained import save_tiny_preset
    from tfcvae._pretrained.keras_backbone import Pretrained

    save_tiny_preset(server.home / "main")
    older = shutil.copytree(server.home / "main", server.home / "v1")
    (older / "preprocessor_config.json").write_text(json.dumps({"rescale_factor": 0.25}))
    found = Pretrained.from_preset("hf://a/b@v1", (24, 24, 3))
    assert found.pixel_scale == 0.25
    assert found.fingerprint() == Pretrained.from_preset(str(older), (24, 24, 3)).fingerprint()
    with pytest.raises(InputError, match=r"(?s)a/b@v2 can't be loaded.*Revision Not Found"):
        Pretrained.from_preset("hf://a/b@v2", (24, 24, 3))
