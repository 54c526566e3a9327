"""A node that provably reads some columns reruns only when those change."""

import pandas as pd
import pytest

from canvasdag import Canvas

SOURCE = pd.DataFrame({"k": ["a", "b", "a"], "x": [1, 2, 3], "y": [4.0, None, 6.0], "z": [7, 9, 8]})

PROVEN = {
    "df['x']": "x",
    "df[['y', 'x']]": "xy",
    "df.x.sum() / len(df)": "x",
    "df.loc[df.x > 1, ['y']]": "xy",
    "df.loc[:, 'y']": "y",
    "df[(df.x > 1) & ~df.k.isin(['b'])][['y']]": "kxy",
    "df.groupby('k')['x'].sum()": "kx",
    "df.groupby(['k', df.x // 2], as_index=False).y.mean()": "kxy",
    "df.groupby('k').agg(n=('x', 'sum'), m=pd.NamedAgg(column='y', aggfunc='max'))": "kxy",
    "df.groupby(by='k').agg({'y': 'sum'})": "ky",
    "df.groupby('k').size()": "k",
    "keep = df.x > 1\nbig = df[keep]\nbig['w'] = big.y * 2\nbig.w.sum()": "xy",
    "columns = ['x']\ndf.dropna(subset='y').sort_values('k').head(1)[columns]": "kxy",
    "df.assign(w=df.x * 2).nlargest(1, 'w')[['w']]": "x",
    "df.query('z > 7 and k != \"c\"').reset_index(drop=True).x": "kxz",
    "df.set_index('k').sort_index().y": "ky",
    "df.pivot_table(index='k', columns=['x'], values='y', aggfunc='sum')": "kxy",
}
UNPROVEN = [
    "df",
    "df.shape",
    "df[df.x > 1]",
    "df.sum(numeric_only=True).x",
    "df.dropna()[['x']]",
    "df.drop_duplicates()['x']",
    "df.groupby('k').sum()['x']",
    "df.groupby('k')['x'].obj",
    "df.groupby('k').agg('max').x",
    "df.groupby('k').filter(lambda g: g.z.sum() > 9).x",
    "df[lambda d: d.z > 7]['x']",
    "df.assign(w=lambda d: d.z)['w']",
    "df.loc[:, 'x':'z']",
    "df.query('`z` > 7').x",
    "df.query('z > @df.y.min()').x",
    "big = df[df.x > 0]\nbig.query('z > @big.y.min()').x",
    "df.reset_index().x",
    "df.pivot_table(index='k', aggfunc='max').x",
    "df.x.sum() + eval('df.z.sum()')",
    "df.x.to_frame().query('x < @df.z.max()')",
    "columns = ['x']\ncolumns.append('z')\ndf[columns]",
    "out = df[df.x > 1]\nout.x",
    "alias = df\nalias.x.sum() + alias.iloc[0, 3]",
    "df.x.sum() + helper()",
]


def scratch(body, source):
    variables = {"df": source.copy(), "pd": pd}
    exec("def helper():\n    return df.z.sum()", variables)
    *statements, last = body.split("\n")
    exec("\n".join(statements), variables)
    return variables.get("out", eval(last, variables))


def reruns(canvas, body, **options):
    """The edits after which the node ran."""
    canvas.namespace.update(pd=pd, source=SOURCE)
    exec("def helper():\n    return df.z.sum()", canvas.namespace)
    canvas.add("df", "source")
    canvas.add("out", body, **options)
    assert canvas.refresh().executed == ["df", "out"], canvas.view("out").traceback
    edits = {label: SOURCE.assign(**{label: SOURCE[label][::-1].to_numpy()}) for label in "xyz"}
    edits |= {"k": SOURCE.assign(k=["b", "b", "a"]), "+": SOURCE.assign(new=1)}
    ran = ""
    for label, source in sorted(edits.items()):
        canvas.namespace["source"] = source
        ran += label * ("out" in canvas.refresh().executed)
        if not options:
            assert repr(canvas["out"]) == repr(scratch(body, source))
    return ran


@pytest.mark.parametrize(("body", "columns"), PROVEN.items())
def test_a_proven_form_depends_on_its_columns_alone(canvas, body, columns):
    assert reruns(canvas, body) == columns


@pytest.mark.parametrize("body", UNPROVEN)
def test_anything_else_depends_on_the_whole_frame(canvas, body):
    assert reruns(canvas, body) == "+kxyz"


def test_sql_and_charts_depend_on_their_columns(canvas):
    assert reruns(canvas, "select K, sum(x) from df group by 1", kind="sql") == "kx"
    with Canvas("second") as other:
        assert reruns(other, "data: df\nmark: bar\nx: k\ny: z", kind="chart") == "kz"


def test_the_index_and_a_redefined_len_count(canvas):
    reruns(canvas, "df.x * len(df)")
    canvas.namespace["source"] = SOURCE.set_axis([5, 6, 7])
    assert canvas.refresh().executed == ["df", "out"]
    assert canvas.view("out").reason == "the rows of `df` changed"
    exec("def len(frame):\n    return frame.shape[1]", canvas.namespace)
    assert canvas["out"].tolist() == [4, 8, 12]


def test_after_a_restart_only_the_columns_used_are_loaded(canvas):
    reruns(canvas, "df.x")
    canvas.close()
    with Canvas(namespace={"source": SOURCE}) as again:
        again.add("df", "source")
        again.add("out", "df.y.max()")
        assert again.refresh().executed == ["out"]
        shop = again.engine.shop
        assert shop.memory.peek(shop.scene.product("df")) is None
        assert list(again["df"].columns) == list(SOURCE.columns)
