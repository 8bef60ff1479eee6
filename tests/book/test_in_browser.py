"""Both editions as a reader meets them: opened from disk, with every outside request blocked."""

import pytest
from playwright.sync_api import expect

from tests.book.support import CHAPTERS, EDITIONS, PAGES, TRANSLATED, figure_count

PHONE = 360
CONTROLS = "button:enabled:not([aria-pressed=true]), input[type=range]"
pytestmark = pytest.mark.xdist_group("book")


def drawn_chart(page, number=0):
    chart = page.locator(".chart").nth(number)
    chart.scroll_into_view_if_needed()
    expect(chart).to_contain_class("drawn")
    return chart


@pytest.mark.parametrize("edition", EDITIONS)
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_maths_figures_quizzes_and_solutions_all_work_on_a_phone(visit, edition, chapter):
    page = visit(edition + chapter, width=PHONE, dark=True)
    formulas = page.locator(".math").count()
    assert formulas > 0
    expect(page.locator(".math > mjx-container > svg")).to_have_count(formulas)
    # MathJax marks a broken formula with merror, and paints an unknown command red.
    assert page.locator('[data-mml-node="merror"], mjx-container [fill="red"]').count() == 0

    charts, widgets = page.locator(".chart").count(), page.locator(".lmcore-figure .figure").count()
    assert charts + widgets == figure_count(edition, chapter)
    for number in range(charts):
        expect(drawn_chart(page, number).locator("svg.main-svg").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE

    figure = page.locator(".figure").filter(has=page.locator(CONTROLS)).first
    if figure.count():
        before, control = figure.inner_html(), figure.locator(CONTROLS).last
        if control.get_attribute("type") == "range":
            control.press("Home" if int(control.input_value()) else "End")
        else:
            control.click()
        assert figure.inner_html() != before
    elif charts:
        drawn_chart(page).locator(".legendtoggle").first.click()
        page.wait_for_function("document.querySelector('.chart').data[0].visible == 'legendonly'")

    quiz = page.locator(".quiz").first
    expect(quiz.locator(".reply:visible")).to_have_count(0)
    for kind, mark in (("wrong", "✗"), ("right", "✓")):
        quiz.locator(f"label.{kind}").first.click()
        expect(quiz.locator(".reply:visible")).to_contain_text(mark)

    solution = page.locator("details.solution").last
    expect(solution.locator(".cell_output").first).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator(".cell_output").first).to_be_visible()


@pytest.mark.parametrize("edition", EDITIONS)
def test_a_chart_responds_and_follows_the_theme(visit, edition):
    page = visit(edition + "chapters/roberta-scale")
    chart = drawn_chart(page)
    bars = chart.locator(".barlayer .trace")
    before = bars.count()
    chart.locator(".legendtoggle").first.click()
    expect(bars).to_have_count(before - 1)

    label, diagram = chart.locator(".legendtext").last, page.locator(".diagram text").first
    light = diagram.evaluate("text => getComputedStyle(text).fill")
    expect(label).to_have_css("fill", light)
    page.emulate_media(color_scheme="dark")
    expect(diagram).not_to_have_css("fill", light)
    expect(label).not_to_have_css("fill", light)


@pytest.mark.parametrize("edition", EDITIONS)
def test_the_menu_opens_on_a_phone(visit, edition):
    page = visit(edition + "index", width=PHONE)
    page.locator("button.primary-toggle:visible").click()
    page.locator("#pst-primary-sidebar-modal").locator("a[href$='gpt-pretraining.html']").click()
    expect(page.locator("article h1")).to_contain_text("GPT-1")


@pytest.mark.parametrize(
    "name",
    [page for page in PAGES if page not in CHAPTERS]
    + [f"zh-TW/{page}" for page in TRANSLATED if page not in CHAPTERS],
)
def test_the_page_fits_a_phone(visit, name):
    page = visit(name, width=PHONE, dark=True)
    page.evaluate("window.MathJax?.startup?.promise")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
