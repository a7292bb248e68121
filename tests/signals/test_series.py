"""Signals with times."""

import datetime
import json

import numpy as np
import pytest
from scipy.signal import lfilter
from test_functions import WAVES

import strokewise
from benchmarks import series as benchmark
from helpers import ROOT, rmse
from strokewise.kernels import kernels
from strokewise.networks.signal_controller import find_anchors
from strokewise.signals import choices

ENGINE = strokewise.Engine()
SHAPES = WAVES | {"ramp": lambda u: np.maximum(u, 0)}
DAYS = np.arange("2021-01-01", "2025-01-01", dtype="datetime64[D]")
T = np.sort(np.random.default_rng(0).uniform(0, 1000, 600))


def fit(values, times=T, **options):
    return ENGINE.fit_functions(values, times, **options)[0]


def noise(deviation=0.1, size=600, seed=1):
    return np.random.default_rng(seed).normal(0, deviation, size)


def sine(period, phase=0, t=T):
    return np.sin(2 * np.pi * t / period + phase)


def periods(found):
    return [term.scale for term in found if term.basis == "sine"]


@pytest.fixture(scope="module")
def sales():
    t = np.arange(len(DAYS))
    return 200 + 0.15 * t + 30 * sine(365.25, 1, t) - 25 * (t % 7 >= 5) + noise(5, len(t))


@pytest.mark.parametrize("effort", ["oneshot", "fast", "normal", "best"])
@pytest.mark.parametrize(
    "kept", [np.s_[:1096], np.s_[1095::-1], np.r_[:400, 431:1096]], ids=["all", "reversed", "gap"]
)
def test_sales_have_their_trend_year_and_week(kept, effort, sales):
    found = fit(sales[kept], DAYS[kept], effort=effort)
    year, week, *harmonics = periods(found)
    assert (year, week) == (pytest.approx(365.25, rel=0.005), pytest.approx(7, rel=0.0005))
    assert harmonics == [week / 2, week / 3] and len(found) == 5
    assert (found[0].basis, found[0].amplitude) == ("ramp", pytest.approx(0.15, rel=0.02))
    assert rmse(found.evaluate(DAYS[1096:]), sales[1096:]) < 5.5
    assert found.describe()[2].startswith("sine, period 7 days, amplitude")


def test_the_shared_sales_and_co2_meet_their_targets(data_folder):
    data_folder("faults")
    for name, (year, week, _, ahead) in benchmark.sales().items():
        assert abs(year) < 0.005 and abs(week) < 0.0005 and ahead <= 7, name
    year, _, error, ahead = benchmark.co2()
    assert abs(year) < 0.001 and error <= 0.7 and ahead <= 2.5


def test_order_and_gaps_change_nothing(sales):
    present = np.random.default_rng(0).random(len(DAYS)) < 0.8
    present[0] = True
    wanted = fit(sales[present], DAYS[present])
    order = np.random.default_rng(0).permutation(len(DAYS))
    for values in (np.where(present, sales, np.nan), np.ma.masked_array(sales, ~present)):
        found = fit(values[order], DAYS[order])
        assert list(found) == list(wanted) and found.error == wanted.error
        assert np.array_equal(found.evaluate(), wanted.evaluate(DAYS[order]))


@pytest.mark.parametrize(("unit", "start"), [(1, 0), (1e-9, 0), (3600, 1.7e9), (1 / 365, 1990)])
@pytest.mark.parametrize("basis", SHAPES)
def test_one_term_is_recovered_in_any_units(basis, unit, start):
    clean = 3 - 2 * SHAPES[basis]((T - 410) / 93.7)
    found = fit(clean + noise(), start + unit * T)
    main = max(range(len(found)), key=lambda i: found[i : i + 1].evaluate().std())
    assert found[main].basis == basis and len(found) <= 2 and found.error < 0.13
    if basis == "ramp":
        assert found[main].amplitude / found[main].scale == pytest.approx(
            -2 / 93.7 / unit, rel=0.01
        )
        assert (found[main].shift - start) / unit == pytest.approx(410, abs=3)
    else:
        assert found[main].scale / unit == pytest.approx(93.7, rel=0.03)
    document = json.loads(found.to_json())
    replayed = document["offset"] + sum(
        term["amplitude"]
        * SHAPES[term["basis"]]((document["times"] - np.float64(term["shift"])) / term["scale"])
        for term in document["terms"]
    )
    assert rmse(replayed, clean + noise()) == pytest.approx(found.error, rel=1e-6)


