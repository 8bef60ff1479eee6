"""The build script, on a one-page book that has the real settings."""

import shutil

import pytest

from tests.book.support import BOOK, run_build

NOTEBOOK = """\
---
jupytext: {text_representation: {format_name: myst}}
kernelspec: {name: python3, display_name: Python 3}
---
# One page
"""


@pytest.fixture
def book(tmp_path):
    folder = tmp_path / "a book"
    shutil.copytree(BOOK / "_ext", folder / "_ext")
    for name in ("build.py", "_config.yml"):
        shutil.copy(BOOK / name, folder)
    (folder / "_toc.yml").write_text("format: jb-book\nroot: index\n")
    return folder


def write_cell(book, code):
    (book / "index.md").write_text(f"{NOTEBOOK}\n```{{code-cell}}\n{code}\n```\n", "utf-8")


@pytest.mark.slow
def test_cells_run_again_unless_reuse_is_asked_for(book, tmp_path):
    runs = tmp_path / "runs.txt"
    write_cell(book, f"with open({str(runs)!r}, 'a') as file:\n    file.write('x')")
    page = book / "_build" / "html" / "index.html"
    for arguments, expected in [([], "x"), (["--reuse"], "x"), ([], "xx")]:
        done = run_build(*arguments, book=book)
        assert done.returncode == 0, done.stderr
        assert page.is_file() and page.resolve().as_uri() in done.stdout
        assert runs.read_text() == expected


@pytest.mark.slow
def test_a_failing_cell_fails_the_build(book):
    write_cell(book, "1 / 0")
    done = run_build(book=book)
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr
    assert "ready" not in done.stdout


@pytest.mark.slow
def test_warnings_fail_the_build_and_are_all_reported(book):
    faults = "[a link](nowhere.md)\n\n```{diagram} absent\nA caption.\n```\n\n"
    (book / "index.md").write_text(f"# One page\n\n{faults}```{{solution-start}}\n```\n")
    done = run_build(book=book)
    assert done.returncode == 1
    for complaint in ("nowhere", "absent.svg", "needs a solution-end"):
        assert complaint in done.stderr


def test_a_folder_of_other_files_is_left_alone(book, tmp_path):
    precious = tmp_path / "mine" / "html" / "index.html"
    precious.parent.mkdir(parents=True)
    precious.write_text("mine")
    done = run_build("--out", tmp_path / "mine", book=book)
    assert done.returncode == 2
    assert "new or empty folder" in done.stderr
    assert precious.read_text() == "mine"


@pytest.mark.slow
def test_a_published_build_has_colab_buttons_and_the_wheel(book, tmp_path):
    (book / "_toc.yml").write_text("format: jb-book\nroot: index\nchapters: [{file: chapters/one}]")
    (book / "index.md").write_text("# Front")
    (book / "chapters").mkdir()
    (book / "chapters" / "one.md").write_text("# One\n\nText.")
    (wheel := tmp_path / "lmcore-1-py3-none-any.whl").touch()
    assert "--wheel" in run_build("--repository", "a/b", book=book).stderr
    done = run_build("--repository", "a/b", "--site", "", "--wheel", wheel, book=book)
    assert done.returncode == 0, done.stderr
    site = book / "_build" / "html"
    assert "github/a/b/blob/gh-pages/notebooks/one.ipynb" in (
        site / "chapters" / "one.html"
    ).read_text("utf-8")
    assert "https://a.github.io/b/" in (site / "notebooks" / "one.ipynb").read_text("utf-8")
    assert (site / (site / "wheel.txt").read_text("utf-8")).samefile(site / wheel.name)
