import io
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

import strokewise
from strokewise.functions.columns import read_column
from support import run_command

VALUES = [1.5, -2.25, 3, 1200.5]


def read(text, column=None, decimal=None):
    return read_column(text.encode(), column, decimal).tolist()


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
        ("Rate,100\nt,v\n0,1.5\n1,-2.25\n2,3\n3,1200.5\n", "v"),
        (",0\n0,1.5\n1,-2.25\n2,3\n3,1200.5\n", "2"),
        ("# t v\n0   1.5\n1  -2.25\n2   3\n3 1200.5\n", "2"),
        ("day,2024\nMon,1.5\nTue,-2.25\nWed,3\nThu,1200.5\n", "2024"),
    ],
)
def test_files_as_people_save_them(text, column):
    assert read(text, column) == VALUES


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("v\n1\n2\nNaN\n4\n", None, "row 4: 'NaN' is not a number"),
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
        ("v\n1\n1e999\n", None, "row 3"),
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
    ],
)
def test_what_is_ambiguous_is_asked(text, column, message):
    with pytest.raises(strokewise.OptionError, match=message):
        read(text, column)


def test_options_settle_what_is_ambiguous():
    assert read("1,5\n2,25\n", decimal=",") == [1.5, 2.25]
    assert read("1,5\n2,25\n", column="2") == [5, 25]
    assert read('v\n"1,234"\n', decimal=".") == [1234]


def test_npy():
    for array in (VALUES, [VALUES], np.transpose([VALUES])):
        assert read_column(npy(array), None, None).tolist() == VALUES
    assert read_column(npy(np.transpose([range(4), VALUES])), "2", None).tolist() == VALUES
    for data, message in [
        (npy([1, np.nan]), "row 2"),
        (npy(np.array([{}])), "pickle"),
        (npy(VALUES)[:-3], "EOF|read"),
    ]:
        with pytest.raises(strokewise.SignalError, match=message):
            read_column(data, None, None)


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
