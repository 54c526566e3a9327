"""What makes a node volatile or gives it effects, and what must do neither."""

import tempfile
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.kernel_driver import PRELUDE, Kernel
from tests.scenarios.cases.sitting import write_files

SETUP = """
import datetime as dt, functools, logging, os, random, secrets, socket, sqlite3, subprocess
import tempfile, time, uuid
from datetime import date, datetime
from time import perf_counter
from numpy.random import default_rng
import duckdb, polars as pl
import counter, local_tools
df = pd.DataFrame({'x': [1.0, 2, 3, 4] * 3, 'y': [0, 1] * 6, 'today': 1, 'now': 2})
X, y = df[['x']], df.y
when = {'end': 'today'}
shared = np.random.default_rng(0)
def stamp(): return time.time()
def fill(text): return text.format(**globals())
pd.DataFrame.total = lambda frame: frame.x.sum()
duckdb.sql('create macro twice(n) as 2 * n')
logging.basicConfig(filename='notebook.log')
"""
FILES = {
    "local_tools.py": """
        import datetime, random
        from random import choice
        from time import time
        from numpy.random import rand
        def draw(): return rand()
        def year(): return datetime.date.today().year
        def seconds(): return time()
        def pick(): return choice([1, 2])
        def double(n): return 2 * n
        """,
    "counter.py": "calls = []\ndef count(): calls.append(1)",
}
CLOCK, GLOBAL, UNSEEDED = "reads the clock", "global random", "unseeded random"
FOREST = "from sklearn.ensemble import RandomForestClassifier as Forest\n"
VALIDATE = "from sklearn.model_selection import cross_val_score\ncross_val_score"