def test_without_noise_the_terms_are_exact_and_no_others_follow():
    found = fit(3 * sine(77.7) + sine(13, 1) + 0.01 * T)
    assert periods(found) == pytest.approx([77.7, 13], rel=1e-5) and len(found) == 3
    assert found.error < 1e-4
    before = np.array([-300.0])
    assert found.evaluate(before) == pytest.approx(
        3 * sine(77.7, 0, before) + sine(13, 1, before) - 3, abs=0.001
    )


@pytest.mark.parametrize("memory", [0, 0.8])
def test_noise_gets_no_terms(memory):
    signals = lfilter([1], [1, -memory], noise(size=(60, 600)))
    assert sum(map(len, ENGINE.fit_functions(signals, np.arange(600)))) <= 4


def test_only_true_harmonics_share_a_period():
    cycle, second, fourth = periods(
        fit(sine(100) + 0.5 * sine(50, 1) + 0.05 * sine(25, 2) + noise())
    )
    assert (second, fourth) == (cycle / 2, cycle / 4)
    apart = periods(fit(sine(100) + 0.5 * sine(50.5, 1) + noise()))
    assert apart == pytest.approx([100, 50.5], rel=0.003)


def test_a_peak_each_december_is_one_yearly_cycle():
    months, k = np.arange("2010-01", "2022-01", dtype="datetime64[M]"), np.arange(144)
    values = 100 + k + 30 * (k % 12 == 11) + noise(1, 144)
    found = fit(values[:120], months[:120])
    assert max(periods(found)) == pytest.approx(365.25, rel=0.002)
    assert rmse(found.evaluate(months[120:]), values[120:]) < 2


def test_a_trend_or_a_new_level_goes_on_beyond_the_data():
    assert fit(2 * (T > 600) + sine(50) + noise()).evaluate([5000]) == pytest.approx(2, abs=0.3)
    growth = fit(np.exp(T / 400) + noise())
    assert not periods(growth) and (np.diff(growth.evaluate([1000, 1100, 1500])) > 2).all()


def test_growth_that_levels_off_is_followed_and_stays_level():
    found = fit(10 / (1 + np.exp((500 - T) / 100)) + noise())
    assert found.error < 0.12 and found.evaluate([1200]) == pytest.approx(10, abs=0.7)


def test_eighteen_months_show_their_year():
    t = np.arange(548)
    signals = 0.1 * t + 30 * sine(365.25, np.arange(8)[:, None], t) + noise(5, (8, 548))
    for found in ENGINE.fit_functions(signals, t):
        assert periods(found) == [pytest.approx(365.25, rel=0.03)]


@pytest.mark.parametrize(
    ("pattern", "repeats"),
    [([0] * 11 + [60], 7), ([0] * 11 + [60], 3), ([30] * 6 + [0], 6), ([-10, 0, -5, 25], 5)],
)
def test_a_sharp_season_is_found_in_few_samples(pattern, repeats):
    t = np.arange(len(pattern) * (repeats + 1))
    values, known = 100 + 2 * t + np.tile(pattern, repeats + 1), len(pattern) * repeats
    found = fit(values[:known] + noise(1, known), t[:known])
    assert rmse(found.evaluate(t[known:]), values[known:]) < 3


def test_a_stray_time_is_pointed_out(caplog):
    fit(sine(60), np.append(-1e7, T[1:]))
    assert "one lies far from the rest" in caplog.text


def test_count_bases_and_sparsity_hold():
    values = sine(77) + 0.3 * sine(13) + 0.05 * sine(29) + 0.001 * T + noise()
    assert len(fit(values)) == 4 and len(fit(values, sparsity=2)) == 3
    assert periods(fit(values, count=1)) == [pytest.approx(77, rel=0.01)]
    assert {term.basis for term in fit(values, bases=["sine", "bump"])} <= {"sine", "bump"}
    assert periods(fit(sine(1500), bases="sine")) == [pytest.approx(1500, rel=0.001)]


def test_a_users_wave_works_at_uneven_times():
    decay = strokewise.Wave(lambda _, n: np.exp(-5 * np.arange(n) / n), name="decay")
    found = fit(np.exp(-5 * (T / 130 % 1)) + 0.001 * T + noise(0.02), bases=["ramp", decay])
    assert [term.basis for term in found][:2] == ["ramp", "decay"] and found.error < 0.06
    assert strokewise.load_function(found.to_json().encode()) == found


def test_the_controller_proposes_bends_better_than_its_anchors_do():
    bends = np.linspace(100, 900, 40)[:, None]
    t = np.arange(1000.0)
    signals = np.maximum(t - bends, 0)
    signals -= np.polynomial.polynomial.polyval(
        t, np.polynomial.polynomial.polyfit(t, signals.T, 1)
    )

    anchors = find_anchors(kernels.SignalBatch(signals, 0), 1000)
    proposed = choices.Choices(["ramp"], 1).propose(anchors, None)[1][..., 1]
    ours, plain = (abs(each - bends).min(1).mean() for each in (proposed, anchors[:, 4:, 1]))
    assert ours < 0.5 * plain


