"""The whole model in one picture: its numbers are PyTorch's, and its controls work."""

import json
import math
import re
from dataclasses import replace

import pytest
import torch
from playwright.sync_api import expect
from torch import nn

import lmcore
from lmcore import figures
from lmcore.assignments.solutions import models as solutions
from lmcore.checkpoints.hub import BUNDLED_MODELS
from lmcore.figures.flow import source
from lmcore.figures.flow.figure import MAX_TOKENS, STAGES
from lmcore.figures.flow.passes import LEARNING_RATE, new_weights
from lmcore.figures.notebook import STATIC
from lmcore.models.custom import as_language_model
from lmcore.models.transformer import SelfAttention
from lmcore.tasks.layouts import Layout, with_task_tokens
from tests.figures import plain_model
from tests.figures.support import MARKUP
from tests.figures.test_every_figure import FAULTS
from tests.support import ROOT, slow

pytestmark = pytest.mark.xdist_group("flow")
RECORDED = {"en": "She opened the door.", "zh": "她打開了門。"}
TYPED = {"en": "My brother, unhurriedly, lost his way home", "zh": "他是一位著名的科學家"}
TITLES = {"gpt": "GPT-1", "bert": "BERT", "roberta": "RoBERTa"}
# Opens each stage in turn, points at one number of each row, and reads what is then on the screen.
READ_STAGES = """(figure) => {
  const all = (node, selector) => [...node.querySelectorAll(selector)];
  const texts = (node, selector) => all(node, selector).map((each) => each.textContent);
  const press = (key) => figure.querySelector(`[data-key="${key}"]`).click();
  const stages = [];
  if (figure.querySelector(".of-tokens:not(.open)")) press("part tokens");
  for (;;) {
    const panel = figure.querySelector(".panel");
    const rows = all(panel, ".numbers").map((row, n) => {
      const cells = all(row, ".cell"), place = (n + stages.length) % cells.length;
      cells[place].click();
      return {
        name: row.dataset.row, place, values: cells.map((cell) => cell.lastChild.textContent),
        lines: all(panel, ".working tr").map((line) => texts(line, "th, td")),
        rule: texts(panel, ".equation, .shapes, .source code"),
      };
    });
    const section = figure.querySelector(".open .heading").dataset.key.slice(5);
    stages.push({ section, id: panel.dataset.stage, rows, text: panel.textContent });
    if (section === "probabilities") return stages;
    press("later");
  }
}"""


@pytest.fixture(scope="module")
def recorded():
    models = {"en": "course-gpt", "zh": "course-gpt-zh"}
    return {key: figures.model_flow(RECORDED[key], model) for key, model in models.items()}


@pytest.fixture
def show(site, browser):
    visits = []

    def open_page(figure, language="en", motion="reduce", **screen):
        visits.append(browser.visit(**screen))
        site.sent.clear()
        visits[-1].page.emulate_media(reduced_motion=motion)
        visits[-1].page.goto(site.url + site.page(figure, language=language))
        return visits[-1].page

    yield open_page
    for visit in visits:
        visit.page.context.close()
        visit.assert_clean()


def press(page, key):
    page.locator(f'[data-key="{key}"]').first.dispatch_event("click")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def type_in(page, text):
    page.get_by_role("textbox").fill(text)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def number(text):
    text = text.replace("−", "-").replace("∞", "inf").replace(",", "").replace("<0.1", "0")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def assert_shown(texts, expected, place):
    """Each is the expected number, rounded to the digits that it shows."""
    assert len(texts) == len(expected), place
    for text, value in zip(texts, map(float, expected), strict=True):
        digits, _, exponent = text.rstrip("%").partition("e")
        unit = 10.0 ** (number(exponent or "0") - len(digits.partition(".")[2]) - 2 * ("%" in text))
        slack = 0.5 * unit + 5e-4 + 2e-4 * abs(value) if math.isfinite(value) else 0
        assert number(text) == pytest.approx(value, abs=slack), place


