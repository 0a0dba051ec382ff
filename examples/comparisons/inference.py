"""The coverage and width of sosreg.Inference's 95% intervals, and the size and power of its test at 5%.

values, slopes   the share of rows whose true value, or true slope in the first feature, is covered
band             the share of samples in which the simultaneous band covers every row checked
average          the same for the average slope, or elasticity
width            the mean width for values, over that of a sandwich interval two degrees above the best polynomial
new y, noisiest  the coverage of prediction intervals, and that in the fifth of the rows with the most noise
rejects, warns   how often the test rejects the model's shapes, and how often Inference warns

SOSRegressorCV chooses a degree and a penalty on a study's first sample, and the other samples reuse them.
"""

import warnings

import numpy as np
import pandas as pd
from experiment import command_line, progress, show
from inference_cases import Study
from scipy import stats
from scipy.special import logit

from sosreg import Inference, SOSRegressor, SOSRegressorCV
from sosreg.polynomials import Basis, Box
from sosreg.regression.fitting.losses import Logistic, loss_named

CHECKED_ROWS = 200
WIDTH_SAMPLES = 3  # the sandwich is slow, and widths vary little
SIZES = (60, 300, 3000)
SMOOTH = ["exponential", "saturating", "S-curve", "distance", "roots", "constant", "line", "flat, then rising", "ridge"]


def studies(names, sizes, *designs):
    return [(name, rows, words) for name in names for rows in sizes for words in designs]


FEW = ["saturating", "ridge"]
SUMS = ["four curves", "with a pair"]
FAMILIES = {
    "even rows": studies(SMOOTH, SIZES, ()),
    "skewed rows, unequal noise": studies(SMOOTH, SIZES, ("skewed",)),
    "long tails": studies(["saturating", "roots"], (200, 1500), ("long tails",)),
    "25 clusters": studies([*FEW, "line"], (250, 1500), ("clusters",)),
    "weights": studies([*FEW, "line"], (60, 1000), ("weights",), ("survey", "skewed")),
    "fixed effects": studies([*FEW, "line"], (250,), ("fixed effects", "skewed"), ("fixed effects", "weights")),
    "logarithms": studies(["Cobb-Douglas", "CES"], SIZES, ("logarithms",)),
    "Poisson, gamma": studies(["S-curve", "constant"], (100, 1000), ("poisson",), ("gamma",)),
    "sums": studies(SUMS, (150, 2000), ("sum", "skewed")),
    "sums, Huber": studies(SUMS[:1], (500,), ("sum", "huber")),
    "sums, Poisson": studies(SUMS, (300, 2000), ("sum", "poisson")),
    "sums, logistic": studies(SUMS, (300, 2000), ("sum", "logistic"))
    + studies(SUMS[:1], (1000,), ("sum", "logistic", "rare")),
}
HARD = [
    *studies(["kink", "steep edge", "step", "ripple"], (300, 3000), ()),
    ("line", 250, ("fixed effects", "clusters")),
]
FALSE = [
    *studies(["slight bend", "dip", "downturn", "saddle"], (100, 1000), ()),
    *studies(["increasing returns"], (100, 1000), ("logarithms",)),
    *studies(["one falls"], (100, 1000), ("sum",)),
]


def polynomial_design(study, degree):
    numbers = study.X[study.features].to_numpy()
    numbers = np.log(numbers) if study.has("logarithms") else numbers
    n = numbers.shape[1]
    basis = Basis.full(n, degree)
    if study.has("sum"):  # it is told which pair interacts
        pairs = [((0, 3), 2)] if study.name == "with a pair" else []
        basis = Basis.of_terms(n, [((axis,), degree) for axis in range(n)] + pairs)
    controls = pd.get_dummies(study.X.drop(columns=study.features), drop_first=True)
    design = basis.design(Box(numbers.min(axis=0), numbers.max(axis=0)).to_unit(numbers))
    return np.column_stack([design.T, controls.to_numpy(float)])


def unpenalised_fit(study, y, degree):
    """An orthonormal design, the residuals and the working weights' roots, from Newton's method at the truth."""
    loss = Logistic() if study.has("logistic") else loss_named("squared_error" if study.has("huber") else study.loss)
    target, weights = loss.working(np.log(y) if study.has("logarithms") else y, study.eta)
    roots = np.sqrt(weights * (1 if study.weights is None else study.weights))
    Q = np.linalg.qr(polynomial_design(study, degree) * roots[:, None])[0]
    return Q, roots * target - Q @ (Q.T @ (roots * target)), roots


def remainders(Q):
    """One less each row's leverage, which rounding can take to 0 for a far outlier."""
    return np.maximum(1 - (Q**2).sum(axis=1), 1e-16)


