import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import qmc

from sosreg import Box
from sosreg.yconvex import Menu, Surplus, fit_menu
from sosreg.yconvex.menus.market import Market, Offers

BEST_REVENUE = {1: 0.25, 2: 0.5492010, 3: 0.8754648, 4: 1.2195223, 5: 1.5764357, 6: 1.9432452}


def sobol(n, power, seed):
    return qmc.Sobol(n, seed=seed).random_base2(power)


@pytest.mark.parametrize("n", [1, 2, 4, 6])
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
    weights = rng.uniform(0, 2, 500)
    market = Market(
        a - a.mean(axis=0), weights, a.mean(axis=0), phi.factors[1], lambda y: np.sin(y).sum(axis=1), np.ones(2)
    )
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


@pytest.mark.parametrize("steepness", [2.5, 10, 100])
def test_a_few_types_pay_at_least_what_one_product_earns(build, steepness):
    """Selling q to the share s of types from t up earns s (t q - c q^2), which is s t^2 / (4 c) at best."""
    types = np.arange(1, 7) / 10
    single = max((types >= t).mean() * t**2 / (4 * steepness) for t in types)
    menu = fit_menu(build.inner(), types, 2, cost=lambda q: steepness * q[:, 0] ** 2)
    assert menu.profit(types) >= single * (1 - 1e-6)


@pytest.mark.parametrize(("step", "extra", "best"), [(0.5, 0.6, 0.125), (0.3, 0.35, 0.075 + 0.35**2 / 2.8)])
def test_a_step_in_the_cost_is_not_crossed_blindly(build, rng, step, extra, best):
    """The free quality and the upgrade to 1 are priced like two goods: each earns (gain - cost)^2 / (4 gain)."""
    menu = fit_menu(build.inner(), rng.random(2000), 2, cost=lambda q: extra * (q[:, 0] > step))
    assert menu.profit(np.linspace(0, 1, 10_001)) == pytest.approx(best, rel=0.02)


def test_weights_set_the_textbook_contract(build):
    """Types 3 and 4 in the ratio 3 to 1, at cost q^2 / 2: the low quality is 3 - 1/3, and the high one 4."""
    types, weights = [3, 4, 5], [300, 100, 0]
    menu = fit_menu(build.inner(1, (0, 5), (0, 5)), types, 4, cost=lambda q: q**2 / 2, sample_weight=weights)
    assert_allclose(menu.points[:, 0], [8 / 3, 4], rtol=1e-2)
    assert_allclose(menu.shares, [0.75, 0.25])
    assert menu.profit(types, weights) == pytest.approx(14 / 3, rel=1e-4)


def test_weights_turn_a_grid_into_a_density(build):
    """With the density 2 t, the price r earns r (1 - r^2), which is greatest at 1 / sqrt(3)."""
    types = np.linspace(0, 1, 4001)
    menu = fit_menu(build.inner(), types, 1, sample_weight=types)
    assert menu.prices == pytest.approx(3**-0.5, abs=2e-3)
    assert menu.shares == pytest.approx(2 / 3, abs=3e-3)


def test_a_menu_prints_its_table():
    phi = Surplus.inner_product(Box(0, 1), Box(0, 1, ["speed"]))
    menu = Menu(phi, np.array([[0.5], [1.0]]), np.array([0.1, 0.4]), np.array([0.0, 0.2]), 0.0, np.array([0.3, 0.4]))
    assert menu.table.to_dict("list") == {"speed": [0.5, 1], "price": [0.1, 0.4], "cost": [0, 0.2], "share": [0.3, 0.4]}
    title, header, _, last = str(menu).splitlines()
    assert title == "Menu of 2 products, bought by 70.0% of the types"
    assert header.split() == ["speed", "price", "cost", "share"]
    assert last.split() == ["1", "1", "0.4", "0.2", "0.4"]
