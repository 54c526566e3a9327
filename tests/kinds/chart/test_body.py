import pytest

from canvasdag.errors import BodyError
from canvasdag.graph import Declaration
from canvasdag.kinds.chart import ChartProgram
from canvasdag.kinds.chart.body import read_body

BAR = "data: t\nmark: bar\nx: city\ny: amount"


def compiled(body):
    return ChartProgram(Declaration.parse("chart", body, kind="chart"))


@pytest.mark.parametrize(
    "name", ["no", "on", "2024", "007", "1e3", "null", "true", "~", "12:30", "2024-01-01"]
)
def test_a_column_name_stays_text_wherever_it_stands(name):
    body = read_body(
        f"x: {name}\ny: [{name}, b]\nencoding:\n  color: {name}\n  size: {{field: {name}}}"
    )
    assert body == {
        "x": name,
        "y": [name, "b"],
        "encoding": {"color": name, "size": {"field": name}},
    }


@pytest.mark.parametrize(
    "text", ["Sales: 2024", "The #1 city", "% of total", "*new*", "Q&A", "2024", "no", "销售：上海"]
)
def test_a_title_needs_no_quotes(text):
    assert read_body(f"title: {text}  # a comment") == {"title": text}


def test_settings_are_read_as_json_reads_them():
    body = read_body("mark: {size: 80, opacity: .5, filled: False, stroke: null, dir: no, dx: 1e3}")
    assert body["mark"] == {
        "size": 80,
        "opacity": 0.5,
        "filled": False,
        "stroke": None,
        "dir": "no",
        "dx": 1000,
    }


def test_a_hex_colour_is_not_a_comment():
    assert read_body("color: #ff8800 # orange") == {"color": "#ff8800"}


@pytest.mark.parametrize(
    "same",
    [
        "# sales\ndata: t\n\nmark: bar  # for now\nx: city\ny: amount\n",
        "y: 'amount'\r\nx: \"city\"\r\nmark: bar\r\ndata: t",
        "{data: t, mark: bar, x: city, y: amount}",
        "  data: t\n  mark: bar\n  x: city\n  y: amount",
    ],
)
def test_the_key_ignores_comments_quotes_and_layout(same):
    assert compiled(same).key == compiled(BAR).key
    assert compiled(same).key != compiled(BAR + "\ntitle: Sales").key


def test_the_columns_are_named_when_nothing_else_can_be_read():
    program = compiled(
        "data: t\nmark: bar\nx: city:O\ny: sum(amount)\nsort: -cost\ntooltip: [a, b]"
    )
    assert program.names == ("t",)
    assert program.columns["t"] >= {"city", "amount", "sum(amount)", "cost", "a", "b"}


@pytest.mark.parametrize(
    "extra",
    [
        "transform: [{filter: datum.cost > 1}]",
        "color: {condition: {test: datum.cost > 1, value: red}, value: blue}",
        "config: {bar: {opacity: {expr: datum.cost}}}",
        "size: {field: cost, aggregate: {argmax: day}}",
    ],
)
def test_expressions_depend_on_the_whole_table(extra):
    assert compiled(f"{BAR}\n{extra}").columns == {}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "lines of `key: value`"),
        ("data:t", "lines of `key: value`"),
        ("mark: bar\nx: a", "`data` must name a node"),
        ("data: sales.csv\nmark: bar", "`data` must name a node"),
        ("data: t\nx: a", "needs a `mark`"),
        (BAR + "\ny: cost", r"Line 5 gives `y` a second time. For several columns"),
        (BAR + "\ntooltip: [a, b", "Line 5 is not valid YAML"),
        (BAR + "\n---\ndata: u", "Line 5 is not valid YAML"),
        (BAR + "\ncolour: kind", "Did you mean `color`"),
        (BAR + "\ncolor:", "`color` takes one column"),
        (BAR + "\ncolor: [a, b]", "`color` takes one column"),
        (BAR + "\naggregate: avg", "Did you mean `mean`"),
        (BAR + "\nsize: {feild: a}", "Did you mean `field`"),
        (BAR + "\nsize: {field: a, type: ordinl}", "Did you mean `ordinal`"),
        (BAR + "\nsize: {field: a, timeUnit: mnth}", "Did you mean `month`"),
        (BAR + "\nencoding: {x: b}", "`x` is given both"),
        (BAR + "\nbins: 20", "is for `mark: histogram`"),
        (BAR + "\nwidth: 90000", "at most 4,000 pixels"),
        (BAR + "\nconfig: {a: &x [1], b: *x}", "alias"),
        (BAR + "\nconfig: " + "[" * 3000 + "]" * 3000, "nested too deeply"),
        ("data: t\nmark: histgram\nx: a", "Did you mean `histogram`"),
        ("data: t\nmark: {type: bar, opcity: 1}\nx: a", "Did you mean `opacity`"),
        ("data: t\nlayer: [{mark: pie}]", "use Vega-Lite's marks"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_wrong_body_is_refused_with_the_fix(body, message):
    with pytest.raises(BodyError, match=message):
        compiled(body)


@pytest.mark.parametrize(
    "body",
    [
        "data: {url: rows.json}\nmark: bar\nx: a",
        "data: t\nlayer: [{mark: bar, data: {url: rows.json}}]",
        BAR + "\ntransform: [{lookup: city, from: {data: {url: rows.json}, key: city}}]",
        BAR + "\nconfig: {image: {url: logo.png}}",
        BAR + "\nencoding: {url: logo}",
    ],
)
def test_a_chart_cannot_name_a_file_or_address(body):
    with pytest.raises(BodyError, match="never loads files or web addresses"):
        compiled(body)