def test_plain_arrays_take_a_ramp_only_when_it_is_named():
    signal = np.maximum(np.arange(500) - 310, 0) * 0.5
    assert "ramp" not in ENGINE.fit_functions(signal)[0].to_json()
    (found,) = ENGINE.fit_functions(signal, count=1, bases=["ramp", "sine"], effort="best")
    assert found[0].shift == pytest.approx(310, abs=1) and '"version": 2' in found.to_json()


def test_times_of_every_kind_give_the_same_terms(sales):
    wanted = fit(sales, DAYS)
    zone = datetime.timezone(datetime.timedelta(hours=2))
    local = [datetime.datetime.combine(day, datetime.time(2), zone) for day in DAYS.tolist()]
    for times in (DAYS.astype("datetime64[ns]"), DAYS.tolist(), local, DAYS.astype(str)):
        assert fit(sales, times) == wanted
    for numbers in (range(len(DAYS)), np.array(list(np.arange(len(DAYS))), object)):
        assert list(fit(sales, numbers)) == list(wanted)
    assert wanted.evaluate("2021-02") == wanted.evaluate(31)
    assert (
        wanted.evaluate(np.datetime64("2021-01-03")) == wanted.evaluate(2) == wanted.evaluate()[2]
    )
    both = strokewise.Engine(threads=2).fit_functions([sales, sales[::-1]], [DAYS, DAYS[::-1]])
    assert both[0] == wanted and list(both[1]) == list(wanted)


def test_it_saves_loads_and_refits(sales):
    for kept in (np.s_[:], np.r_[5:300, 0, 400:900]):
        found = fit(sales[kept], DAYS[kept])
        loaded = strokewise.load_function(found.to_json().encode())
        assert loaded == found and np.array_equal(loaded.evaluate(), found.evaluate())
        (doubled,) = ENGINE.refit([loaded], [2 * sales[kept]])
        assert doubled.evaluate() == pytest.approx(2 * found.evaluate(), rel=1e-4)


def test_a_version_2_function_opens():
    found = strokewise.load_function(ROOT / "tests/stored/function-2.json")
    assert found.evaluate() == pytest.approx([10, 12, 8, 19])
    assert found.evaluate(["2024-01-13"]) == pytest.approx([15.5])
    assert found.describe() == [
        "ramp from 2024-01-02, slope changes by +0.5 a day",
        "sine, period 4 days, amplitude 2",
        "pulse from 2024-01-04 until 2024-01-06, amplitude -1",
        "bump at 2024-01-10, width 4.8 hours, amplitude 3",
    ]


def test_a_stored_wave_called_ramp_is_still_that_wave():
    own = {"ramp": {"periodic": True, "label": None, "samples": [1, -1]}}
    term = {"basis": "ramp", "scale": 2, "shift": 0, "amplitude": 1}
    document = {"format": "strokewise.function", "version": 1, "length": 4, "offset": 0}
    found = strokewise.load_function(
        json.dumps(document | {"bases": own, "terms": [term]}).encode()
    )
    assert found.evaluate().tolist() == [1, -1, 1, -1] and '"version": 1' in found.to_json()


@pytest.mark.parametrize(
    "values", [[7], [7, 7], [7, np.nan, 7, 7], [1, 5], [0, 2, 4], [3, 1, 4, 1]]
)
def test_very_few_samples(values):
    found = fit(values, np.arange(len(values)) ** 1.1)
    assert found.error == pytest.approx(np.sqrt(np.nanmean((found.evaluate() - values) ** 2)))


@pytest.mark.parametrize(
    ("values", "times", "options", "message"),
    [
        ([1, 2, 3], [0, 1, 1], {}, "the time 1 is repeated"),
        ([1, 2], DAYS[[3, 3]], {}, "the time 2021-01-04 is repeated"),
        ([1, 2, 3], [0, 1], {}, "shape"),
        ([1, 2], [0, np.nan], {}, "the one at 1 is nan"),
        ([1, 2], np.array(["2024", "NaT"], "datetime64[D]"), {}, "NaT"),
        ([1, 2], ["soon", "later"], {}, "numbers or dates"),
        ([1, np.inf], [0, 1], {}, "inf"),
        ([np.nan] * 2, [0, 1], {}, "all gaps"),
        ([1, 2], [0, 1], {"effort": "raw"}, "no raw"),
        ([1, 2], [0, 1], {"count": 101}, "at most 100"),
    ],
)
def test_bad_input_names_the_cause(values, times, options, message):
    with pytest.raises(strokewise.StrokewiseError, match=message):
        fit(values, times, **options)
