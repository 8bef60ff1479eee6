"""Runs every chapter and builds the book as a static site. Any warning fails the build."""

import argparse
import os
import shutil
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

BOOK = Path(__file__).resolve().parent
DEFAULT_OUT = BOOK / "_build"
MARKER = ".lmcore-book"  # Says that a folder is ours to empty.
EXECUTED = "executed"
PRODUCTS = ("html", "doctrees", "jupyter_execute")
REQUIRED = ("jupyter_book", "resvg_py", "sphinx-mathjax-offline", "lmcore")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=DEFAULT_OUT,
        metavar="DIR",
        help="build in DIR, with the site in DIR/html (default: book/_build)",
    )
    parser.add_argument(
        "--reuse",
        action="store_true",
        help="run only the chapters whose cells changed; changes in lmcore itself go unnoticed",
    )
    add = parser.add_argument_group("for a published site").add_argument
    add("--repository", default="", metavar="OWNER/NAME", help="on GitHub; gives Colab buttons")
    add("--site", default="", metavar="URL", help="default: that repository's GitHub Pages")
    add("--wheel", type=Path, metavar="FILE", help="put on the site, for notebooks to install")
    options = parser.parse_args()
    out = options.out.expanduser().resolve()
    if missing := [name for name in REQUIRED if find_spec(name) is None]:
        parser.error(f'{missing[0]} is missing. In {BOOK.parent}, run: pip install -e ".[book]"')
    if options.wheel and not options.wheel.is_file():
        parser.error(f"There is no wheel at {options.wheel}. Make one: pip wheel --no-deps .")
    if options.wheel and options.wheel.resolve().is_relative_to(out):
        parser.error(f"{out} is about to be emptied. Keep the wheel somewhere else.")
    wheel = options.wheel.name if options.wheel else ""
    addresses = {"repository": options.repository, "site": options.site, "wheel": wheel}
    sys.path.append(str(BOOK / "_ext"))
    try:
        import_module("lmcore_book.addresses").Addresses(**addresses)
    except ValueError as error:
        parser.error(str(error))
    if not is_ours(out):
        parser.error(f"{out} holds something other than a build. Choose a new or empty folder.")
    try:
        clean(out, options.reuse)
    except OSError as error:
        parser.error(f"Can't prepare {out}: {error.strerror}. Choose a folder you can write to.")

    print("Building the book. Several chapters train a small model, so allow ten minutes.")
    with tempfile.TemporaryDirectory() as runs:
        os.environ["LMCORE_RUNS"] = runs  # Every run starts afresh, and yours are left alone.
        if not build(out, addresses):
            print("\nThe book did not build. The warning or error is above.", file=sys.stderr)
            return 1
    if options.wheel:
        shutil.copy(options.wheel, out / "html")
    print(f"\nThe book is ready. Open this address in a browser:\n\n    {front_page(out)}\n")
    return 0


def is_ours(out: Path) -> bool:
    if out == DEFAULT_OUT or not out.exists() or (out / MARKER).exists():
        return True
    return out.is_dir() and not any(out.iterdir())


def clean(out: Path, reuse: bool) -> None:
    """Pages are always written afresh, because Sphinx reports a warning only once."""
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
    for name in PRODUCTS if reuse else (*PRODUCTS, EXECUTED):
        if (out / name).exists():
            shutil.rmtree(out / name)


def build(out: Path, addresses: dict[str, str]) -> bool:
    from jupyter_book.sphinx import build_sphinx  # type: ignore[import-untyped]

    status = build_sphinx(
        BOOK,
        out / "html",
        doctreedir=out / "doctrees",
        noconfig=True,
        path_config=BOOK / "_config.yml",
        confoverrides={
            "external_toc_path": (BOOK / "_toc.yml").as_posix(),
            "nb_execution_cache_path": str(out / EXECUTED),
            "lmcore_addresses": addresses,
            "latex_individualpages": False,  # Jupyter Book insists on an answer.
        },
        warningiserror=True,
        keep_going=True,
    )
    return bool(status == 0)


def front_page(out: Path) -> str:
    return (out / "html" / "index.html").as_uri()


if __name__ == "__main__":
    sys.exit(main())
