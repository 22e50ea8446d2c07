"""The HTML page, in Chromium."""

import re
import shlex
from itertools import combinations

import pytest

from tests.support.projects import needs_shared, node, real_arguments, wide, write_manifest

NODES = [*wide(40, 30, 20), *(node(f"bronze/early{number}", f"s{number % 2}") for number in range(5))]
BOXES = "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"


@pytest.fixture
def html(shaper, tmp_path):
    def render(command, *flags, nodes=NODES):
        return shaper(command, write_manifest(tmp_path / "a manifest.json", nodes), "--format=html", *flags).out

    return render


@needs_shared
def test_gitlab_s_first_screen_has_the_cause_and_the_fix(shaper, page_of):
    page = page_of(shaper("check", *real_arguments("gitlab"), "--format=html").out)
    assert "Move dim_date" in page.locator("#lead").text_content()
    assert all(box["bottom"] < 720 for box in page.locator("#lead, #command").evaluate_all(BOXES))
    page.select_option("#kind", "error backward-edge")
    assert 100 < page.locator("#list li:not([hidden])").count() < page.locator("#list li").count()
    assert page.locator("*").count() < 15_000


@pytest.mark.parametrize("width", [360, 1280])
def test_19_layers_are_legible(html, page_of, tmp_path, width):
    """Six stand side by side, and each reads from the last."""
    names = [f"a_layer_with_quite_a_long_name_{number}" for number in range(19)]
    after = [[]] * 6 + [names[:6]] + [[name] for name in names[6:-1]]
    layers = (
        f'[[layers]]\nname = "{name}"\nselect = ["tag:{name}"]\nafter = {before}\n'
        for name, before in zip(names, after, strict=True)
    )
    (tmp_path / "cosmos-shaper.toml").write_text("".join(layers))
    nodes = [node(f"{name}/m{number}", *["m18"] * (number < 18)) for number, name in enumerate(names)]
    page = page_of(html("analyze", "--fix-order", nodes=nodes), width)
    labels = page.locator("svg text").evaluate_all(BOXES)
    assert len(labels) > 100 and min(box["height"] for box in labels) >= 12
    assert all(box["left"] >= 0 and box["right"] <= width for box in labels)
    assert not [pair for pair in combinations(labels, 2) if overlap(*pair)]
    assert page.evaluate("document.documentElement.scrollWidth") == width


def overlap(one, other):
    return all(
        one[low] < other[high] - 1 and other[low] < one[high] - 1
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def test_the_after_picture_agrees_with_the_tables(html, page_of):
    page = page_of(html("analyze", "--fix-order", "--batch-size=10"))

    def rows(title):
        return [row.split("\t") for row in page.get_by_role("region", name=title).locator("tr").all_inner_texts()[1:]]

    after = page.locator("figure").last
    drawn = " ".join(after.locator("text").all_text_contents())
    groups = rows("Groups after")
    assert re.findall(r"(\w+) (\d+) tasks?", drawn) == [(name, tasks) for name, _, tasks, *_ in groups]
    between = [int(shaped) for _, _, shaped, _ in rows("Boundaries")]
    assert sorted(map(int, re.findall(r"(\d+) edges?", drawn))) == sorted(filter(None, between))
    _, tasks, edges, *_ = rows("Shapes")[-1]
    assert f"{tasks} tasks and {edges} edges" in after.locator("figcaption").text_content()
    assert int(edges) == sum(between) + sum(int(inside) for _, _, _, inside, *_ in groups)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(html, page_of, scheme):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        red, green, blue = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    page = page_of(html("check"), color_scheme=scheme)
    style = "(all, key) => [...new Set(all.map((each) => getComputedStyle(each)[key]))]"
    grounds = list(map(luminance, page.locator("body, .card").evaluate_all(style, "backgroundColor")))
    assert (max(grounds) < 0.2) == (scheme == "dark")
    for ink in map(luminance, page.locator("body *:not(option)").evaluate_all(style, "color")):
        assert all(max(ink, ground) / min(ink, ground) >= 4.5 for ground in grounds)  # WCAG's AA


def test_a_stale_plan_s_command_runs_as_copied_by_keyboard(shaper, html, page_of, tmp_path):
    shaper("shape", write_manifest(tmp_path / "a manifest.json", NODES[:-1]), "--out", "it's.plan", "--fix-order")
    page = page_of(html("check", "--plan", "it's.plan"))
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    page.focus("#search")
    page.keyboard.press("Control+V")
    program, *arguments = shlex.split(page.input_value("#search"))
    assert (program, shaper(*arguments).code) == ("cosmos-shaper", 0)
    assert "Passed" in html("check", "--plan", "it's.plan")


def test_the_findings_open_by_keyboard(html, page_of):
    page = page_of(html("check"))
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator("summary:focus").count():
            break
    page.keyboard.press("Enter")
    assert page.locator("details li:visible").count() == 3


def test_after_back_the_filter_and_the_list_agree(html, page_of):
    page = page_of(html("check"))
    page.select_option("#kind", "error backward-edge")
    page.fill("#search", "s1")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#search"), page.input_value("#kind")) == ("s1", "error backward-edge")
    assert page.locator("#list li:visible").count() == 2
