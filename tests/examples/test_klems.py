import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from examples import klems


@pytest.fixture
def table():
    """Two made-up industries: one is exactly linear, the other exactly Cobb-Douglas but for a little noise."""
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(1947, 2015), ["Mills", "Mines"]], names=["year", "industry"])
    frame = pd.DataFrame(rng.uniform(10, 50, (len(rows), 3)), rows, klems.INPUTS).reset_index()
    inputs = frame[klems.INPUTS]
    power = (inputs ** [0.3, 0.3, 0.3]).prod(axis=1) * np.exp(1e-4 * rng.standard_normal(len(rows)))
    frame["output"] = np.where(frame["industry"] == "Mills", inputs @ [1, 2, 3], power)
    return frame[["industry", *klems.NUMBERS]]


def write_workbook(path, table, top="Constant"):
    book = pytest.importorskip("openpyxl").Workbook()
    numbers = table.assign(industry=table["industry"].map({"Mills": 1, "Mines": 2}))
    values = numbers[["output", *klems.INPUTS]].to_numpy()
    body = np.column_stack([numbers[["year", "industry"]], 7 * values, values]).tolist()
    sheets = {
        "notes": [["File date: 1/1/2000"], [None], ["The industry classification is:"], ["Mills", 1], ["Mines", 2]],
        "KLEMdata": [[None, None, "Nominal", None, None, None, top], klems.WORKBOOK_HEADER, *body],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_both_kinds_of_file_give_the_table_at_constant_prices(table, tmp_path):
    table.iloc[:, ::-1].rename(columns=str.title).to_csv(tmp_path / "a.csv", index=False, encoding="utf-8-sig")
    write_workbook(tmp_path / "a.xlsx", table)
    for name in "a.csv", "a.xlsx":
        pd.testing.assert_frame_equal(klems.read_klems(tmp_path / name), table, check_dtype=False)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")])
def test_commas_semicolons_and_tabs_give_the_same_table(table, tmp_path, separator, decimal):
    table = table.replace({"Mills": "Mills, saws; and lathes"})
    (tmp_path / "a.csv").write_text(table.to_csv(index=False, sep=separator, decimal=decimal) + "  \n")
    pd.testing.assert_frame_equal(klems.read_klems(tmp_path / "a.csv", decimal), table, check_dtype=False)


def test_a_point_is_not_taken_for_a_decimal_comma(table, tmp_path):
    table.assign(output="1.234").to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    with pytest.raises(ValueError, match=r"output is '1\.234'"):
        klems.read_klems(tmp_path / "a.csv", decimal=",")


def test_the_command_prints_under_an_ascii_locale(table, tmp_path):
    table.query("industry == 'Mines'").assign(industry="Caf\xe9s").to_csv(tmp_path / "a.csv", index=False)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = subprocess.run([sys.executable, klems.__file__, tmp_path / "a.csv"], env=ascii_only, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert rb"Caf\xe9s" in done.stdout


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: t.drop(columns="labor").to_csv(index=False), r"name each of \['labor'\]"),
        (lambda t: "", "must be the header"),
        (lambda t: "KLEMS\n" + t.to_csv(index=False), "first line must"),
        (lambda t: t.to_csv(index=False, sep=";", decimal=","), "row 2, output is '.*,.*--decimal"),
        (lambda t: t.assign(capital="12,5").to_csv(index=False), "row 2, capital is '12,5'"),
        (lambda t: t.assign(output=t["output"].mask(t.index == 3)).to_csv(index=False), "row 5, output is missing"),
        (lambda t: t.assign(labor=0).to_csv(index=False), "positive number"),
        (lambda t: t.drop(index=2).to_csv(index=False), "'Mills' needs one row a year.*1948"),
        (lambda t: pd.concat([t, t.tail(1)]).to_csv(index=False), "'Mines' needs one row a year.*2014"),
        (lambda t: t.head(0).to_csv(index=False), "no rows"),
    ],
)
def test_a_damaged_file_gets_a_message_that_names_the_cause(table, tmp_path, damage, message):
    (tmp_path / "a.csv").write_text(damage(table))
    with pytest.raises(SystemExit, match=message):
        klems.main([str(tmp_path / "a.csv")])


def test_a_workbook_with_another_layout_is_refused(table, tmp_path):
    write_workbook(tmp_path / "a.xlsx", table, top="Nominal")
    with pytest.raises(ValueError, match="'Constant' in G1"):
        klems.read_klems(tmp_path / "a.xlsx")


@pytest.mark.parametrize(("protocol", "extra", "last"), [("published", {2014}, 2013), ("forward", set(), 2014)])
def test_each_protocol_has_its_years(table, protocol, extra, last):
    train, test = klems.split(table, protocol)
    assert set(train["year"]) == set(range(1947, 2001)) | extra
    assert set(test["year"]) == set(range(2001, last + 1))


def test_the_polynomial_wins_on_linear_data_and_loses_on_cobb_douglas_data(table):
    results = klems.compare(table, "forward", {"polynomial": klems.polynomial()})
    assert results.at["Mills", "polynomial"] < 1 < results.at["Mines", "polynomial"]
    summary = klems.summarize(results).loc["polynomial"]
    assert list(summary) == pytest.approx([1, np.sqrt(results["polynomial"].prod()), results["polynomial"].max()])


def test_a_tie_is_no_win():
    results = pd.DataFrame({"Cobb-Douglas RMSE": 1.0, "same": [1 - 1e-14, 1.0, 0.99], "certified": True})
    assert klems.summarize(results).at["same", "wins"] == 1


@pytest.mark.parametrize("options", [[], ["--select"]])
def test_the_command_reports_both_protocols(table, tmp_path, capsys, options):
    table.query("industry == 'Mines'").to_csv(tmp_path / "a.csv", index=False)
    klems.main([str(tmp_path / "a.csv"), *options])
    printed = capsys.readouterr().out
    assert "Published split" in printed and "Forward split" in printed
    assert printed.count("1 of 1 polynomials are certified") == printed.count("Mines") == 2


def test_the_released_workbook_and_the_tidy_file_agree(data_folder):
    workbook, tidy = (klems.read_klems(data_folder / name) for name in ("usa_wk_mar_2017.xlsx", "us_klems.csv"))
    assert len(tidy) == 65 * 68
    pd.testing.assert_frame_equal(workbook, tidy, check_dtype=False)


def test_the_published_experiment_is_certified_and_beats_cobb_douglas(data_folder):
    table = klems.read_klems(data_folder / "us_klems.csv")
    results = klems.compare(table, "published", {"polynomial": klems.polynomial()})
    assert results["certified"].sum() == 65
    assert klems.summarize(results).at["polynomial", "wins"] >= 47


@pytest.mark.filterwarnings("ignore:The rows do not determine")
def test_no_fit_of_the_published_experiment_breaks_its_shape_on_random_chords(data_folder):
    rng = np.random.default_rng(0)
    for industry, rows in klems.read_klems(data_folder / "us_klems.csv").groupby("industry"):
        train, _ = klems.split(rows, "published")
        model = klems.polynomial().fit(train[klems.INPUTS].to_numpy(), train["output"])
        f, box, rounding = model.predict, model.box_, 1e-12 * train["output"].max()
        for reach in 1, 2:  # in the box, then around it too
            a, b = box.from_unit(rng.uniform(-reach, reach, (2, 1000, 3)))
            at_a, at_b, between, beyond = np.split(f(np.vstack([a, b, (a + b) / 2, np.maximum(a, b)])), 4)
            assert (between >= (at_a + at_b) / 2 - rounding).all(), industry
            assert (beyond >= at_a - rounding).all(), industry