VOLATILE = {
    "time.time()": CLOCK,
    "perf_counter()": CLOCK,
    "from time import monotonic\nmonotonic()": CLOCK,
    "time.strftime('%Y')": CLOCK,
    "stamp()": CLOCK,
    "datetime.now()": CLOCK,
    "date.today()": CLOCK,
    "dt.datetime.now(dt.UTC)": CLOCK,
    "pd.Timestamp.now()": CLOCK,
    "pd.Timestamp('today')": CLOCK,
    "pd.to_datetime(when['end'])": CLOCK,
    "pd.to_datetime(['now'])": CLOCK,
    "pd.date_range(end='today', periods=2)": CLOCK,
    "pd.Period.now('D')": CLOCK,
    "pd.Series(pd.to_datetime(['2020-01-01'])) < 'today'": CLOCK,
    "np.datetime64('today')": CLOCK,
    "local_tools.year()": CLOCK,
    "local_tools.seconds()": CLOCK,
    "duckdb.sql('select current_' + 'date'.strip()).fetchall()": CLOCK,
    "sqlite3.connect(':memory:').execute(\"select date('now')\").fetchall()": CLOCK,
    "random.random()": GLOBAL,
    "random.sample(range(9), 2)": GLOBAL,
    "local_tools.pick()": GLOBAL,
    "local_tools.draw()": GLOBAL,
    "np.random.rand()": GLOBAL,
    "np.random.seed(0)\nnp.random.rand()": GLOBAL,
    "df.sample(2)": GLOBAL,
    "from scipy import stats\nstats.norm.rvs()": GLOBAL,
    f"{FOREST}Forest(2).fit(X, y).score(X, y)": GLOBAL,
    f"{FOREST}{VALIDATE}(Forest(2), X, y, cv=2, n_jobs=2)": UNSEEDED,
    "default_rng().random()": UNSEEDED,
    "np.random.RandomState().rand()": UNSEEDED,
    "default_rng().random() + np.random.RandomState(0).rand()": UNSEEDED,
    "random.Random().random()": UNSEEDED,
    "uuid.uuid4()": UNSEEDED,
    "secrets.token_hex()": UNSEEDED,
    "pl.DataFrame({'x': [1, 2]}).sample(1)": UNSEEDED,
    "pl.Series([1, 2]).shuffle()": UNSEEDED,
    "duckdb.sql('from df using sample 2').df()": UNSEEDED,
    "duckdb.sql('select 1, twice(x) from df').df()": "default connection",
    "fill('{when}')": "goes through all variables",
    "df.total()": "`total`, a patch that cannot be followed",
    "shared.random()": "changes `shared`",
    "counter.count()": "changes `counter.calls`",
    "duckdb.sql('create or replace table kept as select 1')": "default connection",
    "duckdb.sql(\"from read_text('local' || '_tools.py')\").df()": "only known as the query runs",
    "open('/dev/urandom', 'rb').read(1)": "a device",
    "os.environ['MODE'] = 'fast'\n1": "sets environment variable `MODE`",
    "pd.set_option('display.max_rows', 7)": "sets pandas option `display.max_rows`",
    "(lambda: get_ipython().user_ns['when'])()": "through the kernel",
}
EFFECTS = {
    "subprocess.run(['true']).returncode": "starts a subprocess",
    "os.system('true')": "starts a subprocess",
    "!true\n1": "starts a subprocess",
    "lines = !echo a\nlist(lines)": "starts a subprocess",
    "pd.read_csv(url)": "uses the network",
    "session.get(url).text": "uses the network",
    "line.sendall(b'GET / HTTP/1.1\\r\\n\\r\\n')": "uses the network",
    "import multiprocessing\nwith multiprocessing.Pool(1) as p:\n    p.map(abs, [1])\n1": "worker",
    "from joblib import Parallel, delayed\nParallel(2)([delayed(abs)(1)])": "worker processes",
}
ORDINARY = [
    "time.sleep(0.001)",
    "time.strftime('%Y', time.gmtime(0))",
    "df.today.sum() + df['now'].sum() + len(df.assign(today=2).rename(columns={'now': 'today'}))",
    "pd.to_datetime(pd.Series(['2020-01-02', '2020-03-04'])).dt.strftime('%d %B')",
    "pd.to_datetime(['1 March 2020']).tz_localize('Europe/Oslo'), pd.Timestamp('March 2020')",
    "datetime.strptime('2020', '%Y') + dt.timedelta(1)",
    "df.groupby('y').x.agg(['mean', 'std']).merge(df, on='y').query('x > 1').describe()",
    "df.sample(2, random_state=0), default_rng(0).random(), random.Random(0).random()",
    "import copy\ncopy.deepcopy(np.random.RandomState(0)).rand()",
    "pl.DataFrame({'x': [1, 2]}).sample(1, seed=0)",
    "duckdb.sql('select extract(year from date \\'2020-01-01\\'), sum(x) from df').df()",
    "duckdb.sql('with t as (from df) select * from t, df using sample 50% (system, 1)').df()",
    "duckdb.sql('select cast(x as decimal(9, 1)), count(*) over () from df where y in (1)').df()",
    "duckdb.sql('from df').filter('x > 1').aggregate('y, sum(x)').order('y').df()",
    "db = duckdb.connect()\ndb.sql('create table t as from df')\ndb.sql('from t').df()",
    "db = sqlite3.connect(':memory:')\ndf.to_sql('t', db)\npd.read_sql('select * from t', db)",
    "local_tools.double(2)",
    "logging.warning('seen')",
    "from tqdm import tqdm\nsum(tqdm(range(3)))",
    "from tqdm.auto import tqdm\nsum(tqdm(range(3)))",
    "display(df.head(), display_id=True)\nprint('text')",
    "df.style.highlight_max().to_html()[:0]",
    "import warnings\nwarnings.warn('careful')",
    "import asyncio\nawait asyncio.sleep(0.001)",
    "with pd.option_context('display.max_rows', 2):\n    text = repr(df)\ntext",
    "with tempfile.TemporaryDirectory() as d:\n    df.to_parquet(d + '/a')\n"
    "    n = len(pd.read_parquet(d + '/a')) + len(os.listdir(d))\nn",
    "with tempfile.NamedTemporaryFile() as f:\n    df.to_csv(f.name)\n"
    "    n = len(pd.read_csv(f.name))\nn",
    "import io\ndf.to_excel(io.BytesIO()); df.to_parquet(io.BytesIO())",
    f"{FOREST}Forest(2, random_state=0, n_jobs=2).fit(X, y).score(X, y)",
    f"{FOREST}{VALIDATE}(Forest(2, random_state=0), X, y, cv=2, n_jobs=2)",
    "from sklearn.linear_model import LogisticRegression\nLogisticRegression().fit(X, y).coef_",
    "from sklearn.cluster import KMeans\nKMeans(2, random_state=0).fit_predict(X)",
    "from sklearn.decomposition import PCA\nPCA(1, svd_solver='arpack', random_state=0).fit(df)",
    "from sklearn.datasets import load_iris\nload_iris().data",
    "import matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.title('$x^2$')\n1",
    "df.plot(x='x', y='y')\n1",
    "import seaborn as sns\nsns.barplot(df, x='y', y='x'); sns.stripplot(df, x='y', y='x')\n1",
    "import altair as alt\ndisplay(alt.Chart(df).mark_bar().encode(x='x', y='y'))",
    "import plotly.express as px\npx.bar(df, x='x', y='y').show()",
]
BODIES = [*VOLATILE, *EFFECTS, *ORDINARY]


