"""The report and its plots."""

import base64
import hashlib
import io
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import polars as pl
import pytest
from matplotlib.figure import Figure

import snapexposure as sx
from snapexposure import plots

HOSTILE = "<script>alert(1)</script> $\\frac{ $"


class Page(HTMLParser):
    def __init__(self, report, folder):
        super().__init__()
        self.tags, self.addresses, self.downloads, self.images, self.text = set(), [], {}, {}, ""
        report.save(folder / "report.html")
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.tags.add(tag)
        address = attributes.get("src") or attributes.get("href") or "#"
        self.addresses.append(address)
        content = base64.b64decode(address.partition(";base64,")[2])
        if tag == "img":
            self.images[attributes["alt"]] = "".join(ElementTree.fromstring(content).itertext())
        elif "download" in attributes:
            self.downloads[attributes["download"]] = content

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def simulated():
    return sx.simulate_reviews(8000)


@pytest.fixture(scope="module")
def hostile_report(simulated):
    frame = simulated.frame.drop("row").with_columns(
        pl.col("text") + " <img src=x onerror=alert(1)>",
        user="=$x$<script>" + pl.col("user"),
        product="$\\y$<b>" + pl.col("product"),
    )
    return sx.make_report(frame, [sx.Convention.label("A:", name=HOSTILE), "decent", "=absent"])


@pytest.fixture(scope="module")
def hostile_page(hostile_report, tmp_path_factory):
    return Page(hostile_report, tmp_path_factory.mktemp("report"))


def test_the_page_is_self_contained_and_users_text_stays_text(hostile_page):
    assert not hostile_page.tags & {"script", "b", "link", "iframe"}
    assert all(address.startswith(("data:", "#")) for address in hostile_page.addresses)
    assert HOSTILE in hostile_page.text
    assert HOSTILE in hostile_page.images[f"Use of {HOSTILE} over time"]
    assert "=$x$<script>user" in hostile_page.images["Paths through the levels"]


def test_tables_can_be_downloaded(hostile_report, hostile_page):
    expected = hostile_report.analyses.influence.to_frame()
    assert json.loads(hostile_page.downloads["contagion.json"]) == expected.to_dicts()
    names = pl.read_csv(io.BytesIO(hostile_page.downloads["contagion.csv"]))["convention"]
    assert names.to_list() == [HOSTILE, "decent", "'=absent"]


def test_findings_follow_what_was_planted(hostile_report):
    contagion = dict(hostile_report.to_frame().rows())["Contagion"]
    assert f"share “{HOSTILE}” more than" in contagion
    assert "no clear sign of contagion for “decent”" in contagion
    assert "too little data to test “=absent”" in contagion
    assert "<script>" not in hostile_report._repr_html_()


def test_discovery_reads_the_training_period_only(simulated):
    late = pl.int_range(pl.len()) > 6000
    frame = simulated.frame.drop("row", "rating").with_columns(
        text=pl.when(late).then(pl.col("text") + " zestful").otherwise("text")
    )
    assert "zestful" in [found.name for found in sx.discover_conventions(frame)]
    found = sx.make_report(frame).analyses
    assert "dank" in found.usage.names
    assert "zestful" not in found.usage.names
    assert "rating" in found.experience.reason


@pytest.mark.parametrize("conventions", [None, ["A:", "cream"], ["absent"]])
@pytest.mark.parametrize("reviews", [1, 11])
def test_a_tiny_log_gives_reasons_and_its_digest(inputs, tmp_path, conventions, reviews):
    path = tmp_path / "log.csv"
    path.write_bytes(b"".join((inputs / "worked.csv").read_bytes().splitlines(True)[: reviews + 1]))
    page = Page(sx.make_report(path, conventions), tmp_path)
    assert hashlib.sha256(path.read_bytes()).hexdigest() in page.text
    undiscovered = "leaves one side empty" if reviews == 1 else "Name some with -c"
    assert ("too little data to test" if conventions else undiscovered) in page.text
    assert "nan" not in page.text.lower().split()


def test_a_log_without_text_still_reports_on_taste(simulated, tmp_path):
    page = Page(sx.make_report(simulated.frame.head(2000).drop("row", "text")), tmp_path)
    assert "needs each review's text" in page.text
    assert "The schedules' errors" in page.images


def test_every_plot_draws_on_the_given_axes_and_labels_them(hostile_report):
    found = hostile_report.analyses
    taste = found.experience.models["user-uniform"]
    arguments = {
        "plot_usage": (found.usage, "decent"),
        "plot_exposure": (found.features, "decent"),
        "plot_influence": (found.influence,),
        "plot_metric": (found.adoption, "recall"),
        "plot_precision_recall": (found.adoption, "decent"),
        "plot_weights": (found.adoption.fitted["svm"], "decent"),
        "plot_edge_weights": (found.adoption.fitted["extended"], "decent"),
        "plot_cascade": (found.usage, "decent"),
        "plot_cascade_sizes": (found.usage, "decent"),
        "plot_schedules": (found.experience,),
        "plot_paths": (taste,),
        "plot_acquired_tastes": (taste,),
    }
    for name in plots.__all__:
        ax = Figure().subplots()
        assert getattr(plots, name)(*arguments[name], ax=ax) is ax
        assert ax.has_data() and ax.get_xlabel() and ax.get_ylabel()


def test_the_drawn_cascade_is_the_worked_example(inputs):
    usage = sx.find_usage(inputs / "worked.csv", ["A:"])
    rule = sx.ExposureRule(page_size=2)
    ax = plots.plot_cascade(usage, "A:", rule=rule, ax=Figure().subplots())
    assert ax.lines[0].get_ydata().tolist() == [0, 1, 0, 0, 1]
    assert sorted(arrow.get_linestyle() for arrow in ax.patches) == ["-"] * 3 + ["--"] * 3
