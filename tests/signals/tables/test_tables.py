import io
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

import strokewise
from helpers import run_command
from strokewise.signals.tables.columns import Flags, read_signal

VALUES = [1.5, -2.25, 3, 1200.5]


def reading(data, column=None, **flags):
    return read_signal(data.encode() if isinstance(data, str) else data, Flags(column, **flags))


def read(data, column=None, **flags):
    return reading(data, column, **flags).values.tolist()


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("1.5\n-2.25\n3\n1200.5", None),
        ("t,v\nabout 0,1.5\n1,-2.25\n2,3\n3,1200.5", "v"),
        ("\ufeffvalue\r\n1.5\r\n-2.25\r\n3\r\n1.2005e3\r\n", None),
        ("value\r1.5\r-2.25\r3\r1200.5\r", None),
        ("Run 7, March 2024\n\nvalue\n1.5\n\n-2.25\n 3 \n1200.5\n\n\n", None),
        ("Wert\n1,5\n-2,25\n3\n1200,5\n", None),
        ("1,5\n-2,25\n3\n1200,5\n", None),
        ("Messung;\n;\nZeit;Wert\n0;1,5\n1;-2,25\n;\n2;3\n3;1.200,5\n", "wert"),
        ("sep=;\nt;v\n0,1;1,5\n0,2;\u22122,25\n0,3;3\n0,4;1\u00a0200,5\n", "2"),
        ('day,level\n2024-01-01,1.5\n2024-01-02,-2.25\n2024-01-03,3\n2024-01-04,"1,200.5"\n', None),
        ("t\tv\t\n0\t1.5\t\n1\t-2.25\t\n2\t3\t\n3\t1200.5\t\n", "v"),
        ("t,v\ns,mV\n0,1.5\n1,-2.25\n2,3\n3,1200.5\n", "v"),
        ("day,v\n,-\nMon,1.5\nTue,-2.25\nWed,3\nThu,1200.5\n", None),
        (
            "d,payee,v\n2024-01-01,TOTAL FUEL,1.5\n2024-01-02,a,-2.25\n"
            "2024-01-03,b,3\n2024-01-04,c,1200.5",
            None,
        ),
        (
            "d,t,v\n2024-01-01,45:10,1.5\n2024-01-02,,-2.25\n"
            "2024-01-03,9:00,3\n2024-01-04,9:00,1200.5",
            None,
        ),
        ("Rate,100\nt,v\n0,1.5\n1,-2.25\n2,3\n3,1200.5\n", "v"),
        (",0\n0,1.5\n1,-2.25\n2,3\n3,1200.5\n", "2"),
        ("# t v\n0   1.5\n1  -2.25\n2   3\n3 1200.5\n", "2"),
        ("day,2024\nMon,1.5\nTue,-2.25\nWed,3\nThu,1200.5\n", "2024"),
        ("day,2024\n2024-01-01,1.5\n2024-01-02,-2.25\n2024-01-03,3\n2024-01-04,1200.5\n", None),
        ("day,share\n1,1.5%\n2,-2.25%\n3,3 %\n4,1200.5%\n", "share"),
        ('cost\n$1.50\n-$2.25\n$3\n"$1,200.50"\n', None),
        ('cost\n$ 1.50\n(2.25)\n3\n"1,200.50"\n', None),
        ("Tag;Preis\nMo;1,50 \u20ac\nDi;-2,25 \u20ac\nMi;3 \u20ac\nDo;1.200,50 \u20ac\n", None),
        ("day,v\nMon,1.5\nTue,-2.25\nWed,3\nThu,1200.5\n\nSource: us\n", None),
        ("kind,v\nTotal,1.5\nTotal,-2.25\nTotal,3\nTotal,1200.5\n", None),
        ('note,v\n"two\nlines",1.5\n,-2.25\n,3\n,1200.5\n', None),
    ],
)
def test_files_as_people_save_them(text, column):
    assert read(text, column) == VALUES


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("v\n1\n2\nNaN\n4\n", None, "row 4 has no value"),
        ("v\nNaN\n2\n3\n", None, "row 2"),
        ("v\n1\n\noops\n4\n", None, "row 4: 'oops'"),
        ('v\n1\n""\n4\n', None, "row 3 has no value"),
        ("t,v\n0,1.5\n1,\n2,3\n", "v", "row 3 has no value"),
        ("t,v\n0,\n1,1.5\n2,3\n", "v", "row 2 has no value"),
        ("t,v\n0,oops\n1,1.5\n2,3\n", "v", "row 2: 'oops'"),
        ("day,v\nMon,\nTue,1.5\nWed,3\n", None, "row 2 has no value"),
        ("day,v\nMon,oops\nTue,1.5\nWed,3\n", None, "row 2: 'oops'"),
        ("v\noops\n1.5\n3\n", "v", "row 2: 'oops'"),
        ("day,v\nMon,1\nTue,2\nTotal,3\n", None, "row 4: 'Total' is a summary"),
        ("t,v\n0,1.5\n1,2,5\n2,3\n3,4\n", "v", "row 3 has 3 cells"),
        ("t;v\n0;1,5\n1;2.5\n", "v", "row 3: '2.5' does not have the decimal mark"),
        ("v\nabout 3.5\n1\n", None, "row 2"),
        ("v\ninf\n1\n2\n", None, "row 2"),
        ('"a" "b"\n"1" 12.5 100\n"2" 13.5 90\n', "b", "row 2 has 3 cells, and the header 2"),
        ("d,v\n2024-01-13,1,200\n2024-01-14,1,350\n2024-01-15,950\n", "v", "the header 2"),
        ("t a b\n0.5 1.5 2\n1.5   3\n2.5 1.5 2\n", "a", "row 3 has 2 cells"),
        ("x,y\n1,5\n2,7\n3\n4,6\n", "y", "row 4 has no value"),
        ('d,n,v\n2024-01-13,",1\n2024-01-14,",2\n2024-01-15,a,3\n', None, "quote"),
        ("m,v\nJan,5\nFeb,7\nMar,6\n\nMax,7\n", None, "'Max' is a summary"),
        ("d,v\n12/31/68,1\n12/31/69,2\n", None, "write them in full"),
        ("v\n1\n1e999\n", None, "row 3"),
        ("m,v\nJan,5\nFeb,7\nMar,6\nTotal sales,18\n", None, "row 5: 'Total sales' is a summary"),
        ("d,v\n2024-01-01,5\n2024-01-02,7\nAll,12\n", None, "row 4: 'All' is not a date"),
        ("d,v\n2024-01-01,5\n2024-01-02,7\n,12\n", None, "row 4: it has no date"),
        ("d,v\n2024-01-01,5\n2024-02-30,7\n", None, "row 3: '2024-02-30' is not a date"),
        ("d,v\n2024-01-01,5\n2024-01-02T00:00Z,7\n", None, "row 3: only one of"),
        ("d,v\n2024-01-01,5\n2024-01-02,#DIV/0!\n2024-01-03,5\n", None, "row 3: '#DIV/0!'"),
        ("v\n50%\n0.5\n", None, "row 3: '0.5' is not in the same unit"),
        ("v\n$5\n\u20ac5\n", None, "same unit"),
        ("name\nAda\n", None, "no column of numbers"),
    ],
)
def test_a_fault_names_its_row(text, column, message):
    with pytest.raises(strokewise.SignalError, match=message):
        read(text, column)


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("t,v\n0,1.5\n1,2\n", None, r"1 \('t'\), 2 \('v'\); choose one with --column"),
        ("1,5\n2,25\n", None, "one number or two"),
        ('v\n"1,234"\n"2,345"\n', None, "--decimal"),
        ("t;v\n0;1.234\n1;2.345\n", "v", "--decimal"),
        ("t,v\n0,1.5\n", "w", "no columns are called 'w'"),
        ("Day,Humidity\n1,50%\n2,63%\n", None, "choose one with --column"),
        ("Day,Mass\n1,50 kg\n2,63 kg\n", None, "choose one with --column"),
        ("Sales\n950\n1,200\n870\n1,050\n", None, "row 3: '1,200' could be"),
        ("Sales\n950\n1.200\n870\n1.050\n", None, "row 3: '1.200' could be"),
        ("1 950\n2 870\n", None, "one number or two"),
        ("Month,2024\nJan,5\nFeb,7\nMar,6\n", None, "could be a header; give --rows 2-4"),
        ("m,v\nJan,5\nFeb,7\nMar,6\n\nSource: us, 2024\n", None, "could be a note"),
        ("v\n10\n0\n-2\n25\n12\n45\n", None, "others' total"),
        ("0\n12.5\n18.1\n11.8\n", None, "could be a header"),
        ("Month,2024\nJan,2118\nFeb,2164\nMar,2130\n", None, "could be a header"),
        ("id,price\n1,R 12.50\n2,R 13.10\n", None, "choose one with --column"),
        ("year,v\n2005-06,1\n2006-07,2\n", None, "could be two years"),
        ("2024\n5\n7\n6\n", None, "could be a header"),
        ("m,v\nJan,5\nFeb,7\nMar,6\nYear,18\n", None, "others' total; give --rows 2-4"),
        ("d,v\n01/02/2024,1\n01/03/2024,2\n", None, "--dates dmy or --dates mdy"),
        ("d,v\n13/01/24,1\n14/01/24,2\n", None, "--dates dmy or --dates ymd"),
        ("d,v\nJan-24,1\nFeb-24,2\n", None, "--dates my"),
        ("d,v\n2024-01-01,1\n2024-01-02,2\n2024-01-01,3\n", None, "rows 2 and 4 .* --repeats"),
        ("a,b,v\n2024-01-01,2024-01-05,1\n", None, "choose one with --time"),
    ],
)
def test_what_is_ambiguous_is_asked(text, column, message):
    with pytest.raises(strokewise.OptionError, match=message):
        read(text, column)