def assert_working_adds_up(row, place):
    """What is shown of a number's arithmetic gives that number."""
    *lines, (_, total) = row["lines"]
    assert len(row["rule"]) == 3, place  # The equation, the shapes and the source.
    assert_shown([row["values"][row["place"]]], [number(total)], place)
    if any("×" in text[1:] for text, _ in lines):
        for text, value in lines:
            if "×" in text:
                left, right = map(number, text.split(" × "))
                slack = 6e-4 * (1 + abs(left) + abs(right))
                assert left * right == pytest.approx(number(value), abs=slack), place
        assert sum(number(value) for _, value in lines) == pytest.approx(number(total), abs=0.01)
    elif lines[-1][0] == "+ b":
        x, mean, spread, normal, gain, bias = (number(value) for _, value in lines)
        assert (x - mean) / spread == pytest.approx(normal, abs=2e-3 * (1 + abs(normal)) / spread)
        assert normal * gain + bias == pytest.approx(number(total), abs=0.02), place
    elif lines[-1][0][0] in "+×÷":
        first, *others = (number(value) for _, value in lines)
        ways = {"+": first + sum(others), "×": first * others[0], "÷": first / (others[0] or 1)}
        assert ways[lines[-1][0][0]] == pytest.approx(number(total), rel=0.012, abs=0.006), place


def weights_of(checkpoint, phase):
    weights = checkpoint.model.state_dict()
    if phase == "pretraining":
        return weights
    weights = {name: each for name, each in weights.items() if name.startswith("transformer.")}
    weights |= new_weights(checkpoint)
    table = "transformer.embeddings.token.weight"
    weights[table] = torch.cat([weights[table], weights.pop("new_tokens", torch.empty(0))])
    return weights


def check_the_screen(page, checkpoint, text, phase, head):
    config, tokenizer = checkpoint.model.config, checkpoint.tokenizer
    press(page, "part 1")
    press(page, f"attention-heads {head}")
    stages = page.locator(".figure").evaluate(READ_STAGES)
    assert {stage["id"] for stage in stages} >= set(STAGES[:-1])
    ids = [int(id) for id in stages[0]["rows"][0]["values"]]
    press(page, "part tokens")
    chips = page.locator(".panel .token").evaluate_all("all => all.map((each) => each.className)")
    targets = [n for n, classes in enumerate(chips) if "target" in classes]
    token = page.get_by_role("combobox").evaluate("menu => menu.selectedIndex")

    plain = tokenizer.encode(text).ids
    if phase == "finetuning":
        bare = tokenizer.encode(text, special_tokens=False).ids
        assert ids == Layout.of(with_task_tokens(tokenizer)).single(bare).ids
        answers = {len(ids) - 1 if config.causal else 0: 0}
    elif config.causal:
        assert ids == plain
        answers = dict(enumerate(plain[1:]))
    else:
        assert len(targets) == max(round(0.15 * len(plain)), 1)
        assert all(a == b or n in targets for n, (a, b) in enumerate(zip(ids, plain, strict=True)))
        answers = {n: plain[n] for n in targets}
    assert targets == list(answers)

    weights = weights_of(checkpoint, phase)
    values, _ = plain_model.run(weights, config, ids)
    logits = values["head"]["logits"]
    if phase == "pretraining":
        assert torch.allclose(logits, checkpoint.model(torch.tensor([ids])).logits[0], atol=1e-3)
    best = logits[token].topk(min(5, logits.shape[1])).indices.tolist()
    rivals = list(dict.fromkeys([*best, answers.get(token, best[0])]))
    for stage in stages[1:]:
        for row in stage["rows"]:
            name, index = re.fullmatch(r"(.*?) ?(\d*)", row["name"]).groups()
            found, place = values[stage["section"]][name], (stage["section"], row["name"])
            if name == "rival":
                found = found[rivals[int(index)]]
            elif name == "head":
                found = found[token, int(index)]
            else:
                found = found[int(index or token)]
                found = found[head] if found.ndim == 2 else found
            if name in ("logits", "probabilities"):
                found = found[rivals]
            elif name not in ("dot", "scores", "mask", "masked", "powers", "weights"):
                found = found[:6]
            assert_shown(row["values"], found, place)
            assert_working_adds_up(row, place)
    bars = page.locator(".chance .number")
    assert_shown(bars.all_inner_texts(), logits[token].softmax(dim=0)[rivals], "the picture")

    steps, losses = plain_model.learn(weights, config, ids, answers, LEARNING_RATE), []
    press(page, "part probabilities")
    for key in ("later", "learn", "again"):
        press(page, key)
        step = next(steps)
        losses.append(step["losses"].mean())
        rows = {"right": (-step["losses"]).exp(), "losses": step["losses"], "loss": losses}
        for name, found in (rows | {"gradient": [step["size"]]}).items():
            cells = page.locator(f'[data-row="{name}"] .cell > span')
            assert_shown(cells.all_inner_texts(), found, (key, name))
        script = "all => all.map((each) => [each.dataset.part, each.textContent])"
        parts = dict(page.locator("[data-part]").evaluate_all(script))
        assert_shown([parts[name] for name in step["parts"]], step["parts"].values(), key)
        right = rows["right"][targets.index(token) if token in targets else -1]
        assert_shown(page.locator(".chance.right .number").all_inner_texts(), [right], key)
    assert losses[2] < losses[1] < losses[0]
    press(page, "reset")
    assert_shown(
        page.locator('[data-row="loss"] .cell > span').all_inner_texts(), losses[:1], "reset"
    )
    press(page, "close")


