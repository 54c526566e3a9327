"""Nodes that draw: their pictures are shown, replayed and kept apart, with no network."""

import base64
import io

import nbformat
import pytest
from PIL import Image

DATA = "pd.DataFrame({'x': [1, 2, 3], 'y': [3, 1, 2]})"
PLOTLY = "application/vnd.plotly.v1+json"
VEGA = "application/vnd.vega.v5+json"
VEGA_LITE = "application/vnd.vegalite.v5+json"
PYPLOT = "import matplotlib.pyplot as plt\n"
ALTAIR = "import altair as alt\nchart = alt.Chart(df).mark_bar().encode(x='x', y='y')\n"

# For each node: its header, its body, and the forms in which it shows one figure.
NODES = [
    ("by_pyplot", PYPLOT + "plt.plot(df.x, df.y)\nplt.show()", ["image/png"]),
    ("assigned", PYPLOT + "assigned, axes = plt.subplots()\naxes.bar(df.x, df.y);", ["image/png"]),
    ("by_pandas", "df.plot(x='x', y='y')", ["image/png"]),
    ("by_seaborn", "import seaborn\nseaborn.relplot(df, x='x', y='y')", ["image/png"]),
    ("by_altair", ALTAIR + "chart", ["image/png", VEGA]),
    ("displayed", ALTAIR + "display(chart)", ["image/png", VEGA]),
    ("by_plotly", "import plotly.express as px\npx.bar(df, x='x', y='y')", [PLOTLY]),
    ("bars --kind chart", "data: df\nmark: bar\nx: x\ny: y", ["image/png", VEGA_LITE]),
]


def figures(cell):
    """The outputs that hold a figure, without the status line."""
    forms = {"image/png", PLOTLY}
    return [output["data"] for output in cell.outputs if forms & output.get("data", {}).keys()]


def run_all(kernel, data=DATA):
    kernel.node("df", data)
    return {header: kernel.node(header, body) for header, body, _ in NODES}


def colour(figure):
    image = Image.open(io.BytesIO(base64.b64decode(figure["image/png"]))).convert("RGB")
    return image.getpixel((1, 1))


def test_figures_are_shown_replayed_and_redrawn(kernel):
    first = run_all(kernel)
    shown = {header: figures(cell) for header, cell in first.items()}
    for header, _, forms in NODES:
        (figure,) = shown[header]
        # HTML would be preferred by the browser, and these libraries' HTML needs the network.
        assert figure.keys() - {"text/plain"} == set(forms), header

    for restart in (False, True):
        if restart:
            kernel.restart()
        again = run_all(kernel)
        assert [cell.text for cell in again.values() if cell.ran] == []
        assert {header: figures(cell) for header, cell in again.items()} == shown
    libraries = "{'altair', 'plotly', 'seaborn', 'matplotlib.pyplot'}"
    assert kernel.eval(f"sorted({libraries} & __import__('sys').modules.keys())") == []

    edit = kernel.node("df", DATA.replace("[3, 1, 2]", "[1, 9, 2]"))
    assert sorted(edit.ran) == sorted(["df", *(header.split()[0] for header in shown)])
    assert figures(edit) == []
    for header, cell in again.items():
        assert len(figures(cell)) == 1, cell.text
        assert figures(cell) != shown[header], header
        nbformat.validate(
            nbformat.v4.new_output("display_data", figures(cell)[0]), "display_data", version=4
        )


def test_a_node_that_ends_in_its_figure_shows_it_once(kernel):
    cell = kernel.node("line", PYPLOT + "fig, axes = plt.subplots()\naxes.plot([1, 2])\nfig")
    assert len(figures(cell)) == 1
    assert len(figures(kernel.run("line"))) == 1
    assert figures(kernel.run("pass")) == []


def assert_each_keeps_its_own_figure(kernel, draw):
    """`draw` is code that makes a figure `fig`. Four such nodes become ready at once."""
    kernel.node("level", "0")
    body = draw + "\nimport time; time.sleep(0.05)\nfig.set_facecolor((level / 255, {} / 255, 0));"
    cells = [kernel.node(f"n{n}", body.replace("{}", str(n))) for n in range(4)]
    edit = kernel.node("level", "200")
    assert set(edit.ran) == {"level", "n0", "n1", "n2", "n3"}
    assert figures(edit) == []
    assert [[colour(figure) for figure in figures(cell)] for cell in cells] == [
        [(200, n, 0)] for n in range(4)
    ]


def test_figures_that_are_ready_at_once_stay_in_their_own_cells(kernel):
    assert_each_keeps_its_own_figure(kernel, PYPLOT + "plt.plot([1, 2])\nfig = plt.gcf()")


def test_figures_made_inside_a_library_stay_in_their_own_cells(kernel):
    draw = "from sklearn.metrics import ConfusionMatrixDisplay as Matrix\n"
    assert_each_keeps_its_own_figure(
        kernel, draw + "fig = Matrix.from_predictions([0, 1], [0, 1]).figure_"
    )


def test_a_refresh_leaves_the_figure_of_a_plain_cell_alone(kernel):
    node = kernel.node("own", PYPLOT + "plt.figure(facecolor='#ff0000')\nplt.plot([1]);")
    plain = kernel.run(
        PYPLOT + "plt.figure(facecolor='#0000ff')\nplt.plot([2])\n%canvas_refresh own --force"
    )
    assert plain.ran == ["own"]
    assert [colour(figure) for figure in figures(node)] == [(255, 0, 0)]
    assert [colour(figure) for figure in figures(plain)] == [(0, 0, 255)]


def test_a_failed_node_leaves_no_figure_behind(kernel):
    kernel.node("broken", PYPLOT + "plt.plot([1])\n1 / 0", raises=True)
    assert figures(kernel.run("pass")) == []
    assert len(figures(kernel.node("next_one", PYPLOT + "plt.plot([1]);"))) == 1


@pytest.mark.parametrize(
    "code",
    [
        "%%canvas_node remote\nalt.Chart('rows.json').mark_bar().encode(x='x:Q')",
        "alt.Chart(pd.DataFrame({'x': [1]})).mark_bar().encode(x='x')",
    ],
    ids=["data by address", "plain cell"],
)
def test_altair_keeps_its_own_output_where_a_node_must_not_draw(kernel, code):
    kernel.run("import altair as alt")
    kernel.node("earlier", "1")
    cell = kernel.run(code)
    assert figures(cell) == []
    assert any("vegaEmbed" in html for html in cell.data("text/html"))
