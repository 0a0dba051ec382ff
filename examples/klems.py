"""Compare a concave, increasing polynomial with Cobb-Douglas on each industry of the US KLEMS data.

PATH is the workbook usa_wk_mar_2017.xlsx (Jorgenson, Ho and Samuels; World KLEMS, March 2017 release), or a UTF-8
file with the columns industry, year, output, capital, labor and intermediate, at constant prices, and with commas,
semicolons or tabs between them.

A ratio is a model's RMSE on the test years over that of unconstrained Cobb-Douglas; a win is a ratio under 1.
"""

import argparse
import csv
import sys
import warnings
from collections import Counter
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from tqdm import tqdm

from sosreg import SOSRegressor, SOSRegressorCV
from sosreg.baselines import CobbDouglas

INPUTS = ["capital", "labor", "intermediate"]
NUMBERS = ["year", "output", *INPUTS]
SHAPE = ["concave", "increasing"]
YEARS = range(1947, 2015)
# Each protocol trains on all other years. The published one keeps 2014, and so mostly interpolates.
TEST_YEARS = {"published": range(2001, 2014), "forward": range(2001, 2015)}
TIE = 1e-9  # a ratio this near 1 is the same fit but for rounding, and no win
WORKBOOK_HEADER = ["year", "industry", *2 * ["gross output", *INPUTS]]  # nominal, then at constant prices


def read_klems(path, decimal="."):
    """The checked table: one row an industry and year, with output and inputs at constant prices."""
    cells = _read_workbook(path) if Path(path).suffix.lower() == ".xlsx" else _read_csv(path)
    cells = cells.dropna(how="all")
    table = cells[NUMBERS].map(_with_decimal_point, decimal=decimal).apply(pd.to_numeric, errors="coerce").astype(float)
    table.insert(0, "industry", cells["industry"].str.strip())
    bad = pd.concat([table["industry"].fillna("") == "", ~(np.isfinite(table[NUMBERS]) & (table[NUMBERS] > 0))], axis=1)
    if bad.any(axis=None):
        row, name = bad.stack().idxmax()
        found = "is missing" if pd.isna(cells.at[row, name]) else f"is {cells.at[row, name]!r}"
        number = f"a positive number, written like 1234{decimal}5 (--decimal sets the mark)"
        wanted = "an industry" if name == "industry" else number
        raise ValueError(f"In row {row}, {name} {found}; it must be {wanted}.")
    if table.empty:
        raise ValueError("The table has no rows.")
    for industry, years in table.groupby("industry", sort=False)["year"]:
        if odd := sorted({*years}.symmetric_difference(YEARS) | {*years[years.duplicated()]}):
            raise ValueError(f"{industry!r} needs one row a year from {YEARS[0]} to {YEARS[-1]}; see year {odd[0]:g}.")
    return table.astype({"year": int}).sort_values("year", kind="stable").reset_index(drop=True)


def _with_decimal_point(cell, decimal):
    """Beside a decimal comma, a point would separate thousands. It becomes a comma, which is then refused."""
    return cell.translate(str.maketrans(decimal + ".", "." + decimal)) if isinstance(cell, str) else cell


def _read_csv(path):
    """The cells, indexed by their line in the file."""
    try:
        cells = pd.read_csv(
            path, sep=None, engine="python", encoding="utf-8-sig", dtype=str, header=None, skip_blank_lines=False
        )
    except UnicodeError as error:
        raise ValueError(f"It must be saved as UTF-8 ({error}).") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"The first line must be the header, and no line may have more fields. {error}") from None
    cells = cells.mask(cells.apply(lambda column: column.str.strip() == ""))
    header = cells.iloc[0].fillna("").str.strip().str.lower().tolist()
    wanted = ["industry", *NUMBERS]
    if missing := [name for name in wanted if header.count(name) != 1]:
        raise ValueError(f"The first line must name each of {missing} once; it has {header}.")
    return cells.set_axis(header, axis=1).set_axis(cells.index + 1)[wanted].iloc[1:]


