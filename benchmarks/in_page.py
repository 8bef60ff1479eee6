"""What the course models cost in a reader's browser: python -m benchmarks.in_page"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.timing import print_row
from lmcore import figures
from tests.browser import open_browser
from tests.figures.site import site_with_models

# With one more word it is 20 tokens for course-gpt.
TEXT = "The old man took off his hat and sat down by the fire, and then he said to"
WORDS = ("her", "him", "me", "us", "them")
FIGURES: dict[str, Callable[[], figures.Widget]] = {
    "token_comparison": lambda: figures.token_comparison(TEXT),
    "attention_mask": lambda: figures.attention_mask(TEXT),
    "attention_heads": lambda: figures.attention_heads(TEXT, "course-gpt"),
    "causal_test": lambda: figures.causal_test(TEXT),
    "masked_guesses": lambda: figures.masked_guesses(TEXT),
    "same_blank": lambda: figures.same_blank(TEXT),
}
# From the input event to the frame after the answer, and the longest that a key could have had to
# wait meanwhile. Both are by the page's own clock.
STOPWATCH = """async (text) => {
  const root = document.querySelector(".lmcore-figure").shadowRoot;
  const box = root.querySelector("textarea");
  const started = performance.now();
  let [last, longest] = [started, 0];
  const pause = async (wait) => {
    await new Promise(wait);
    longest = Math.max(longest, -last + (last = performance.now()));
  };
  box.value = text;
  box.dispatchEvent(new InputEvent("input"));
  while (root.querySelector("[aria-busy]")) await pause((go) => setTimeout(go));
  await pause((go) => requestAnimationFrame(() => setTimeout(go)));
  if (root.querySelector(".notice").textContent) throw new Error("The figure gave no answer.");
  return [last - started, longest];
}"""


def answer_times(page: Page, rounds: int) -> list[list[float]]:
    """The first is with nothing loaded."""
    return [page.evaluate(STOPWATCH, f"{TEXT} {WORDS[n % len(WORDS)]}") for n in range(rounds + 1)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--figures", nargs="+", default=list(FIGURES), choices=list(FIGURES))
    options = parser.parse_args(arguments)
    columns = ["Figure", "MB loaded", "First answer ms", "Median ms", "Slowest ms"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        site_with_models(Path(scratch)) as site,
        open_browser() as browser,
    ):
        print_row([*columns, "Longest pause ms"], header=True)
        for name in options.figures:
            # Without the tests' check of every request, which would be timed too.
            page = browser.chromium.new_page(viewport={"width": 390, "height": 844})
            page.goto(site.url + site.page(FIGURES[name]()))
            site.sent.clear()
            (first, *later), pauses = zip(*answer_times(page, options.rounds), strict=True)
            times = (first, statistics.median(later), max(later), max(pauses))
            megabytes = sum(size for _, size in site.sent) / 1e6
            print_row([f"`{name}`", f"{megabytes:.1f}", *(f"{time:.0f}" for time in times)])
            page.context.close()


if __name__ == "__main__":
    main()
