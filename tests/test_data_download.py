"""The download of BlueDot's data, against a loopback server with files made here."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from manifold_jax.data import bluedot, load_data
from manifold_jax.errors import ManifoldError

FILES = {
    "data/train.jsonl": b'{"text": "a", "labels": [0, 1]}\n{"text": "b", "labels": [1, 1]}\n',
    "data/test.jsonl": b'{"text": "c", "labels": [1, 0]}\n',
    "feature_names.json": b'["spam", "urgent"]',
}


@pytest.fixture
def stop_server(tmp_path, monkeypatch):
    (tmp_path / "site/data").mkdir(parents=True)
    for path, content in FILES.items():
        (tmp_path / "site" / path).write_bytes(content)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("MANIFOLD_JAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(bluedot, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(bluedot, "FILES", {path: hashlib.sha256(c).hexdigest() for path, c in FILES.items()})

    def stop():
        server.shutdown()
        server.server_close()

    yield stop
    stop()


def test_downloads_once_and_then_needs_no_server(tmp_path, stop_server):
    assert load_data("bluedot").test.texts == ("c",)
    stop_server()
    assert load_data("bluedot", labels=["urgent"]).test.labels.tolist() == [[0]]
    (tmp_path / "cache/bluedot/test.jsonl").write_bytes(FILES["data/train.jsonl"])
    with pytest.raises(ManifoldError, match=r"Could not download BlueDot's test\.jsonl"):
        load_data("bluedot")


def test_other_content_is_not_called_bluedot(stop_server):
    assert load_data("bluedot").source == "bluedot (folder)"


def test_a_wrong_hash_is_refused_and_not_kept(tmp_path, stop_server):
    (tmp_path / "site/data/test.jsonl").write_bytes(FILES["data/train.jsonl"])
    with pytest.raises(ManifoldError, match=r"test\.jsonl.*SHA256 hash"):
        load_data("bluedot")
    assert [path.name for path in (tmp_path / "cache/bluedot").iterdir()] == ["train.jsonl"]


def test_a_missing_file(tmp_path, stop_server):
    (tmp_path / "site/feature_names.json").unlink()
    with pytest.raises(ManifoldError, match=r"feature_names\.json.*404"):
        load_data("bluedot")


def test_a_refused_connection_names_a_remedy_that_works(tmp_path, stop_server):
    stop_server()
    with pytest.raises(ManifoldError, match="Check the connection") as caught:
        load_data("bluedot")
    folder = tmp_path / "cache" / "bluedot"
    assert str(folder) in str(caught.value)
    for path, content in FILES.items():
        (folder / path.removeprefix("data/")).write_bytes(content)
    assert load_data("bluedot").label_names == ("spam", "urgent")