def sandwich_widths(study, y):
    """The widths for eta of HC3 or CR3 intervals, two degrees above the best by leaving out one row."""
    errors = {}
    for degree in range(1, 11):
        if degree > 1 and polynomial_design(study, degree + 2).shape[1] > min(0.7 * study.rows, 300):
            break
        Q, residuals, _ = unpenalised_fit(study, y, degree)
        errors[degree] = np.mean((residuals / remainders(Q)) ** 2)
    Q, residuals, roots = unpenalised_fit(study, y, min(errors, key=errors.get) + 2)
    if study.groups is None:
        influences = Q * (residuals / remainders(Q))[:, None]
        freedom = Q.shape[0] - Q.shape[1]
    else:
        members = [study.groups == group for group in np.unique(study.groups)]
        left_out = [np.linalg.lstsq(np.eye(m.sum()) - Q[m] @ Q[m].T, residuals[m])[0] for m in members]
        influences = np.array([each @ Q[m] for each, m in zip(left_out, members)])
        freedom = len(members) - 1
    variances = ((Q @ (influences.T @ influences)) * Q).sum(axis=1)
    return 2 * stats.t.ppf(0.975, freedom) * np.sqrt(variances) / roots


def covers(ends, truth):
    return (ends[0] <= truth + 1e-9) & (truth - 1e-9 <= ends[1])


def refittable(estimator):
    """The estimator for a study's later samples."""
    if not isinstance(estimator, SOSRegressorCV):
        return estimator
    shared = {name: value for name, value in estimator.get_params().items() if name in SOSRegressor().get_params()}
    return SOSRegressor(estimator.degree_, alpha=estimator.alpha_, **shared)


def measure_intervals(study, inference, y, with_width):
    rows = study.rng.permutation(study.rows)[:CHECKED_ROWS]
    X = study.X.iloc[rows]
    values = inference.interval(X)
    kind, average = study.average()
    effect = inference.effects(kind).loc["a"]
    record = {
        "values": covers(values, study.values[rows]).mean(),
        "slopes": covers([end[:, 0] for end in inference.gradient_interval(X)], study.slopes[rows]).mean(),
        "band": covers(inference.interval(X, simultaneous=True), study.values[rows]).all(),
        "average": covers((effect["lower"], effect["upper"]), average),
    }
    if with_width:
        to_eta = logit if study.has("logistic") else np.log if study.is_exponential else np.asarray
        record["width"] = np.mean(to_eta(values[1]) - to_eta(values[0])) / sandwich_widths(study, y)[rows].mean()
    if not study.has("logistic"):
        ends = inference.prediction_interval(X, sample_weight=study.weights[rows] if study.has("weights") else None)
        covered = covers(ends, np.array([study.draw()[rows] for _ in range(10)])).mean(axis=0)
        noise = (study.values if study.has("poisson", "gamma") else study.noise)[rows]
        record |= {"new y": covered.mean(), "noisiest": covered[noise >= np.quantile(noise, 0.8)].mean()}
    return record


def run(case, samples, seed, intervals=True):
    """The means over the samples of one study."""
    study = Study(*case, seed=seed)
    estimator, records = study.estimator(), []
    for sample in range(samples):
        y = study.draw()
        estimator = estimator.fit(study.X, y, sample_weight=study.weights)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            inference = Inference(estimator, study.X, y, study.weights, study.groups, random_state=sample)
        record = measure_intervals(study, inference, y, sample < WIDTH_SAMPLES) if intervals else {}
        records.append(record | {"rejects": inference.test().p_value <= 0.05, "warns": bool(caught)})
        estimator = refittable(estimator)
    return pd.DataFrame(records).astype(float).mean()


def table(cases, samples, seed, description, **options):
    found = {
        (name, rows, ", ".join(words)): run((name, rows, words), samples, seed, **options)
        for name, rows, words in progress(cases, description)
    }
    return pd.DataFrame(found).T


def summarise(results):
    """Each measure's mean over a family's studies, and its worst study."""
    worst = results.min()
    high = ["width", "rejects", "warns"]
    worst[high] = results[high].max()
    return {name: f"{mean:.2f} ({worst[name]:.2f})" for name, mean in results.mean().items()}


def main():
    parser = command_line(__doc__)
    parser.add_argument("--samples", type=int, default=50, help="the samples of y in each study")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", action="store_true", help="print every study, and not only each family")
    arguments = parser.parse_args()
    samples, seed = 1 if arguments.quick else arguments.samples, arguments.seed
    some = slice(1 if arguments.quick else None)

    results = {family: table(cases[some], samples, seed, family) for family, cases in FAMILIES.items()}
    if arguments.each:
        show("Every study", pd.concat(results.values()))
    results["all"] = pd.concat(results.values())
    summary = pd.DataFrame({family: summarise(each) for family, each in results.items()}).T
    show("Smooth truths that have their shapes: the mean over studies (and the worst)", summary)
    hard = table(HARD[some], samples, seed, "hard").drop(columns="width")
    show("Where coverage fails", hard)
    show("Truths that break their shapes", table(FALSE[some], samples, seed, "false", intervals=False))


if __name__ == "__main__":
    main()