@pytest.mark.parametrize("name", [n if n == "course-bert" else slow(n) for n in BUNDLED_MODELS])
def test_every_number_on_the_screen_is_pytorchs(show, site, recorded, name):
    """First as Python recorded it, and then as the browser works it out for another text."""
    checkpoint, language = lmcore.load(name), "zh" if name.endswith("-zh") else "en"
    page = show(recorded[language])
    page.get_by_role("button", name=TITLES[checkpoint.model.config.family], exact=True).click()
    for texts, head in ((RECORDED, 1), (TYPED, 3)):
        if texts is TYPED:
            assert [path for path, _ in site.sent if "/models/" in path] == []
            type_in(page, texts[language])
        for number, phase in enumerate(["pretraining", "finetuning"]):
            press(page, f"phases {number}")
            check_the_screen(page, checkpoint, texts[language], phase, head)
    loaded = {path.split("/")[-1].split(".")[0] for path, _ in site.sent if "/models/" in path}
    assert loaded == {name, "worker"}


@pytest.mark.parametrize("shown", range(3))
def test_the_bands_are_the_gradients_of_the_hidden_states(show, recorded, shown):
    data = recorded["en"].data
    view = next(each for each in data["views"] if each["shown"] == shown)
    checkpoint = lmcore.load(view["name"])
    answers = {target["position"]: target["answer"] for target in view["targets"]}
    weights, config = checkpoint.model.state_dict(), checkpoint.model.config
    expected = next(plain_model.learn(weights, config, view["ids"], answers, 0))["flow"]
    targets = [
        (each["position"], each["action"], view["ids"][each["position"]])
        for each in view["targets"]
    ]
    given = {"text": data["text"], "names": data["names"], "phase": "pretraining", "stage": "learn"}
    request = {"figure": "model_flow", "models": [view["name"]], "weights": True, "language": "en"}
    request["given"] = data["live"]["options"] | given | {"targets": targets}
    script = """async (text) =>
        (await lmcoreModels.answer(JSON.parse(text), () => {})).data.views[0].steps"""
    in_browser = show(recorded["en"]).evaluate(script, json.dumps(request))
    for steps in (view["steps"], in_browser):
        assert torch.allclose(torch.tensor(steps[0]["flow"]), torch.tensor(expected), 1e-3, 1e-4)