def test_options_settle_what_is_ambiguous():
    assert read("1,5\n2,25\n", decimal=",") == [1.5, 2.25]
    assert read("1,5\n2,25\n", column="2") == [5, 25]
    assert read("x,y\n1,5\n2,7\n", "y", decimal=".") == read("Data\n1,5\n2,7\n", "2") == [5, 7]
    assert read('"a" "b"\n"1" 12.5 100\n"2" 13.5 90\n', "3", rows=range(2, 9)) == [100, 90]
    assert read("Sales\n950\n1,200\n", decimal=".") == [950, 1200]
    assert read("Month,2024\nJan,5\nFeb,7\nMar,6\n", rows=range(2, 5)) == [5, 7, 6]
    assert read("Dec,2024\nJan,5\nFeb,7\nMar,6\n", rows=range(1, 5)) == [2024, 5, 7, 6]
    assert read("m,v\nJan,5\nFeb,7\nTotal,12\n", "v", rows=range(2, 4)) == [5, 7]
    repeated = "d,v\n2024-01-02,1\n2024-01-01,2\n2024-01-02,3\n2024-01-01,\n"
    assert (read(repeated, repeats="mean"), read(repeated, repeats="sum")) == ([2, 2], [2, 4])
    assert read("d,v\n2024-01-02,1\n2024-01-01,2\n", time="none") == [1, 2]
    for order, second in (("dmy", "2024-03-01"), ("mdy", "2024-01-03")):
        times = reading("d,v\n01/02/2024,1\n01/03/2024,2\n", dates=order).times
        assert times[1] == np.datetime64(second)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    data = "Humidit\u00e9;Temp\u00e9rature\r\n50;4,5\r\n61;6,25\r\n58;5\r\n".encode(encoding)
    assert read(data, "Temp\u00e9rature") == [4.5, 6.25, 5]


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ("2024-01-31", "2024-02-01", "2024-02-01"),
        ("2024/1/31", "2024/2/1", "2024-02-01"),
        ("31.01.2024", "01.02.2024", "2024-02-01"),
        ("1/31/24", "2/1/24", "2024-02-01"),
        ("31-Jan-24", "01-Feb-24", "2024-02-01"),
        ('"January 31st, 2024"', '"Thu, Feb 1, 2024"', "2024-02-01"),
        ("20240131", "20240201", "2024-02-01"),
        ("2024-01", "2024-02", "2024-02-01"),
        ("Jan 2024", "Feb 2024", "2024-02-01"),
        ("2024Q1", "2024 Q2", "2024-04-01"),
        ("1/31/2024 12:05 AM", "1/31/2024 1:30:15 PM", "2024-01-31T13:30:15"),
        ("2024-01-31T00:00Z", "2024-01-31 10:00:00.25+02:00", "2024-01-31T08:00:00.25"),
        ("31/01/2024 00:00 UTC", "31/01/2024 10:00 -0500", "2024-01-31T15:00"),
    ],
)
def test_dates_as_people_write_them(first, second, wanted):
    found = reading(f"when,v\n{second},7\n{first},5\n")
    assert found.values.tolist() == [5, 7] and found.times[1] == np.datetime64(wanted)