class Page(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "4")
        self.end_headers()
        self.wfile.write(b"x\n1\n")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """For each body, what running its cell did: first, again, and after a restart."""
    folder, seen = tmp_path_factory.mktemp("unknowable"), {body: [] for body in BODIES}
    write_files(folder, FILES, "")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    connect = f"""
        import requests
        url, session = 'http://127.0.0.1:{server.server_port}/a.csv', requests.Session()
        session.trust_env = False
        session.get(url)
        line = socket.create_connection({server.server_address})
        """
    env = {"CANVASDAG_CACHE_DIR": f"{folder}-cache", "MPLCONFIGDIR": f"{folder}-fonts"}
    env["no_proxy"] = "127.0.0.1"
    for seed, times in (("1", 2), ("2", 1)):
        prelude = PRELUDE + SETUP + textwrap.dedent(connect)
        kernel = Kernel(folder, prelude, env | {"PYTHONHASHSEED": seed})
        for index, body in enumerate(BODIES):
            for _ in range(times):
                cell = kernel.wait(kernel.send(f"%%canvas_node n{index}\n{body}"))
                why = kernel.run(f"%canvas_why n{index}").text
                seen[body].append((len(cell.ran), cell.error or why))
            kernel.run(f"%canvas_remove n{index}\npd.reset_option('display.max_rows')")
        kernel.stop()
    server.shutdown()
    server.server_close()
    return seen


@pytest.mark.parametrize(("body", "cause"), VOLATILE.items())
def test_it_runs_each_time_that_its_cell_does_and_says_why(seen, body, cause):
    for runs, why in seen[body]:
        assert runs == 1, why
        assert cause in why.partition("volatile: it")[2].partition("\n")[0], why
        assert "never reruns unasked" not in why


@pytest.mark.parametrize(("body", "cause"), EFFECTS.items())
def test_reaching_outside_is_volatile_and_an_effect(seen, body, cause):
    for runs, why in seen[body]:
        assert runs == 1, why
        assert cause in why.partition("volatile: it")[2].partition("\n")[0], why
        assert cause in why.splitlines()[-1] and "never reruns unasked" in why


@pytest.mark.parametrize("body", ORDINARY)
def test_ordinary_work_is_reused_and_tracks_no_files(seen, body):
    assert [runs for runs, _ in seen[body]] == [1, 0, 0], seen[body]
    for _, why in seen[body]:
        assert "it read" in why
        for sign in ("volatile", "never reruns", "/", "environment", "folder"):
            assert sign not in why.replace(f"`{tempfile.gettempdir()}`", ""), why