def _read_workbook(path):
    """The cells, indexed by their row in the sheet, with the industries' names from the notes."""
    notes, sheet = pd.read_excel(path, ["notes", "KLEMdata"], header=None, dtype=object, engine="openpyxl").values()
    top = sheet.reindex(index=range(2), columns=range(len(WORKBOOK_HEADER)))
    if top.iloc[1].tolist() != WORKBOOK_HEADER or top.iat[0, 6] != "Constant":
        raise ValueError(f"The sheet KLEMdata must have 'Constant' in G1 and {WORKBOOK_HEADER} in row 2, as released.")
    cells = sheet.set_axis(sheet.index + 1)[[1, 0, 6, 7, 8, 9]].iloc[2:].set_axis(["industry", *NUMBERS], axis=1)
    notes = notes.reindex(columns=range(2))  # each industry's name and number, among lines of prose
    notes[1] = pd.to_numeric(notes[1], errors="coerce")
    listed = {number: " ".join(str(name).split()) for name, number in notes.dropna().to_numpy()}
    numbers = pd.to_numeric(cells["industry"], errors="coerce").dropna()
    if unlisted := set(numbers) - set(listed):
        raise ValueError(f"The sheet notes must list industry {min(unlisted):g}: name in column A, number in column B.")
    return cells.assign(industry=numbers.map(listed.get).astype("string"))


def split(rows, protocol):
    """The training rows and the test rows."""
    held_out = rows["year"].isin(TEST_YEARS[protocol])
    return rows[~held_out], rows[held_out]


def polynomial(select=False):
    """The model of the published experiment, or one whose degree and penalty are chosen on the training years."""
    return SOSRegressorCV(shape=SHAPE) if select else SOSRegressor(degree=4, shape=SHAPE)


def compare(table, protocol, models):
    """For each industry, Cobb-Douglas's RMSE, the ratio of each of {name: model}, and whether all proofs hold."""
    models = {"Cobb-Douglas RMSE": CobbDouglas(constrained=False), **models, "linear": LinearRegression(positive=True)}
    results, warned = {}, Counter()
    for industry, rows in tqdm(table.groupby("industry", sort=False), desc=protocol, leave=False, disable=None):
        train, test = split(rows, protocol)
        with warnings.catch_warnings(record=True) as caught:
            fits = [clone(model).fit(train[INPUTS], train["output"]) for model in models.values()]
        warned.update({str(warning.message) for warning in caught})
        base, *errors = (root_mean_squared_error(test["output"], fit.predict(test[INPUTS])) for fit in fits)
        certified = all(fit.certificate_.verify() for fit in fits if hasattr(fit, "certificate_"))
        results[industry] = [base, *np.divide(errors, base), certified]
    for message, count in warned.items():
        print(f"Warning for {count} of {len(results)} industries, {protocol} split: {message}", file=sys.stderr)
    return pd.DataFrame.from_dict(results, orient="index", columns=[*models, "certified"])


def summarize(results):
    """Each model's wins, and the geometric mean and the worst of its ratios."""
    ratios = results.drop(columns=["Cobb-Douglas RMSE", "certified"])
    wins = (ratios < 1 - TIE).sum()
    return pd.DataFrame({"wins": wins, "mean ratio": ratios.apply(gmean), "worst ratio": ratios.max()})


def read_or_exit(path, decimal="."):
    """For a command line: the table, or a one-line message."""
    try:
        return read_klems(path, decimal)
    except (OSError, ValueError, BadZipFile) as error:
        sys.exit(f"Cannot read {path}: {str(error).strip()}")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--select", action="store_true", help="cross-validate degree and penalty (default: 4, none)")
    parser.add_argument("--decimal", choices=[".", ","], default=".", metavar="MARK", help="'.' (default) or ','")
    arguments = parser.parse_args(argv)
    table = read_or_exit(arguments.path, arguments.decimal)
    for protocol, years in TEST_YEARS.items():
        results = compare(table, protocol, {"polynomial": polynomial(arguments.select)})
        print(f"{protocol.capitalize()} split: tested on {years[0]}-{years[-1]}, trained on the other years\n")
        print(results.to_string(float_format="{:.2f}".format), end="\n\n")
        print(summarize(results).to_string(float_format="{:.2f}".format))
        print(f"{results['certified'].sum()} of {len(results)} polynomials are certified concave and increasing.\n")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # an industry's name may not fit the locale's characters
    main()
