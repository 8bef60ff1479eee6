import socket
from urllib.request import ProxyHandler, build_opener

from lmcore.cli import explore
from tests.support import run_python


def test_help_imports_neither_torch_nor_streamlit():
    result = run_python("-X", "importtime", "-m", "lmcore", "explore", "--help")
    assert "--no-browser" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "lmcore.cli.explore" in imported
    assert not imported & {"torch", "streamlit"}


def test_a_port_that_is_taken(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal("explore", "--port", port)


def test_a_port_that_cannot_exist(refusal):
    assert "no port 70000" in refusal("explore", "--port", 70_000)


def test_streamlit_is_missing(refusal, monkeypatch):
    monkeypatch.setattr(explore, "find_spec", lambda name: None)
    assert "pip install" in refusal("explore")


def test_a_model_that_is_not_there(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(explore, "_require_free", lambda address, port: None)
    assert "no folder" in refusal("explore", "--model", tmp_path / "missing")


def test_an_address_or_a_book_that_is_not_one(refusal):
    assert "not an IPv4 address" in refusal("explore", "--address", "my-laptop")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    assert "not a web address" in refusal("explore", "--port", port, "--book", "javascript:x")


def test_a_local_build_of_the_book_is_linked_but_never_for_visitors(tmp_path, monkeypatch):
    (tmp_path / "index.html").write_text("the book")
    monkeypatch.setattr(explore, "BUILT_BOOK", tmp_path)
    assert explore._book_address("", hosted=True) == ""
    with build_opener(ProxyHandler({})).open(explore._book_address("", hosted=False)) as page:
        assert page.read() == b"the book"