def test_a_time_of_day_may_have_its_own_column():
    found = reading("date,time,v\n2024-01-31,09:00,5\n2024-01-31,10:30,7\n")
    assert found.times[1] == np.datetime64("2024-01-31T10:30")
    found = reading("time,date,v\n23:00,2024-01-31,5\n24:00,2024-01-31,7\n")
    assert found.times[1] == np.datetime64("2024-02-01T00:00")


def test_with_times_an_empty_cell_is_a_gap():
    found = reading("t,v\n0.5,\n3,NaN\n1,4\n2,#N/A\n7,5\n", time="t")
    assert found.times.tolist() == [0.5, 1, 2, 3, 7]
    assert np.array_equal(found.values, [np.nan, 4, np.nan, np.nan, 5], equal_nan=True)
    assert found.account.endswith("column 1 ('t'), rows 2-6: 2 samples and 3 gaps")


def test_npy():
    for array in (VALUES, [VALUES], np.transpose([VALUES])):
        assert read(npy(array)) == VALUES
    assert read(npy(np.transpose([range(4), VALUES])), "2") == VALUES
    assert read(npy(np.transpose([[4, 3, 2, 1], VALUES])), time="1") == VALUES[::-1]
    for data, message in [
        (npy([1, np.nan]), "row 2"),
        (npy(np.array([{}])), "pickle"),
        (npy(VALUES)[:-3], "EOF|read"),
    ]:
        with pytest.raises(strokewise.SignalError, match=message):
            read(data)


