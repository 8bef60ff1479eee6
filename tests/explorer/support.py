"""Drives the explorer's pages without a browser."""

import json

from streamlit.testing.v1 import AppTest

from lmcore.cli.explore import APP


def open_page(name, **address):
    app = AppTest.from_file(str(APP), default_timeout=300).run()
    app.query_params.update(address)
    return healthy(app.switch_page(f"views/{name}.py").run())


def each_view(name, **address):
    """The page, once with each of its tabs open."""
    app = open_page(name, **address)
    labels = [tab.label for tab in app.tabs]
    yield app
    for label in labels[1:]:
        app = open_page(name, **address, view=label)
        yield app
        assert [tab.label for tab in app.tabs if tab.children] == [label]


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
    """The data of each JavaScript figure on the page."""
    return [json.loads(json.loads(node.proto.json)["json"]) for node in app.get("bidi_component")]


def charts(app):
    return [json.loads(node.proto.spec) for node in app.get("plotly_chart")]


def plain_text(app):
    return " ".join(node.value for node in app.text)


def markup(app):
    """Everything on the page that Streamlit would read as Markdown."""
    kinds = (app.markdown, app.caption, app.info, app.warning, app.error, app.subheader, app.title)
    return " ".join(node.value for kind in kinds for node in kind)
