import re

from playwright.sync_api import expect

COUNTER = """
import networkx as nx, rna
graph = nx.DiGraph([("<b>", "$x$", {"weight": 2}), ("$x$", "<b>", {"weight": 3})])
net = rna.Network("Z/7", graph, "x**3 + 1")
explorer = rna.explore(net, {"<b>": 1, "$x$": 0})
explorer
"""
TRAINER = """
X, D = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
rna.explore(rna.Multilayer.dense([2, 2, 1]), X, D, rate=0.5, epochs=5)
"""
EDITED = "explorer.network.ring, explorer.network.weights['$x$', '<b>']"


def test_the_widget_in_jupyterlab(lab):
    page = lab.run("widget", [COUNTER, TRAINER, "net", EDITED], height=2400)
    widget, trainer = (page.locator(".rna-explorer").nth(i) for i in (0, 1))
    state, status = widget.locator(".rna-state td"), widget.locator(".rna-status")

    def click(name, within=widget, **fields):
        for label, text in fields.items():
            within.get_by_label(label, exact=True).fill(text)
        within.get_by_role("button", name=name, exact=True).click()

    expect(widget.locator(".rna-state th")).to_have_text(["<b>", "$x$"])
    expect(state).to_have_text(["1", "0"])
    click("Step")
    expect(state).to_have_text(["1", "2"])
    expect(status).to_contain_text("t = 1")

    click("Set value", value="5")
    expect(state).to_have_text(["5", "2"])
    click("Set weight", weight="0.5")
    expect(widget.locator(".rna-message")).to_contain_text("not an element of Z/7")
    click("Set weight", weight="4")
    expect(widget.locator("svg text").filter(has_text="4")).to_have_count(2)  # Arc, and legend.
    click("Step")
    expect(state).to_have_text(["2", "0"])  # 8³ + 1 and 10³ + 1.

    click("Swap ring", ring="Z/5")
    expect(status).to_contain_text("t = 0 · Network over Z/5")
    click("Set schedule", schedule="sequential:$x$,<b>")
    expect(status).to_contain_text("sequential")
    click("Step")
    expect(state).to_have_text(["2", "4"])  # 2³ + 1 first, and then 16³ + 1.

    play, stop = (widget.locator(".widget-play button").nth(i) for i in (0, 1))
    play.click()
    expect(status).to_contain_text(re.compile(r"t = ([4-9]|\d\d)"))
    stop.click()
    click("Reset")
    expect(status).to_contain_text("t = 0")
    expect(state).to_have_text(["1", "0"])

    progress = trainer.locator(".rna-status")
    click("Train", trainer)
    expect(progress).to_contain_text("epoch 5")
    first = progress.inner_text()
    click("Reset", trainer)
    expect(progress).not_to_contain_text("epoch")
    click("Train", trainer)
    expect(progress).to_have_text(first)

    # The display's formulas are typeset, and its names are not.
    display = page.locator(".jp-RenderedHTML > .rna")
    expect(display.locator("mjx-container")).to_have_count(2)
    expect(display.locator("mjx-merror")).to_have_count(0)
    expect(display.locator("svg text")).to_have_text(["3", "2", "<b>", "$x$"])

    last = page.locator(".jp-Cell").nth(3)
    last.locator(".jp-Editor").click()
    page.keyboard.press("Control+Enter")
    expect(last.locator(".jp-OutputArea-output")).to_have_text("(IntegersMod(5), 4)")
    assert lab.outside_requests == []
