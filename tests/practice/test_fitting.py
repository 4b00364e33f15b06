"""The fit agrees with statsmodels, and its intervals cover."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from robal_lite import least_squares, line
from robal_lite.practice import Model, choose_rows, fit_sheet, model_matrix, read_pool
from robal_lite.teaching import lakes


@pytest.mark.parametrize("kind", ["number", "yes/no", "count"])
def test_estimates_and_predictions_match_statsmodels(pool, kind):
    rng, model = np.random.default_rng(1), Model(["x"], ["site"], label=kind)
    family = {"number": "Gaussian", "yes/no": "Binomial", "count": "Poisson"}[kind]
    y = rng.poisson(np.exp(np.sin(pool["x"]))).clip(0, 1 if kind == "yes/no" else None)
    sheet = choose_rows(pool, model, 150, rng=0)
    F, rows = model_matrix(pool, model).to_numpy(), sheet["pool_row"]
    peer = sm.GLM(y[rows], F[rows], getattr(sm.families, family)(), var_weights=sheet["fit_weight"])
    peer, fit = peer.fit(tol=1e-13), fit_sheet(sheet.assign(label=y[rows]), pool)
    np.testing.assert_allclose(fit.coefficients["estimate"], peer.params, rtol=1e-7)
    np.testing.assert_allclose(fit.predict(pool)["prediction"], peer.predict(F), rtol=1e-7)
    assert fit.mean["estimate"] == pytest.approx(peer.predict(F).mean())


def test_with_many_terms_and_a_large_pool_the_errors_are_nearly_hc3():
    rng = np.random.default_rng(0)
    pool = pd.DataFrame(rng.normal(size=(5000, 9))).add_prefix("x")
    sheet = choose_rows(pool, model := Model(list(pool)), 100, rng=0)
    F, root, y = (
        model_matrix(pool, model),
        np.sqrt(sheet["fit_weight"].values),
        rng.normal(size=100),
    )
    peer = sm.OLS(y * root, F.values[sheet["pool_row"]] * root[:, None]).fit(cov_type="HC3")
    fit = fit_sheet(sheet.assign(label=y), pool)
    np.testing.assert_allclose(fit.coefficients["standard_error"], peer.bse, rtol=0.06)
    errors = fit.predict(pool)["standard_error"]
    np.testing.assert_allclose(errors, peer.get_prediction(F.values).se_mean, rtol=0.06)


@pytest.mark.parametrize(
    ("n", "curvature", "noise", "most"),
    [
        pytest.param(40, 0, lambda x: 1, 0.99, id="right model"),
        pytest.param(20, 0.5, lambda x: 1, 1, id="wrong model"),
        pytest.param(40, 0.5, lambda x: 0.2 + x**2, 0.995, id="wrong model, uneven noise"),
    ],
)
def test_intervals_cover_the_best_fit_to_the_pool(n, curvature, noise, most):
    rng, runs = np.random.default_rng(0), 150
    pool = pd.DataFrame({"x": rng.normal(size=500), "g": rng.choice(2, 500, p=[0.97, 0.03])})
    model, x = Model(["x"], ["g"]), pool["x"].to_numpy()
    mean = x + curvature * x**2
    y = mean + noise(x) * rng.normal(size=500)
    theta = least_squares(model_matrix(pool, model), y)
    covered = []
    for _ in range(runs):
        sheet = choose_rows(pool, model, n, rng=rng)
        sheet["label"] = y[sheet["pool_row"]]
        table = fit_sheet(sheet, None).coefficients
        covered.append(
            ((table["low"] < theta) & (theta < table["high"])).where(table["low"].notna())
        )
    covered = np.array(covered, float)
    assert not np.isnan(covered[:, :2]).any()
    assert np.nanmin(np.ma.masked_invalid(covered).mean(axis=0)) > 0.95 - 3 * np.sqrt(
        0.95 * 0.05 / runs
    )
    assert np.nanmean(covered) <= most


@pytest.mark.parametrize("n", [40, 120])
def test_intervals_cover_when_the_miss_is_all_smooth_misfit(n):
    rng, runs, x = np.random.default_rng(0), 100, lakes.greenness()
    pool, y = pd.DataFrame({"x": x}), lakes.chlorophyll(x, tau=1)
    theta, covered = least_squares(line(x), y), []
    for _ in range(runs):
        sheet = choose_rows(pool, Model(["x"]), n, rng=rng)
        table = fit_sheet(sheet.assign(label=y[sheet["pool_row"]]), None).coefficients
        covered.append((table["low"] < theta) & (theta < table["high"]))
    assert np.mean(covered, axis=0).min() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / runs)


def test_a_level_with_one_label_of_many_rows_gets_no_interval_and_a_reason():
    rng = np.random.default_rng(0)
    pool = pd.DataFrame({"g": ["rare"] * 5 + ["common"] * 9995})
    sheet = choose_rows(pool, Model([], ["g"]), 30, nu=0, rng=rng).assign(label=rng.normal(size=30))
    fit = fit_sheet(sheet, pool)
    assert (sheet["g"] == "rare").sum() == 1
    assert fit.coefficients["low"].isna().tolist() == [False, True] and "g[rare]" in fit.notes[0]
    error = fit.coefficients.loc["g[rare]", "standard_error"]
    assert error == pytest.approx(sheet["label"][sheet["g"] == "common"].std(), rel=0.3)


@pytest.mark.parametrize("kind", ["number", "yes/no", "count"])
@pytest.mark.parametrize("columns", [[], ["x"]])
def test_labels_that_are_all_zero_leave_room_for_a_rare_yes_and_bound_no_amount(
    pool, kind, columns
):
    fit = fit_sheet(choose_rows(pool, Model(columns, label=kind), 60, rng=0).assign(label=0), pool)
    if kind == "yes/no":
        assert fit.mean["estimate"] == fit.mean["low"] == 0 and 0.05 < fit.mean["high"] < 0.1
    else:
        assert fit.mean["estimate"] == pytest.approx(0, abs=1e-7)
        assert fit.mean[["low", "high"]].isna().all()
    assert fit.coefficients["low"].isna().all() and "differ from the commonest" in fit.notes[-1]


@pytest.mark.parametrize("kind", ["number", "yes/no"])
@pytest.mark.parametrize("sizes", [[40], [15, 25]])
def test_once_every_row_is_labelled_the_fit_is_known(kind, sizes):
    pool, sheets = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) % 3 // 2}), []
    for n in sizes:
        sheet = choose_rows(pool, Model("x", label=kind), n, after=sheets, rng=0)
        sheets.append(sheet.assign(label=sheet["y"]))
    fit = fit_sheet(sheets, pool)
    assert fit.mean.tolist() == pytest.approx([0.325, 0, 0.325, 0.325], abs=1e-7)
    assert not fit.coefficients["standard_error"].any() and not fit.notes


def test_separated_labels_give_a_finite_fit_and_no_interval(pool):
    sheet = choose_rows(pool, Model("x", label="yes/no"), 60, rng=0)
    fit = fit_sheet(sheet.assign(label=sheet["x"] > 0), pool)
    assert 3 < fit.coefficients["estimate"]["x"] < 30 and np.isnan(fit.coefficients["low"]["x"])
    assert fit.mean["low"] < np.mean(pool["x"] > 0) < fit.mean["high"]


@pytest.mark.parametrize("words", [("Yes", " no"), ("TRUE", "false"), ("1", "N"), (True, False)])
def test_yes_and_no_have_many_spellings(pool, words):
    sheet = choose_rows(pool, Model(label="yes/no"), 20, rng=0)
    assert fit_sheet(sheet.assign(label=[words[0], *[words[1]] * 3] * 5), pool).mean.iloc[0] == 0.25


def test_two_other_words_get_a_question_and_a_third_is_pointed_out(pool):
    sheet = choose_rows(pool, Model(label="yes/no"), 20, rng=0)
    sheet["label"] = ["Spam", "ham", "ham", "ham"] * 5
    for wrong in (None, "eggs"):
        with pytest.raises(ValueError, match=r"\['ham', 'spam'\]: say which means yes"):
            fit_sheet(sheet, pool, yes=wrong)
    assert fit_sheet(sheet, pool, yes="SPAM").mean["estimate"] == 0.25
    sheet.loc[[2, 6], "label"] = "hma", "?"
    with pytest.raises(ValueError, match=r"row 2 \('hma'\), row 6"):
        fit_sheet(sheet, pool, yes="spam")


def test_the_largest_miss_is_the_typing_error_and_a_bend_is_found(pool, sheet):
    assert fit_sheet(sheet, pool, model=Model("x")).bend()["low"] > 0
    sheet["label"] = np.sin(np.arange(30)) + 28 + 252 * (sheet.index == 7)
    fit = fit_sheet(sheet, pool)
    assert fit.labelled.index[np.abs(fit.misses).argmax()] == sheet["pool_row"][7]


def test_the_model_can_change_after_the_labels_are_in(pool, sheet):
    wider = Model(["x"], squares=["x"])
    estimates = fit_sheet(sheet, pool, model=wider).coefficients["estimate"]
    np.testing.assert_allclose(estimates, [0, 0, 10], atol=0.01)
    with pytest.raises(ValueError, match="changed their order"):
        fit_sheet(sheet, pool[::-1], model=wider)


def test_scrambled_identifiers_are_pointed_out(pool, sheet):
    assert not fit_sheet(sheet, pool).notes
    assert "column 'id'" in fit_sheet(sheet, pool.assign(id=pool["id"].values[::-1])).notes[0]


@pytest.mark.parametrize(("missing", "said"), [("fill", "kept"), ("omit", "left out")])
def test_the_fit_says_what_became_of_rows_with_empty_cells(pool, missing, said):
    pool.loc[:9, "x"] = np.nan
    sheet = choose_rows(pool, Model("x", missing=missing), 40, rng=0)
    fit = fit_sheet(sheet.assign(label=np.sin(np.arange(40))), pool)
    assert f"10 rows of the pool have an empty cell. They were {said}" in fit.notes[0]
    assert fit.predict(pool)["prediction"].isna().sum() == 10 * (missing == "omit")


def test_raw_years_predict_as_centred_ones_do():
    model, predictions = Model(["t"], squares=["t"]), []
    for origin in (0, 2000):
        pool = pd.DataFrame({"t": origin + np.arange(20.0)})
        sheet = choose_rows(pool, model, 20, rng=0)
        sheet["label"] = np.sin(sheet["pool_row"])
        predictions.append(fit_sheet(sheet, pool).predict(pool))
    pd.testing.assert_frame_equal(*predictions, rtol=1e-6)


def test_missing_labels_and_deleted_rows_are_reported(pool, sheet):
    sheet.loc[3, "label"] = np.nan
    for part, message in [(sheet, "no label .* row 3,"), (sheet[:-2], "lost 2 of its 30 rows")]:
        with pytest.raises(ValueError, match=message):
            fit_sheet(part, pool)
    fit = fit_sheet(sheet[:-2], pool, partial=True)
    assert (fit.missing, len(fit.y), len(fit.labelled)) == (3, 27, 27)


def test_labels_that_cannot_be_fitted_are_refused(pool, sheet):
    for unfit, message in [
        (sheet.assign(label=np.nan), "has 0 labels"),
        (sheet[sheet["site"] != "=1+1"], r"no row whose 'site' is '=1\+1' has a label"),
        (sheet.assign(label="high"), r"not a finite number in row 0 \('high'"),
        (pool, "sheet must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_sheet(unfit, pool, partial=True)


def test_a_sorted_and_resaved_pool_is_the_same_pool(pool, sheet):
    text = pool.sort_values("x").assign(new=1).to_csv(index=False, float_format="%.15g")
    again = read_pool("pool.csv", content=text.encode())
    predicted = fit_sheet(sheet, again).predict(again)["prediction"]
    expected = fit_sheet(sheet, pool).predict(pool)["prediction"]
    np.testing.assert_allclose(predicted, expected[again["id"].astype(int)])


def test_a_changed_pool_is_reported(pool, sheet):
    for changed, message in [
        (pool[1:], "had 1,500 rows and now has 1,499"),
        (pool.assign(x=pool["x"] + 1e-4 * (pool.index == 7)), "column 'x' differs"),
        (pool.assign(site=pool["site"].to_numpy()[::-1]), "column 'site' differs"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_sheet(sheet, changed)


def test_predicting_an_unknown_level_is_refused(pool, sheet):
    with pytest.raises(ValueError, match=r"'site' has a level.*row 0.*'moon'"):
        fit_sheet(sheet, pool).predict(pool.assign(site="moon"))


@pytest.mark.parametrize("name", ["predictions.csv", "predictions.xlsx"])
def test_predictions_are_saved_beside_the_pool_and_replace_nothing(pool, sheet, name, tmp_path):
    fit, pool = fit_sheet(sheet, pool), pool.assign(prediction="old").set_axis([7] * len(pool))
    saved = read_pool(fit.save_predictions(pool, tmp_path / name))
    assert list(saved)[:4] == ["index", "id", "x", "site"]
    assert list(saved)[4:] == ["prediction (pool)", "prediction", "standard_error"]
    np.testing.assert_allclose(saved.iloc[:, -2:], fit.predict(pool))
    with pytest.raises(ValueError, match="exists"):
        fit.save_predictions(pool, tmp_path / name)


def test_too_many_predictions_for_a_workbook_are_refused(pool, sheet, tmp_path):
    with pytest.raises(ValueError, match=r"save it as \.csv"):
        fit_sheet(sheet, pool).save_predictions(pd.concat([pool] * 300), tmp_path / "all.xlsx")


@pytest.mark.parametrize(
    "cells",
    [
        ["TRUE", "FALSE"] * 20 + [""],
        ["TRUE", "FALSE"] * 20 + ["unsure"],
        ["1.10", "2.50", "A", "B", "C"] * 8 + ["D"],
    ],
)
def test_a_level_is_the_same_in_a_file_that_holds_only_some_levels(cells):
    def read(cells):
        return read_pool("pool.csv", content="\np,".join(["id,kind", *cells]).encode())

    pool = read(cells)
    sheet = choose_rows(pool, Model(categorical="kind", rare=5), 20, rng=0)
    fit = fit_sheet(sheet.assign(label=sheet["pool_row"] ** 2), pool)
    assert fit.predict(read(cells[:2])).equals(fit.predict(pool[:2]))


def test_a_mistyped_yes_does_not_turn_every_yes_into_a_no(pool):
    sheet = choose_rows(pool, Model(label="yes/no"), 20, rng=0)
    for label, slip in [
        ("sick", "sik"),
        ("Positive", "pos"),
        ("malignant", "M"),
        ("m", "malignant"),
        ("relevant", "relevent"),
    ]:
        with pytest.raises(ValueError, match=f"every label is '{label.lower()}'"):
            fit_sheet(sheet.assign(label=label), pool, yes=slip)
    with pytest.raises(ValueError, match="always means no"):
        fit_sheet(sheet.assign(label=[0, 1] * 10), pool, yes=0)
    for label, opposite in [("well", "sick"), ("invalid", "valid"), ("safe", "spam")]:
        assert fit_sheet(sheet.assign(label=label), pool, yes=opposite).mean["estimate"] == 0
