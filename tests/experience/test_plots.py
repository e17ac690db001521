"""The plots show the model's numbers, and can share an Axes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import snapexposure as sx
from snapexposure import plots


@pytest.fixture(scope="module")
def reviews():
    return sx.simulate_reviews(2000, n_users=30, n_products=15, text=False)


@pytest.fixture(scope="module")
def scores(reviews):
    return sx.evaluate_experience(reviews, schedules=sx.experience.CALENDAR_SCHEDULES)


def labelled(ax):
    return [line for line in ax.lines if not line.get_label().startswith("_")]


def test_two_calls_give_two_labelled_series_of_the_right_numbers(reviews, scores):
    model, usage = scores.models["calendar-learned"], reviews.usage()
    shares, tastes = model.convention_use(usage), model.acquired_tastes()
    for plot, first, second, axis, expected in [
        (plots.plot_schedules, [scores], [scores], 0, scores.to_frame()["difference"]),
        (
            plots.plot_acquired_tastes,
            [scores.models["calendar-uniform"]],
            [model],
            0,
            tastes["gain"],
        ),
        (
            plots.plot_convention_use,
            [model, usage, "skunk"],
            [model, usage, "A:"],
            1,
            shares.filter(convention="A:")["share"],
        ),
    ]:
        ax = Figure().subplots()
        plot(*first, ax=ax), plot(*second, ax=ax)
        one, two = labelled(ax)
        assert one.get_color() != two.get_color()
        assert len({text.get_text() for text in ax.get_legend().get_texts()}) == 2
        drawn, limits = two.get_data()[axis], (ax.get_xlim(), ax.get_ylim())[axis]
        np.testing.assert_allclose(drawn[[0, -1]], expected.gather([0, -1]))
        assert limits[0] <= drawn.min() and drawn.max() <= limits[1]


def test_paths_add_up_to_each_users_reviews(scores):
    ax = Figure().subplots()
    for schedule in ("calendar-learned", "calendar-uniform"):
        plots.plot_paths(scores.models[schedule], top=3, ax=ax)
    assert len(ax.get_yticks()) == 6 and len(ax.get_legend().get_texts()) == 5
    busiest = scores.models["calendar"].to_frame()["user"].value_counts()["count"].max()
    assert sum(bars[0].get_width() for bars in ax.containers[:5]) == busiest


def test_the_wrong_result_is_refused(scores):
    with pytest.raises(sx.DataError, match="fit_experience"):
        plots.plot_paths(scores)
    with pytest.raises(sx.DataError, match="evaluate_experience"):
        plots.plot_schedules(scores.models["calendar"])
