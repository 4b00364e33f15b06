"""Further rounds, known labels, a machine's predictions, a target, the planner and the contest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import robal_lite as rl
from robal_lite import Model, choose_rows, fit_sheet


@pytest.fixture
def pool():
    rng = np.random.default_rng(0)
    x, hidden = rng.normal(size=(2, 400))
    chance = expit(2 * x + 3 * hidden)
    return pd.DataFrame({"id": range(400), "x": x, "m": chance, "y": rng.random(400) < chance})


def study(pool, model, sizes, rng, **options):
    sheets = []
    for n in sizes:
        sheet = choose_rows(pool, model, n, after=sheets, rng=rng, **options)
        sheets.append(sheet.assign(label=pool["y"].to_numpy()[sheet["pool_row"]]))
    return sheets


def test_weights_are_unbiased_although_rounds_adapt_and_the_known_rows_are_skewed(pool):
    pool, rng, totals = pool[:60].copy(), np.random.default_rng(1), []
    pool["old"] = pool["y"].where(pool["y"] & (pool["x"] > 0.5)).astype(float)
    for _ in range(150):
        fit = fit_sheet(study(pool, Model("x", label="yes/no"), [10, 12], rng, known="old"), pool)
        assert fit.labelled.index.is_unique and len(fit.y) == 22 + pool["old"].count()
        totals.append([fit.w.sum(), fit.w @ fit.y, fit.w @ fit.labelled["x"] ** 2])
    truth = [1, pool["y"].mean(), np.mean(pool["x"] ** 2)]
    assert np.all(np.abs(np.mean(totals, axis=0) - truth) < 3.5 * stats.sem(totals))


def test_rounds_of_random_rows_get_equal_weights(pool):
    fit = fit_sheet(study(pool, Model(), [10, 150, 40], 0), pool)
    np.testing.assert_allclose(fit.w, 1 / 200, rtol=1e-7)


def test_a_later_round_goes_where_the_answer_is_in_doubt():
    pool = pd.DataFrame({"x": np.linspace(-3, 3, 2000)})
    luck = np.random.default_rng(0).random(2000)
    for edge in (-1, 1):
        pool["y"] = luck < expit(4 * (pool["x"] - edge))
        first, second = study(pool, Model("x", label="yes/no"), [100, 100], 0)
        near = [np.sum(abs(sheet["x"] - edge) < 0.7) for sheet in (first, second)]
        assert near[1] > max(near[0], np.sum(abs(second["x"] + edge) < 0.7))


def test_sheets_come_in_any_order_or_as_one_but_none_may_be_missing(pool):
    a, b, c = study(pool, Model("x"), [20, 20, 20], 0)
    expected = fit_sheet([a, b, c], pool).coefficients
    for sheets in ([c, a, b], pd.concat([b, c, a])):
        pd.testing.assert_frame_equal(fit_sheet(sheets, None).coefficients, expected)
    rival = choose_rows(pool, Model("x"), 20, after=a, rng=5).assign(label=1)
    for sheets, message in [([a, c], "round 2 is missing"), ([a, b, rival], "comes twice")]:
        with pytest.raises(ValueError, match=message):
            fit_sheet(sheets, pool)
    with pytest.raises(ValueError, match="changed their order"):
        choose_rows(pool.sort_values("x"), Model("x"), 5, after=[a])
    with pytest.raises(ValueError, match="only 340 rows left"):
        choose_rows(pool, Model("x"), 341, after=[a, b, c])


def test_a_pool_without_model_columns_must_keep_its_order_too(pool):
    pool.insert(0, "site", "the same")
    pool.insert(0, "to fill in", np.nan)
    sheets = study(pool, Model(), [20], 0)
    for other in (pool[::-1], pool.add_prefix("another ")):
        with pytest.raises(ValueError, match="changed their order"):
            choose_rows(other, Model(), 5, after=sheets)
    assert len(choose_rows(pool.fillna(1), Model(), 5, after=sheets)) == 5


def test_one_pair_of_words_serves_every_round(pool):
    a, b = study(pool, Model(label="yes/no"), [20, 4], 0)
    a["label"] = ["sick", "well"] * 10
    assert fit_sheet([a, b.assign(label="well")], pool, yes="sick").y.sum() == 10
    with pytest.raises(ValueError, match=r"of round 2 .* row 3 \('sik'\)"):
        fit_sheet([a, b.assign(label=["sick"] * 3 + ["sik"])], pool, yes="sick")


def test_a_no_among_amounts_is_not_a_zero(pool):
    (sheet,) = study(pool, Model(), [4], 0)
    with pytest.raises(ValueError, match="not a finite number in row 1"):
        fit_sheet(sheet.assign(label=[2.5, "no", 7, 1]), pool)


def test_rows_that_any_round_left_out_stay_out(pool):
    pool["x"], pool["g"] = pool["x"].mask(pool["id"] < 50), ["gone"] * 9 + list("ab" * 196)[1:]
    (first,) = study(pool, Model("x"), [20], 0)
    omit, left = Model("x", "g", missing="omit"), 350 - first["x"].count()
    second = choose_rows(pool, omit, left, after=first, rng=0)
    sheets = [first, second.assign(label=pool["y"].to_numpy()[second["pool_row"]])]
    for model in (omit, Model("x", "g")):
        fit = fit_sheet(sheets, pool, model=model)
        assert fit.mean["estimate"] == pytest.approx(pool["y"][50:].mean())
        assert fit.predict(pool)["prediction"].isna().equals(pool["id"] < 50)
        assert any(note.startswith("50 rows") and "left out" in note for note in fit.notes)


def test_rows_with_gaps_that_got_no_label_can_be_left_out_afterwards(pool):
    pool["x"] = pool["x"].mask(pool["id"] < 20)
    sheet = study(pool, Model("x"), [30], 0)[0].dropna(subset="x")
    with pytest.raises(ValueError, match="leave out the rows with empty cells"):
        fit_sheet(sheet, pool, partial=True)
    assert len(fit_sheet(sheet, pool, partial=True, model=Model("x", missing="omit")).y) == len(
        sheet
    )


def test_known_labels_and_predictions_may_be_in_numbered_columns(pool):
    pool["old"] = pool["y"].where(pool["id"] < 30).astype(float)
    named = choose_rows(pool, Model("x"), 20, known="old", prediction="m", rng=0)
    pool = pool.rename(columns={"old": 0, "x": 1, "m": 2})
    sheet = choose_rows(pool, Model([1]), 20, known=0, prediction=2, rng=0)
    assert sheet["pool_row"].equals(named["pool_row"]) and not {"0", "2"} & set(sheet)
    assert len(fit_sheet(sheet.assign(label=np.arange(20)), pool).y) == 50


def test_a_target_may_be_one_level_but_needs_rows_and_the_model_s_columns(pool):
    pool["g"], model = ["a", "b"] * 200, Model("x", "g", missing="omit")
    fit = fit_sheet(study(pool, model, [100, 100], 0, target=pool[::2]), pool)
    assert fit.mean["estimate"] == pytest.approx(pool["y"][::2].mean(), abs=0.002)
    for target in (pool.assign(x=np.nan), pool[["x"]]):
        with pytest.raises(ValueError, match="target"):
            choose_rows(pool, model, 20, target=target)


def test_a_later_round_may_repeat_the_target_but_not_change_it(pool):
    model, upper = Model("x"), pool[pool["x"] > pool["x"].quantile(0.3)]
    first = choose_rows(pool, model, 20, target=upper, rng=0).assign(label=1.0)
    again = choose_rows(pool, model, 20, after=first, target=upper, rng=0)
    pd.testing.assert_frame_equal(again, choose_rows(pool, model, 20, after=first, rng=0))
    with pytest.raises(ValueError, match="settled by the first round"):
        choose_rows(pool, model, 20, after=first, target=pool)


def test_a_target_s_share_of_gaps_is_matched_however_few_the_pool_has(pool):
    pool["y"] = 1.0 * (pool["id"] < 16)
    pool["x"] = pool["x"].mask(pool["y"] == 1)
    sheet = choose_rows(pool, Model("x"), 400, target=pool.head(80), rng=0)
    fit = fit_sheet(sheet.assign(label=sheet["y"]), pool)
    assert fit.mean["estimate"] == pytest.approx(16 / 80, abs=0.005)


def test_a_new_row_s_gap_is_filled_although_the_pool_had_none(pool):
    pool["g"] = np.where(pool["id"] < 300, "common", "scarce")
    fit = fit_sheet(study(pool, Model("x", "g"), [30], 0), pool)
    new = pd.DataFrame({"x": [None, pool["x"].median()], "g": [None, "common"]})
    assert fit.predict(new)["prediction"].nunique(dropna=False) == 1


def test_labels_pasted_into_the_known_column_do_not_count_twice(pool):
    pool["old"] = pool["y"].where(pool["id"] < 30).astype(float)
    sheets = study(pool, Model("x"), [40], 0, known="old")
    before = fit_sheet(sheets, pool).coefficients
    pool.loc[sheets[0]["pool_row"], "old"] = 1.0
    pd.testing.assert_frame_equal(fit_sheet(sheets, pool).coefficients, before)
    with pytest.raises(ValueError, match="has gained others"):
        fit_sheet(sheets, pool.assign(old=1))
    with pytest.raises(ValueError, match="has lost some"):
        fit_sheet(sheets, pool.assign(old=pool["old"].mask(pool["id"] == 0)))


def test_a_format_1_sheet_gives_its_estimates_and_serves_as_a_first_round():
    pool = pd.DataFrame({"x": np.arange(40) ** 1.5 / 10, "g": list("abca") * 10})
    first = rl.read_sheet(Path(__file__).with_name("format-1-round.csv"))
    released = [-0.233122289, 1.47352408, 1.260534657, 0.357458637, -0.050614204]
    fit = fit_sheet(first, pool)
    np.testing.assert_allclose(fit.coefficients["estimate"], released, atol=1e-9)
    y = (10 * np.sin(pool["x"] / 9) + pool.index % 3).round(2).to_numpy()
    second = choose_rows(pool, fit.model, 28, after=first, rng=0)
    whole = fit_sheet([first, second.assign(label=y[second["pool_row"]])], pool)
    best = rl.least_squares(rl.model_matrix(pool, fit.model), y)
    np.testing.assert_allclose(whole.coefficients["estimate"], best)


@pytest.mark.parametrize(
    ("machine", "least_gain"),
    [
        pytest.param(lambda pool: pool["m"], 2, id="good"),
        pytest.param(lambda pool: np.where(pool["m"] > 0.5, "Spam", "ham"), 1.5, id="words"),
        pytest.param(lambda pool: 1 - pool["m"], 2, id="backwards"),
        pytest.param(lambda pool: pool["m"].values[::-1], 0.6, id="useless"),
        pytest.param(lambda pool: pool["m"].mask(pool["id"] == 3, 1e9), 1.5, id="one wild"),
        pytest.param(lambda pool: pool["m"].where(pool["id"] > 99), 1.2, id="some missing"),
        pytest.param(lambda pool: 0.5, 0.6, id="constant"),
    ],
)
def test_a_share_is_valid_however_bad_the_machine(pool, machine, least_gain):
    pool, rng, truth = pool.assign(m=machine(pool)), np.random.default_rng(0), pool["y"].mean()
    studies = (study(pool, Model(label="yes/no"), [60], rng, prediction="m") for _ in range(60))
    means = pd.DataFrame([fit_sheet(sheets, pool).mean for sheets in studies])
    assert abs(means["estimate"].mean() - truth) < 3.5 * means["estimate"].sem()
    assert np.mean((means["low"] < truth) & (truth < means["high"])) >= 0.9
    assert pool["y"].var() * (1 / 60 - 1 / 400) > least_gain * means["estimate"].var()


def test_one_number_takes_a_row_from_each_slice_of_the_machine_s_order():
    ranks = np.random.default_rng(0).permutation(500)
    sheet = choose_rows(pd.DataFrame({"m": ranks}), Model(), 50, prediction="m", rng=0)
    assert sorted(ranks[sheet["pool_row"]] // 10) == list(range(50))


def test_a_machine_sharpens_the_coefficients_without_changing_what_they_mean(pool):
    pool["y"] = pool["x"] + 5 * pool["m"] + np.random.default_rng(0).normal(0, 0.05, 400)
    fit = fit_sheet(study(pool, Model("x"), [40], 0, prediction="m"), pool)
    best = rl.least_squares(rl.line(pool["x"]), pool["y"])
    np.testing.assert_allclose(fit.coefficients["estimate"], best, atol=0.05)
    assert (fit.coefficients["standard_error"] < 0.03).all()


def test_the_fit_aims_at_the_target_and_a_level_that_it_lacks_costs_nothing():
    rng = np.random.default_rng(0)
    pool = pd.DataFrame({"x": rng.normal(size=3000), "g": rng.choice(list("abc"), 3000)})
    pool["y"] = pool["x"] ** 2
    target = pool.query("x > 0.5 and g != 'c'")
    sheets = study(pool, model := Model("x", "g"), [50, 30], 0, target=target)
    fit, best = (
        fit_sheet(sheets, pool),
        rl.least_squares(rl.model_matrix(target, model), target["y"]),
    )
    assert "c" not in set(pd.concat(sheets)["g"]) and np.mean(pd.concat(sheets)["x"] > 0.4) > 0.9
    np.testing.assert_allclose(fit.coefficients["estimate"], best, atol=0.15)
    assert fit.mean["low"] < target["y"].mean() < fit.mean["high"]
    assert fit.predict(pool)["prediction"].isna().equals(pool["g"] == "c")


@pytest.mark.parametrize(
    "target",
    [
        {"x": [4.0, 5, 6], "z": 0},
        {"x": [-1.0, 1], "z": [1, -1]},
        {"x": [0.0, 1], "z": 0, "g": "new"},
    ],
    ids=["beyond the range", "against the correlation", "a new level"],
)
def test_a_target_that_hardly_overlaps_is_refused(pool, target):
    pool = pool.assign(z=pool["x"] + np.sin(pool["id"]) / 10, g=["a", "b"] * 200)
    target = pd.DataFrame({"g": "a"} | target)
    with pytest.raises(ValueError, match="hardly overlaps"):
        choose_rows(
            pool, Model(["x", "z"], "g"), 20, target=pd.concat([target, target.assign(g="b")])
        )


def test_the_planner_s_labels_reach_about_its_margin(pool):
    pool = pd.concat([pool] * 5, ignore_index=True).assign(y=np.sin(np.arange(2000)))
    sheets = study(pool, Model(), [100], 0)
    more = fit_sheet(sheets, pool).more_labels(0.05)
    mean = fit_sheet(study(pool, Model(), [100, more], 0), pool).mean
    assert (mean["high"] - mean["low"]) / 2 == pytest.approx(0.05, rel=0.1)
    with pytest.raises(ValueError, match="no interval to plan from"):
        fit_sheet(sheets[0].assign(label=7), pool).more_labels(0.05)


def test_a_contest_agrees_with_the_closed_form_for_random_rows(pool):
    result = rl.contest(pool, Model(label="yes/no"), 40, "y", prediction="m", runs=60, rng=0)
    expected = pool["y"].var() * (1 / 40 - 1 / 400)
    assert abs(result.random.mean() - expected) < 3.5 * stats.sem(result.random)
    assert result.gain > 1 + 2 * result.standard_error and result._repr_png_()[1:4] == b"PNG"


@pytest.mark.parametrize("words", [("yes", "no"), ("sick", "well"), ("sick", "sick")])
def test_na_among_words_is_no_label(pool, words):
    said = pd.Series(np.where(pool["y"], *words))
    pool = pool.assign(old=said.where(pool.index < 30, "NA"), m=said.where(pool.index > 3, "NA"))
    sheet = choose_rows(pool, Model(label="yes/no"), 20, known="old", prediction="m", rng=0)
    sheet["label"] = [*said[sheet["pool_row"][:18]], "NA", "n/a"]
    with pytest.raises(ValueError, match="no label in row 18"):
        fit_sheet(sheet, pool, yes=words[0])
    fit = fit_sheet(sheet, pool, yes=words[0], partial=True)
    assert (len(fit.y), fit.missing) == (48, 2)


def test_known_labels_alone_do_not_speak_for_the_pool(pool):
    pool["old"] = pool["x"].where(pool["x"] > 1)
    sheet = choose_rows(pool, Model(), 20, known="old", rng=0)
    with pytest.raises(ValueError, match="no chosen row has a label"):
        fit_sheet(sheet, pool, partial=True)


def test_a_narrow_pool_may_get_new_predictions_and_have_its_gaps_filled(pool):
    narrow = pool[["m", "id"]].assign(label=np.nan)
    sheet = choose_rows(narrow, Model(), 20, prediction="m", rng=0).assign(label=np.arange(20))
    later = narrow.assign(m=pool["x"], label=sheet.set_index("pool_row")["label"])
    assert len(choose_rows(later, Model(), 5, after=sheet)) == 5
    (note,) = fit_sheet(sheet, later).notes
    assert note.startswith("Column 'm' is not what the first round saw")
    with pytest.raises(ValueError, match="changed their order"):
        fit_sheet(sheet, later[::-1])


def test_a_last_round_that_was_hardly_begun_does_not_outweigh_the_first(pool):
    a, b = study(pool, Model(), [150, 250], 0)
    alone = fit_sheet(a, pool).mean
    both = fit_sheet([a, b[:5]], pool, partial=True).mean
    assert both["standard_error"] == pytest.approx(alone["standard_error"], rel=0.1)


def test_yes_cannot_name_a_word_for_no(pool):
    sheet = choose_rows(pool, Model(label="yes/no"), 20, rng=0).assign(label=["yes", "no"] * 10)
    with pytest.raises(ValueError, match="always means no"):
        fit_sheet(sheet, pool, yes="No")


def test_rows_left_out_are_reported_without_the_pool_too(pool):
    pool.loc[:9, "x"] = np.nan
    sheets = study(pool, Model("x", missing="omit"), [30], 0)
    assert fit_sheet(sheets, None).notes == fit_sheet(sheets, pool).notes != []


def test_a_contest_depends_neither_on_the_labels_words_nor_on_their_origin(pool):
    def gain(kind, y):
        return rl.contest(pool.assign(y=y), Model("x", label=kind), 30, "y", runs=3, rng=0).gain

    words = np.where(pool["y"], "sick", "well")
    assert gain("yes/no", words) == gain("yes/no", pool["y"])
    assert gain("number", pool["m"] + 1e8) == pytest.approx(gain("number", pool["m"]), rel=1e-3)


def test_an_unfinished_round_leaves_an_error_even_if_all_the_rest_is_labelled(pool):
    a, b = study(pool, Model(), [200, 200], 0)
    error = fit_sheet([a[:50], b], pool, partial=True).mean["standard_error"]
    # Half of the pool is known, and of the other half a random quarter.
    assert error == pytest.approx(a["label"][:50].std() / 2 * np.sqrt(1 / 50 - 1 / 200), rel=0.05)


@pytest.mark.parametrize(
    "lacking", [["common"] * 150, ["few", "common"] + ["common"] * 148, [None] * 150]
)
def test_a_level_that_the_target_lacks_is_not_merged_with_the_rare_ones(pool, lacking):
    pool["g"] = ["a"] * 150 + ["b"] * 94 + ["rare", "scarce"] * 3 + lacking
    sheets = study(pool, Model("x", "g", rare=5), [120, 120], 0, target=pool[:250])
    assert pd.concat(sheets)["pool_row"].max() < 250
    for some in (sheets[:1], sheets):
        predicted = fit_sheet(some, pool).predict(pool)["prediction"]
        assert predicted.isna().tolist() == [False] * 250 + [True] * 150


def test_rare_rows_do_not_stand_for_a_common_level_of_the_target(pool):
    pool["g"] = ["north"] * 200 + ["south"] * 194 + ["rare", "scarce"] * 3
    with pytest.raises(ValueError, match="50% of its rows have a level that the pool lacks"):
        choose_rows(pool, Model("x", "g", rare=5), 50, target=pool.replace("north", "North"))


def test_rows_that_are_omitted_afterwards_do_not_count_as_missing_labels(pool):
    pool.loc[::3, "x"] = np.nan
    pool["old"] = pool["y"].where(pool["y"] & (pool.index % 2 == 0)).astype(float)
    whole, left = pool["x"].notna(), pool["old"].isna().sum()
    omitting, labels = Model("x", label="yes/no", missing="omit"), pool["y"].where(whole)

    def fit(n):
        sheet = choose_rows(pool, Model("x", label="yes/no"), n, known="old", rng=0)
        sheet["label"] = labels.to_numpy()[sheet["pool_row"]]
        return fit_sheet(sheet, pool, model=omitting, partial=True)

    assert fit(left).mean["estimate"] == pytest.approx(pool["y"][whole].mean())
    assert (some := fit(100)).unlabelled == whole.sum() - len(some.y)
    assert rl.contest(pool.assign(y=labels), omitting, 40, "y", runs=2, rng=0).gain > 0


def test_a_known_word_for_yes_is_not_taken_for_a_no(pool):
    pool["old"] = np.where(pool["y"] & (pool.index < 200), "positive", None)
    sheet = choose_rows(pool, Model(label="yes/no"), 50, known="old", rng=0).assign(label="yes")
    with pytest.raises(ValueError, match=r"\['positive'\]: say which means yes"):
        fit_sheet(sheet, pool, yes="yes")
    assert fit_sheet(sheet, pool, yes="positive").y.all()


def test_an_identifier_vouches_for_the_order_whatever_else_is_edited(pool):
    pool["id"] = [f"p{i}" for i in range(400)]
    pool.insert(0, "day", pd.date_range("2024-01-01", periods=400))
    sheets = study(pool, Model(), [20], 0)
    edited = pool.assign(day=pool["day"].astype(str)).drop(columns="x")
    assert len(choose_rows(edited, Model(), 20, after=sheets)) == 20


def test_rows_that_the_model_cannot_tell_apart_must_keep_their_order_too(pool):
    pool["region"] = np.repeat(["north", "south"], 200)
    sheets = study(pool, model := Model(categorical="region"), [20], 0)
    with pytest.raises(ValueError, match="changed their order"):
        choose_rows(pool.sort_values(["region", "x"]), model, 20, after=sheets)
    sheets = study(pool, Model("x"), [20], 0)  # here the model's own column vouches for the order
    assert len(choose_rows(pool.assign(id=0), Model("x"), 20, after=sheets)) == 20


def test_row_numbers_that_a_sort_has_renewed_vouch_for_nothing(pool):
    sheets = study(pool, Model(), [20], 0)
    with pytest.raises(ValueError, match="changed their order"):
        choose_rows(pool.sort_values("x").assign(id=range(400)), Model(), 20, after=sheets)


@pytest.mark.parametrize("column", ["m", "retrained"])
def test_a_machine_that_has_learnt_the_first_labels_does_not_correct_the_fit(pool, column):
    pool, model = pool.assign(m=0.5, x=pool["x"].round()), Model("x", label="yes/no")
    (first,) = study(pool, model, [60], 0, prediction="m")
    learnt = pool.assign(**{column: pool["y"].where(pool.index.isin(first["pool_row"]), 0.5) * 1.0})
    second = choose_rows(learnt, model, 30, after=first, prediction=column, rng=0)
    sheets = [first, second.assign(label=pool["y"].to_numpy()[second["pool_row"]])]
    fit, without = fit_sheet(sheets, learnt), fit_sheet(sheets, pool)  # a constant corrects nothing
    pd.testing.assert_series_equal(fit.mean, without.mean)
    assert "does not correct the fit" in fit.notes[-1]


def test_known_labels_that_were_added_do_not_hide_behind_omitted_rows(pool):
    pool["x"], pool["old"] = pool["x"].mask(pool.index < 50), pool["y"].where(pool.index < 100)
    sheets = study(pool, Model("x"), [20], 0, known="old")
    with pytest.raises(ValueError, match="gained others"):
        more = pool.assign(old=pool["y"].where(pool.index < 140))
        fit_sheet(sheets, more, model=Model("x", missing="omit"))


def test_a_deleted_row_that_was_drawn_again_is_named_when_it_comes_back(pool):
    (first,) = study(pool[:40], Model(), [20], 0)
    second = choose_rows(pool[:40], Model(), 21, after=first[1:], rng=0).assign(label=1)
    with pytest.raises(
        ValueError, match=rf"round 2 drew pool_row \[{first['pool_row'][0]}\] again"
    ):
        fit_sheet([first, second], pool[:40])