def test_the_command_gives_values_at_other_dates(tmp_path):
    days = np.arange("2023-01-01", "2024-01-01", dtype="datetime64[D]")
    rows = [f"{day.item():%d/%m/%Y},{2 * n + 5}" for n, day in enumerate(days)]
    (tmp_path / "s.csv").write_text("\n".join(["day,=level", *rows]))
    (tmp_path / "at.csv").write_text("day\n01/02/2024\n01/01/2024\n")
    flags = "function", "s.csv", "--at", "at.csv", "--plot", "p.svg", "-o", "t.json"
    result = run_command(*flags, cwd=tmp_path, text=True)
    header, *lines = (line.split(",") for line in result.stdout.splitlines())
    assert header == ["time", "value"] and [day for day, _ in lines] == ["2024-02-01", "2024-01-01"]
    assert [float(value) for _, value in lines] == pytest.approx([797, 735])
    assert "column 2 ('=level') at the times in column 1 ('day'), rows 2-366" in result.stderr
    labels = list(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())
    assert "1. ramp, slope +2 a day" in labels and "2023-07" in labels
    assert strokewise.load_function(tmp_path / "t.json").origin == days[0]


def test_the_command_writes_terms_and_a_plot(tmp_path):
    signal = np.sin(np.arange(3000) / 40).round(4) + (np.arange(3000) > 900)
    (tmp_path / "s.csv").write_text("\n".join(["<level>", *map(str, signal)]))
    arguments = ["function", "s.csv", "-n", 4, "-o", "t.json", "--plot", "p.svg"]
    assert run_command(*arguments, cwd=tmp_path).returncode == 0
    expected = strokewise.Engine().fit_functions(signal, count=4)
    assert [strokewise.load_function(tmp_path / "t.json")] == expected
    assert len(ElementTree.parse(tmp_path / "p.svg").findall("{*}polyline")) == 2 + 4


@pytest.mark.parametrize(("text", "status"), [("1\nx\n3\n", 1), ("", 1), ("a,b\n1.5,2\n", 2)])
def test_the_command_refuses_in_one_line(text, status):
    result = run_command("function", "-", input=text, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
