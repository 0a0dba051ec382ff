import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import qmc

from sosreg.yconvex import Menu, fit_menu
from sosreg.yconvex.menus.market import Market, Offers

BEST_REVENUE = {1: 0.25, 2: 0.5492010, 3: 0.8754648, 4: 1.2195223, 5: 1.5764357, 6: 1.9432452}


def sobol(n, power, seed):
    return qmc.Sobol(n, seed=seed).random_base2(power)


@pytest.mark.parametrize("n", BEST_REVENUE)
def test_menus_for_uniform_items_come_near_the_best_revenue(build, n):
    menu = fit_menu(build.inner(n), sobol(n, 16, 10), n_points=64)
    assert menu.profit(sobol(n, 18, 11)) == pytest.approx(BEST_REVENUE[n], rel=2e-3)


@pytest.mark.parametrize(("k", "top"), [(3, 1), (3, 1000), (32, 1)])
def test_menus_of_qualities_earn_the_profit_of_mussa_and_rosen(build, k, top):
    menu = fit_menu(build.inner(y=(0, top)), sobol(1, 16, 10), k, cost=build.of_x(lambda q: q**2 / 2, 0, top))
    assert len(menu.prices) <= k
    assert menu.profit(sobol(1, 18, 11)) == pytest.approx((1 - 1 / (2 * k + 1) ** 2) / 12, rel=5e-4)


@pytest.mark.parametrize(("money", "quality"), [(1, 1), (1e9, 1e-6)])
def test_two_types_get_the_textbook_contract_in_any_units(build, money, quality):
    """Types 3 and 4, equally common, at cost q^2 / 2: qualities 2 and 4, at prices 6 and 14."""
    types, phi = np.array([3, 4]) * money / quality, build.inner(1, (0, 5 * money / quality), (0, 5 * quality))
    menu = fit_menu(phi, types, 4, cost=lambda q: money * (q / quality) ** 2 / 2)
    assert_allclose(menu.points[:, 0] / quality, [2, 4], rtol=5e-3)
    assert_array_equal(menu.purchase(types), [0, 1])
    assert menu.profit(types) == pytest.approx(5 * money, rel=1e-4)


def test_a_single_type_pays_its_whole_surplus(build):
    assert fit_menu(build.inner(2), [[0.3, 0.6]], 2).profit([[0.3, 0.6]]) == pytest.approx(0.9)


def test_nothing_is_sold_at_a_loss(build, rng):
    menu = fit_menu(build.inner(), rng.random(600), 2, cost=lambda q: 2 + q)
    assert len(menu.prices) == 0
    assert menu.profit([1.0]) == 0 and menu.purchase([1.0]) == -1


def test_ties_favour_the_seller(build):
    menu = Menu(build.inner(), np.array([[0.5], [1.0]]), np.array([0.1, 0.4]), np.array([0.0, 0.0]), 1e-12)
    assert_array_equal(menu.purchase([0.1, 0.2, 0.5, 0.6, 1.0]), [-1, 0, 0, 1, 1])
    costly = Menu(menu.phi, menu.points, menu.prices, np.array([0.2, 0.6]), 1e-12)
    assert_array_equal(costly.purchase([0.2, 0.6]), [-1, 0])


def test_the_gradient_of_the_smoothed_profit_matches_finite_differences(build, rng):
    phi = build.surplus(rng, 2, 2, 3)
    a = phi.factors[0](build.rows(rng, phi.x_box, 500))
    market = Market(a - a.mean(axis=0), a.mean(axis=0), phi.factors[1], lambda y: np.sin(y).sum(axis=1), np.ones(2))
    x, direction = rng.uniform(-0.9, 0.9, (2, 5, 3))

    def smoothed(x):
        return market.smoothed_profit(Offers(x[:, :2], x[:, 2]), 3.0, market.columns())

    slope = (smoothed(x + 1e-3 * direction)[0] - smoothed(x - 1e-3 * direction)[0]) / 2e-3
    assert np.vdot(np.column_stack(smoothed(x)[1]), direction) == pytest.approx(slope, rel=1e-3)


def test_bad_input_is_named(build):
    phi = build.inner()
    for call, message in [
        (lambda: fit_menu(phi, [2]), "Keep types inside"),
        (lambda: fit_menu(phi, []), "types is empty"),
        (lambda: fit_menu(phi, [0.5], n_points=0), "n_points"),
        (lambda: fit_menu(phi, [0.5], n_points=10**6), "GB of memory"),
        (lambda: fit_menu(phi, [0.5], cost=3), "cost must be"),
        (lambda: fit_menu(phi, [0.5], cost=lambda y: y * np.nan), "values of cost must be finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
