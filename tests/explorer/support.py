"""Drives the explorer's pages, without a browser and in one."""

import json

from streamlit.testing.v1 import AppTest

from lmcore.cli.explore import APP

AT_REST = """() => document.querySelector("[data-test-script-state=notRunning]")
  && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]")
  && window.lmcoreAddress?.hasNews === false"""
VIEWS = {
    "masking": ["one-mask", "average", "static", "loss", "counts"],
    "parameters": ["parts", "comparison", "formula", "vocabulary", "cost"],
}


def open_page(name, **address):
    app = AppTest.from_file(str(APP), default_timeout=300)
    app.query_params.update(address)
    healthy((app if name == "home" else app.switch_page(f"views/{name}.py")).run())
    assert app.session_state["_visit"].page == name
    return app


def each_view(name, **address):
    """The page, once with each of its tabs open."""
    app = open_page(name, **address)
    views = VIEWS.get(name, [])
    assert len(app.tabs) == len(views)
    yield app
    for number, view in enumerate(views[1:], start=1):
        app = open_page(name, **address, view=view)
        yield app
        assert [n for n, tab in enumerate(app.tabs) if tab.children] == [number]


def healthy(app):
    assert [failure.value for failure in app.exception] == []
    return app


def drawers(app, label="The Python for this"):
    """The keys of the expanders with this label. Each figure has one for its Python."""
    blocks = [*app.expander, *app.status]  # AppTest takes one with an icon for a status box.
    return [block.proto.id.split("-", 2)[2] for block in blocks if block.label == label]


def with_drawers_open(app, label="The Python for this"):
    """For the next run, as if each had been clicked."""
    for key in drawers(app, label):
        app.session_state[key] = True
    return app


def snippets(app):
    return [block.value for block in healthy(with_drawers_open(app).run()).code]


def widgets(app):
    """The data of each JavaScript figure on the page. A chart's controls are not a figure."""
    sent = [json.loads(node.proto.json) for node in app.get("bidi_component")]
    payloads = [json.loads(data["json"]) for data in sent if "json" in data]
    return [each for each in payloads if each["widget"] != "chart_controls"]


def charts(app):
    return [json.loads(node.proto.spec) for node in app.get("plotly_chart")]


def plain_text(app):
    return " ".join(node.value for node in app.text)


def markup(app):
    """Everything on the page that Streamlit would read as Markdown."""
    kinds = (app.markdown, app.caption, app.info, app.warning, app.error, app.subheader, app.title)
    return " ".join(node.value for kind in kinds for node in kind)


def control(app, key):
    """The one that has this key in the address."""
    kinds = (app.slider, app.selectbox, app.toggle, app.multiselect, app.get("button_group"))
    kinds += (app.text_input, app.text_area)
    [found] = [one for kind in kinds for one in kind if one.key and address_key(one) == key]
    return found


def address_key(widget):
    return widget.key.rpartition(" ")[0]


def address(app):
    """The query that the browser is told to show."""
    return app.session_state["_visit"].query


def press(app, label):
    [found] = [one for one in app.button if one.label.startswith(label)]
    return healthy(found.click().run())


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def type_into(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.blur()


def menu_link(page, title):
    return (
        page.get_by_test_id("stSidebar")
        .get_by_role("link")
        .filter(has=page.get_by_text(title, exact=True))
    )