def test_it_plays_pauses_and_steps_but_holds_still_for_reduced_motion(show, recorded):
    page = show(recorded["en"], motion="no-preference")
    expect(page.locator(".reached")).to_have_count(1)  # It began by itself.
    page = show(recorded["en"])
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    reached = page.locator(".reached .heading")
    expect(reached).to_have_count(0)
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(1600)
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(5000)
    expect(reached).to_have_accessible_name("Block 1")
    expect(page.locator(".reached .lanes")).to_have_css("animation-name", "none")
    page.get_by_role("button", name="Step back").click()
    expect(reached).to_have_accessible_name("Embeddings")
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(10_000)
    expect(page.locator(".ahead, .reached")).to_have_count(0)


def test_it_fits_a_laptop_and_works_by_keyboard(show, recorded):
    page = show(recorded["en"])
    assert page.locator(".figure").bounding_box()["height"] < 600
    page.get_by_role("button", name="the", exact=True).press("ArrowRight")
    expect(page.locator(".chances")).to_contain_text("after “door”")
    expect(page.get_by_role("button", name="door", exact=True)).to_be_focused()
    page.get_by_role("button", name="Block 2").press("Enter")
    page.get_by_role("button", name="Q, K, V").press("ArrowRight")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp")
    expect(page.locator(".working .title")).to_contain_text("key of “.”")
    page.get_by_role("button", name="Close").press("Enter")
    expect(page.get_by_role("button", name="Block 2")).to_be_focused()


def test_what_opens_below_the_screen_is_shown_with_the_picture(show, recorded):
    page = show(recorded["en"], height=850)
    page.evaluate("document.body.style.padding = '200px 0 900px'")
    page.get_by_role("button", name="Embeddings").click()
    for each in (".facts", ".working", ".source"):
        expect(page.locator(each)).to_be_in_viewport(ratio=1)


def test_the_focus_is_never_lost(show, recorded):
    page = show(recorded["en"])
    type_in(page, TYPED["en"])  # So that the tour's BERT is a new answer, with other buttons.
    page.get_by_role("button", name="Tour").press("Enter")
    for card in range(1, 12):
        expect(page.locator("[aria-busy]")).to_have_count(0)
        expect(page.locator(".card .count")).to_have_text(f"{card}/11")
        expect(page.locator(":focus").last).to_have_attribute("data-key", "card on")
        page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Tour")).to_be_focused()
    press(page, "learn")
    page.get_by_role("button", name="Reset").focus()
    page.keyboard.press("Escape")
    expect(page.locator(".panel")).to_have_count(0)
    expect(page.get_by_role("button", name="Learn")).to_be_focused()


def test_a_typed_text_is_masked_and_its_unlikely_answer_is_seen_to_rise(show, recorded):
    page = show(recorded["en"])
    press(page, "models 1")
    # A button is pressed on the old picture, whose targets are not the new text's.
    page.locator(".figure").evaluate("""(figure) => {
      const box = figure.querySelector("textarea");
      figure.querySelector('[data-key="part tokens"]').click();
      box.value = "Thimble";
      box.dispatchEvent(new InputEvent("input"));
      figure.querySelector('[data-key="hide"]').click();
    }""")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator(".words .mask")).to_have_text(["[MASK]"])
    expect(page.locator(".words .random, .words .keep")).to_have_count(0)
    press(page, "models 0")
    type_in(page, "She opened the therefore")
    press(page, "token 2")
    right = page.locator(".chance.right .number")
    before = number(right.inner_text())
    press(page, "learn")
    assert 0 < before < 0.001 and number(right.inner_text()) > before


def test_the_shapes_are_those_of_the_equation(show, recorded):
    page = show(recorded["en"])
    press(page, "part 1")
    expect(page.locator(".shapes")).to_have_text("[5, 128] × [128, 32] → [5, 32]")
    press(page, "models 2")
    press(page, "part embeddings")
    expect(page.locator(".equation")).to_contain_text("Wp[i + 2]")


def test_a_switch_marks_what_changes(show, recorded):
    page = show(recorded["en"])
    changed = page.locator(".changed dt")
    press(page, "models 1")
    expect(changed).to_contain_text(["Tokens", "Mask", "Segments", "Targets", "Head"])
    press(page, "models 2")
    expect(changed).to_have_text(["Tokens ●", "Segments ●", "Targets ●"])
    press(page, "phases 1")
    expect(changed).to_have_text(["Targets ●", "Head ●"])


