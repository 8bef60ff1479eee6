import base64
import io
import re
import sys

import pytest
from PIL import Image

from tests.book.support import BOOK

sys.path.append(str(BOOK / "_ext"))
from lmcore_book import pictures

STYLES = (BOOK / "_static" / "book.css").read_text(encoding="utf-8")


def drawn(shapes, styles=STYLES):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 96 24">{shapes}</svg>'
    data = re.search(
        r'src="data:image/png;base64,(.*)"', pictures.picture(svg, styles, published=True)
    )[1]
    return Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")


def test_a_picture_has_the_sites_colours():
    size = 'width="9" height="9"'
    image = drawn(f'<g class="gpt"><rect class="solid" {size}/></g><rect x="20" {size}/>')
    assert image.getpixel((50, 50)) == (0xE6, 0x9F, 0x00)
    assert image.getpixel((250, 50)) == pytest.approx([255 - 0.07 * (255 - 0x88)] * 3, abs=1)
    assert image.getpixel((900, 50)) == (255, 255, 255)


@pytest.mark.parametrize("labels", [("mask", "task"), ("遮罩 BERT", "詞元 BERT")])
def test_labels_are_drawn(labels):
    first, second = (drawn(f'<text y="16">{label}</text>') for label in labels)
    assert first.tobytes() != second.tobytes()


def test_what_can_not_be_drawn_is_an_error():
    with pytest.raises(ValueError, match=r"var\(--other\)"):
        drawn("", ".diagram text { fill: var(--other); }")
    assert not pictures._can_draw("\U0010fff0\U0010fff1", pictures.LATIN_FONTS)


def test_without_a_font_only_a_local_build_goes_on(monkeypatch):
    monkeypatch.setattr(pictures, "_can_draw", lambda letters, fonts: False)
    assert "data:image/svg+xml" in pictures.picture("<svg><text>中</text></svg>", STYLES)
    with pytest.raises(ValueError, match="fonts-noto-cjk"):
        drawn("<text>中</text>")
