import json

import numpy as np
import pytest

import strokewise
from benchmarks import omp
from helpers import ROOT, rmse
from strokewise_trainer.functions.signals import random_signals

ENGINE = strokewise.Engine()
EFFORTS = ["raw", "oneshot", "fast", "normal", "best"]
WAVES = {
    "sine": lambda u: np.sin(2 * np.pi * u),
    "square": lambda u: np.where(u % 1 < 0.5, 1.0, -1.0),
    "sawtooth": lambda u: 2 * (u % 1) - 1,
    "bump": lambda u: np.exp(-(u**2)),
    "pulse": lambda u: 1.0 * ((u >= 0) & (u < 1)),
}


def columns(document):
    t = np.arange(document["length"])
    return [WAVES[term["basis"]]((t - term["shift"]) / term["scale"]) for term in document["terms"]]


def replay(document):
    amplitudes = [term["amplitude"] for term in document["terms"]]
    return document["offset"] + np.dot(amplitudes, columns(document))


@pytest.fixture(scope="module")
def signals():
    return random_signals(60, np.random.default_rng(99))


def mean_error(fits):
    return np.mean([fit.error for fit in fits])


@pytest.mark.parametrize("effort", EFFORTS)
def test_the_json_replays_to_the_reported_error(effort, signals):
    for fit, signal in zip(ENGINE.fit_functions(signals, effort=effort), signals, strict=True):
        values = replay(json.loads(fit.to_json()))
        assert 15 <= len(fit) <= 20
        assert fit.evaluate() == pytest.approx(values, abs=1e-9)
        assert fit.error == pytest.approx(rmse(values, signal), rel=1e-3, abs=1e-5)


def test_more_effort_lowers_the_error_and_all_beat_omp(signals):
    errors = [mean_error(ENGINE.fit_functions(signals, count=10, effort=e)) for e in EFFORTS]
    assert errors == sorted(errors, reverse=True)
    baseline = omp.pursue(signals, omp.make_dictionary(500), 10).mean()
    assert errors[1] < 0.8 * baseline
    assert errors[3] < 0.5 * baseline


@pytest.mark.parametrize("length", [200, 500, 20_001])
@pytest.mark.parametrize("basis", WAVES)
def test_one_term_is_recovered(basis, length):
    signal = 3 - 2 * WAVES[basis]((np.arange(length) - 0.41 * length) / 23.37)
    (fit,) = ENGINE.fit_functions(signal, count=1, effort="best")
    assert fit[0].basis == basis
    assert fit[0].scale == pytest.approx(23.37, abs=1 if basis == "pulse" else 0.1)
    assert fit.error < 0.2 * signal.std()  # One sample on the wrong side of a jump costs 0.15.


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("length", [1, 2, 3, 7, 33, 4097])
def test_any_length(length, effort):
    signal = np.random.default_rng(length).normal(size=length).cumsum()
    (fit,) = ENGINE.fit_functions([signal], effort=effort)
    assert fit.error == pytest.approx(rmse(fit.evaluate(), signal), abs=1e-4 * (1 + signal.std()))
    assert effort == "raw" or fit.error <= 0.3 * signal.std()


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_any_scale(scale, offset, signals):
    fits = ENGINE.fit_functions(signals * scale + offset)
    errors = [rmse((f.evaluate() - offset) / scale, s) for f, s in zip(fits, signals, strict=True)]
    assert np.mean(errors) == pytest.approx(mean_error(ENGINE.fit_functions(signals)), rel=0.02)


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_constant_needs_no_terms(effort):
    (fit,) = ENGINE.fit_functions([[7] * 50], effort=effort)
    assert (len(fit), fit.offset, fit.error) == (0, 7, 0)


def test_few_passes_still_reach_a_large_count(signals):
    assert len(ENGINE.fit_functions(signals[0], count=90, passes=1, effort="oneshot")[0]) == 90


@pytest.mark.parametrize("effort", ["raw", "normal"])
def test_terms_do_not_depend_on_threads_or_batch(effort, signals):
    alone = [ENGINE.fit_functions(signal, effort=effort)[0] for signal in signals]
    for threads in (1, 3):
        assert strokewise.Engine(threads=threads).fit_functions(signals, effort=effort) == alone


def test_the_refit_is_the_least_squares_solution(signals):
    raw = ENGINE.fit_functions(signals, effort="raw")
    for fit, signal in zip(ENGINE.refit(raw, signals), signals, strict=True):
        matrix = np.transpose([np.ones(500), *columns(json.loads(fit.to_json()))])
        best = rmse(matrix @ np.linalg.lstsq(matrix, signal)[0], signal)
        assert fit.error == pytest.approx(best, rel=2e-3)


def test_sparsity_keeps_the_real_terms_and_drops_those_that_fit_noise():
    t = np.arange(500)
    signal = np.sin(t / 7) + 2 * WAVES["pulse"]((t - 100) / 90)
    signal += np.random.default_rng(0).normal(0, 0.1, 500)
    (fit,) = ENGINE.fit_functions(signal, sparsity=2)
    assert sorted(term.basis for term in fit) == ["pulse", "sine"]
    assert fit.error < 0.105


def test_saved_terms_load(signals, tmp_path):
    (fit,) = ENGINE.fit_functions(signals[0])
    fit.save(tmp_path / "terms.json")
    assert strokewise.load_function(tmp_path / "terms.json") == fit
    assert list(fit[:3]) == [fit[0], fit[1], fit[2]]
    with pytest.raises(strokewise.DrawingError, match=r"terms\[0\]: basis"):
        strokewise.load_function(fit.to_json().replace('"basis": "', '"basis": "x').encode())


def test_a_version_1_function_opens():
    path = ROOT / "tests" / "stored" / "function-1.json"
    assert strokewise.load_function(path).evaluate() == pytest.approx(
        replay(json.loads(path.read_text()))
    )


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ([[1, 2, 3], [1, np.nan, 3]], "signal 1 has nan at sample 1"),
        ([[1, np.inf]], "inf"),
        ([[1, 2], [1]], "one length"),
        ([["a"]], "real numbers"),
        (np.zeros((2, 2, 2)), "must be"),
        (np.zeros((50, 1)), "transpose"),
        ([], "samples"),
        (np.ma.masked_equal([1, 2], 2), "masked"),
    ],
)
def test_bad_signals_name_the_cause(signals, message):
    with pytest.raises(strokewise.SignalError, match=message):
        ENGINE.fit_functions(signals)