@pytest.mark.parametrize("language", ["en", "zh-TW"])
def test_the_tour_runs_down_a_phone(show, recorded, language):
    page = show(recorded["en"], language, width=360, height=700, touch=True, dark=True)
    page.locator('[data-key="tour"]').tap()
    for card in range(1, 12):
        expect(page.locator(".card .count")).to_have_text(f"{card}/11")
        expect(page.locator(".card")).to_be_in_viewport()
        assert page.evaluate(FAULTS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator('[data-key="card on"]').tap()
    expect(page.locator(".card")).to_have_count(0)
    tops = page.locator(".part").evaluate_all("all => all.map((each) => each.offsetTop)")
    assert tops == sorted(set(tops))
    lanes = page.locator(".block .lanes").first
    lanes.tap(position={"x": lanes.bounding_box()["width"] * 2.5 / 7, "y": 20})
    expect(page.locator(".words [aria-pressed=true]")).to_have_text("opened")


def test_odd_text_gets_a_note_and_any_token_can_be_hidden(show, monkeypatch):
    monkeypatch.setenv(STATIC, "1")
    figure = figures.model_flow(RECORDED["en"], hide="door")
    assert [view["phase"] for view in figure.data["views"]] == ["pretraining"] * 3
    page = show(figure)
    words = page.locator(".words button")
    press(page, "phases 1")
    expect(words.first).to_have_text("<start>")
    press(page, "phases 0")
    press(page, "models 1")
    expect(words).to_have_text(["[CLS]", "she", "opened", "the", "[MASK]", ".", "[SEP]"])
    press(page, "token 1")
    press(page, "part tokens")
    press(page, "hide")
    expect(words).to_have_text(["[CLS]", "[MASK]", "opened", "the", "[MASK]", ".", "[SEP]"])
    type_in(page, " ")
    expect(page.locator(".notice")).to_contain_text("There is no text")
    type_in(page, "word " * 50)
    cut = page.get_by_text(f"It was cut to {MAX_TOKENS}.")
    assert cut.bounding_box()["y"] < page.locator(".flow").bounding_box()["y"]
    type_in(page, MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)
    type_in(page, "[MASK] left")
    press(page, "learn")
    expect(page.locator(".panel")).to_contain_text("nothing to learn")
    press(page, "models 0")
    expect(page.locator(".callout")).to_contain_text("A GPT needs some text before the blank")
    type_in(page, RECORDED["zh"])
    page.get_by_role("button", name="Use the Chinese models").click()
    expect(page.locator(".models button")).to_have_text(["GPT-1", "BERT"])
    expect(words).to_have_text(list(RECORDED["zh"]))


class SwiGLU(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, hidden):
        gate, value = self.widen(hidden).chunk(2, dim=-1)
        return self.narrow(nn.functional.silu(gate) * value)


class Shifted(SelfAttention):
    def attend(self, query, key, value, context):
        return super().attend(query + context.positions[:, None, :, None], key, value, context)


def small_gpt(**changes):
    torch.manual_seed(0)
    tokenizer = lmcore.load_tokenizer("course-gpt")
    config = lmcore.preset("gpt-tiny", width=16, vocab_size=tokenizer.vocab_size)
    return lmcore.Checkpoint(lmcore.build_model(replace(config, **changes)), tokenizer)


def own_parts(parts):
    for part in parts:
        yield from [part["type"]] if part["kind"] == "own" else []
        yield from own_parts(part["parts"])


def test_a_readers_own_parts_show_their_real_values_and_no_arithmetic(show):
    checkpoint = small_gpt()
    model = checkpoint.model
    first, second = model.transformer.blocks
    first.attention = Shifted(model.config, 0)
    first.attention_norm = nn.RMSNorm(16)
    first.feed_forward.activation = nn.ReLU(inplace=True)
    second.feed_forward = SwiGLU(16)
    second.attention.output.register_forward_hook(lambda module, given, output: 2 * output)
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    figure = figures.model_flow(RECORDED["en"], checkpoint)
    assert all(weight.equal(before[name]) for name, weight in model.state_dict().items())
    assert model.training and all(weight.grad is None for weight in model.parameters())
    for view in figure.data["views"]:
        assert list(own_parts(view["body"])) == ["Shifted", "RMSNorm", "ReLU", "Linear", "SwiGLU"]

    seen = {}
    second.feed_forward.register_forward_hook(lambda _, x, y: seen.update(x=x[0], y=y))
    real = model.eval()(torch.tensor([figure.data["views"][0]["ids"]]), inspect=True)
    stages = show(figure).locator(".figure").evaluate(READ_STAGES)
    by_id = {(stage["section"], stage["id"]): stage for stage in stages}
    assert ("1", "dot") not in by_id and ("2", "dot") in by_id
    assert_shown(
        by_id["1", "attention"]["rows"][1]["values"], real.attentions[0][0, 0, 2].detach(), 1
    )
    own = by_id["2", "feed_forward"]
    assert "This SwiGLU is your own" in own["text"]
    for row, values in zip(own["rows"], seen.values(), strict=True):
        assert_shown(row["values"], values[0, 2, :6].detach(), "SwiGLU")
    assert "Your own code made this number" in own["rows"][1]["lines"][0][0]


def test_gpt2s_blocks_and_narrow_heads_add_up(show):
    figure = figures.model_flow(RECORDED["en"], small_gpt(pre_norm=True, heads=4))
    assert not any(own_parts(figure.data["views"][0]["body"]))
    stages = show(figure).locator(".figure").evaluate(READ_STAGES)
    assert [stage["id"] for stage in stages[2:4] + stages[-3:-1]] == [
        "norm",
        "qkv",
        "norm",
        "output",
    ]
    for stage in stages[1:]:
        for row in stage["rows"]:
            assert_working_adds_up(row, (stage["id"], row["name"]))


@pytest.mark.parametrize("family", ["GPT", "BERT"])
def test_a_model_from_the_assignments_flows_and_learns(show, family):
    torch.manual_seed(0)
    tokenizer = lmcore.load_tokenizer(f"course-{family.lower()}")
    model = as_language_model(getattr(solutions, family)(tokenizer.vocab_size, 32, 16, 2, 2))
    figure = figures.model_flow(RECORDED["en"], lmcore.Checkpoint(model, tokenizer))
    for view in figure.data["views"]:
        assert view["steps"][1]["loss"] < view["steps"][0]["loss"]
    view = figure.data["views"][0]
    real = model(torch.tensor([view["ids"]])).logits[0, view["focus"]].detach()
    stages = show(figure).locator(".figure").evaluate(READ_STAGES)
    assert_shown(stages[-1]["rows"][0]["values"][:5], real.topk(5).values, family)


def test_a_model_with_many_heads_sends_a_bounded_page():
    figure = figures.model_flow("word " * 100, small_gpt(layers=12, heads=16))
    assert len(figure.data["views"][0]["ids"]) == 14 and len(figure.payload_json) < 2e6


def test_what_can_not_be_shown_is_refused():
    broken = small_gpt()
    broken.model.output_weight.data.fill_(math.nan)
    for message, given in {
        "Type a few words": {"text": " "},
        "no model": {"model": []},
        "stage": {"stage": "attention"},
        "inside a Transformer": {"model": small_gpt(lstm_units=8)},
        "diverged": {"model": broken},
    }.items():
        with pytest.raises(lmcore.InputError, match=message):
            figures.model_flow(**{"text": "a b"} | given)


def test_each_line_of_source_is_at_the_place_that_it_names():
    assert source.source_lines().keys() == source._LINES.keys()
    for place, code in source.source_lines().values():
        file, line = place.split(":")
        lines = (ROOT / file).read_text(encoding="utf-8").splitlines()
        assert code.startswith(lines[int(line) - 1].strip())
