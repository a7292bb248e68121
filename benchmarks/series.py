"""Time series: how well cycles and the future are found, and what uneven times cost."""

from functools import partial

import numpy as np

import strokewise
from benchmarks import measure
from strokewise.signals.tables.columns import Flags, read_signal
from strokewise_trainer.functions.signals import random_signals

ENGINE = strokewise.Engine(threads=1)
YEAR, SAMPLES = 365.25, 10_000


def judged(values, times, later_values, later_times):
    """How far off the year and the week are, and the RMSE on the data and after it."""
    (fit,) = ENGINE.fit_functions(values, times)
    periods = np.array([term.scale for term in fit if term.basis == "sine"])
    year, week = (periods[abs(periods - true).argmin()] / true - 1 for true in (YEAR, 7))
    return (
        year,
        week,
        fit.error,
        np.sqrt(np.nanmean((fit.evaluate(later_times) - later_values) ** 2)),
    )


def sales():
    def read(name):
        return read_signal((measure.DATA / "faults" / f"{name}.csv").read_bytes(), Flags())[:2]

    names = "sales", "sales_missing_month", "sales_newest_first"
    return {name: judged(*read(name), *read("sales_next_year")) for name in names}


def co2_parts(years_left_out=5):
    from statsmodels.datasets import co2

    series = co2.load_pandas().data.co2
    values, times = series.to_numpy(), series.index.to_numpy()
    years_to_end = (times[-1] - times) / np.timedelta64(1, "D") / YEAR
    known = years_to_end >= years_left_out
    later = ~known & (years_to_end >= years_left_out - 5)
    return values[known], times[known], values[later], times[later]


def co2():
    return judged(*co2_parts())


def regression():
    """On a parabola and two harmonics whose period is given."""
    values, times, later_values, later_times = co2_parts()

    def design(dates):
        years = (dates - times[0]) / np.timedelta64(1, "D") / YEAR
        waves = [f(2 * np.pi * n * years) for n in (1, 2) for f in (np.sin, np.cos)]
        return np.column_stack([years**0, years, years**2, *waves])

    present = ~np.isnan(values)
    weights = np.linalg.lstsq(design(times[present]), values[present])[0]
    parts = (values, times), (later_values, later_times)
    return [np.sqrt(np.nanmean((design(t) @ weights - v) ** 2)) for v, t in parts]


def accuracy():
    rows = [
        [name, f"{year:+.3%}", f"{week:+.4%}" * (name != "co2"), f"{error:.2f}", f"{ahead:.2f}"]
        for name, (year, week, error, ahead) in (sales() | {"co2": co2()}).items()
    ]
    rows.append(["co2, by regression", "", "", *(f"{each:.2f}" for each in regression())])
    measure.print_table(
        "Default options", ["Series", "The year", "The week", "RMSE", "RMSE after the data"], rows
    )
    ahead = [judged(*co2_parts(years))[-1] for years in range(6, 25)]
    print(f"co2 less 6 to 24 years: median {np.median(ahead):.2f}, worst {max(ahead):.2f} after it")


def speed_rows():
    rng = np.random.default_rng(20270102)
    even, uneven = np.arange(float(SAMPLES)), np.sort(rng.uniform(0, SAMPLES, SAMPLES))
    busy = random_signals(10, rng, SAMPLES)

    def seasonal(t):
        cycles = 30 * np.sin(2 * np.pi * t / YEAR) + 10 * np.sin(2 * np.pi * t / 7)
        return 0.15 * t + cycles + rng.normal(0, 5, (10, SAMPLES))

    def mixed(t):
        return [np.interp(t, even, row) + rng.normal(0, 0.1, SAMPLES) for row in busy]

    for name, make in (("A trend, two cycles and noise", seasonal), ("The paper's signals", mixed)):
        row = [name]
        for times, given in ((even, None), (even, even), (uneven, uneven)):
            fits, seconds = measure.timed(partial(ENGINE.fit_functions, make(times), given), 5)
            row.append(f"{100 * seconds:.1f} ({np.mean(list(map(len, fits))):.0f} terms)")
        yield row


def speed():
    measure.print_table(
        f"CPU ms for {SAMPLES:,} samples",
        ["Signal", "No times", "Even times", "Uneven times"],
        speed_rows(),
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"accuracy": accuracy, "speed": speed})
