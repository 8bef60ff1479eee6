"""Shows what is left to translate, stores translations, and checks them. It runs no cell."""

import argparse
import io
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

BOOK = Path(__file__).resolve().parent
sys.path.append(str(BOOK / "_ext"))

from lmcore_translation.edition import Edition  # noqa: E402
from lmcore_translation.review import review, strays  # noqa: E402
from lmcore_translation.units import blocks, short_id  # noqa: E402
from lmcore_translation.worksheet import store, worksheet  # noqa: E402

LANGUAGE = "zh-TW"
PAGE_HELP = "such as masked-lm or assignments/bert; `site` has the menus"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    command = parser.add_subparsers(dest="command", required=True).add_parser
    command("status", help="count what each page still needs")
    add = command("show", help="print a page's missing, stale and faulty text").add_argument
    add("page", help=PAGE_HELP)
    add("--all", action="store_true", help="print everything, beside its translation")
    add = command("store", help="store lines of an id, a space and a translation").add_argument
    add("page", help=PAGE_HELP)
    add("file", type=Path, help="a UTF-8 text file")
    add = command("blocks", help="list the ids that place an edition's own text").add_argument
    add("page", help=PAGE_HELP)
    add = command("check", help="name each missing, stale or faulty translation").add_argument
    add("pages", nargs="*", help="default: all")
    add("--strict", action="store_true", help="fail on a missing or stale one too")
    return parser


def main(arguments: Sequence[str] | None = None, book: Path = BOOK) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    options, edition = build_parser().parse_args(arguments), Edition(book, LANGUAGE)
    try:
        if options.command == "status":
            return status(edition)
        if options.command == "check":
            return check(edition, options.pages, options.strict)
        page = full_name(edition, options.page)
        if options.command == "store":
            refused = store(edition, page, options.file.read_text(encoding="utf-8-sig"))
            print(*(f"Not stored: {reason}" for reason in refused), counts(edition, page), sep="\n")
            return int(bool(refused))
        if options.command == "blocks":
            for block in blocks(edition.sources.get(page, "")):
                print(short_id(block), " ".join(block.split())[:90])
        else:
            print("\n".join(worksheet(edition, page, options.all)) or "Nothing is left to do.")
    except UnicodeDecodeError:
        print("error: A file is not in UTF-8. Save it as UTF-8.", file=sys.stderr)
        return 2
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


def full_name(edition: Edition, given: str) -> str:
    name = given.removeprefix("book/").removesuffix(".md")
    found = [page for page in edition.pages if name in (page, page.rpartition("/")[2])]
    if len(found) != 1:
        raise ValueError(f"Name one page. Choose from: {', '.join(found or edition.pages)}.")
    return found[0]


def counts(edition: Edition, page: str) -> str:
    states = Counter(finding.state for finding in review(edition, page))
    left = ", ".join(f"{count} {state}" for state, count in states.items())
    return f"{page}: {left or 'done'}"


def status(edition: Edition) -> int:
    for page in edition.pages:
        words = sum(len(u.text.split()) for u in edition.units(page) if not edition.find(page, u))
        print(counts(edition, page) + f" ({words:,} words)" * bool(words))
    return 0


def check(edition: Edition, given: list[str], strict: bool) -> int:
    pages = [full_name(edition, name) for name in given] or edition.pages
    findings = [finding for page in pages for finding in review(edition, page)]
    findings += () if given else strays(edition)
    print("\n".join(map(str, findings)) or "Every translation is there, and up to date.")
    is_strict = strict or edition.settings["strict"]
    return int(any(is_strict or finding.state == "faulty" for finding in findings))


if __name__ == "__main__":
    sys.exit(main())
