from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tfcvae
from tests import samples
from tfcvae._explain.features import Features, as_series
from tfcvae._explain.modalities import explainer_of
from tfcvae._explain.modalities.arrays import Entry
from tfcvae._explain.reasons.occlusion import occlusion
from tfcvae._jobs.explain import reasons_for


def test_a_columns_reason_is_what_other_rows_values_in_its_cell_do(table_run):
    explainer, rows = explainer_of(table_run), table_run.read(samples.applications(8, seed=4))
    features, batch = explainer.features, explainer.batch(rows)
    reasons = explainer.reasons(batch, 99)
    for feature, column in enumerate(features.columns):
        options, expected = features.resets(feature), 0
        for value, share in zip(options.values, options.weights, strict=True):
            reset = rows.inputs.assign(**{column.name: as_series(column, [value] * len(rows))})
            odds, _ = explainer.predictor.log_odds(table_run.schema.transform(reset), batch.labels)
            expected += share / (1 + np.exp(-odds))
        np.testing.assert_allclose(reasons.without[reasons.feature == column.name], expected, 1e-4)


@pytest.mark.parametrize("width", [33, 128, 3000])
def test_a_wide_rows_reasons_are_found_without_gradients(width):
    random = np.random.default_rng(0)
    slopes, strong = random.normal(0, 0.01, width), random.choice(width, 3, replace=False)
    slopes[strong] = 3, 2, 1
    linear = SimpleNamespace(log_odds=lambda x, labels: (x @ slopes, None))
    reference = SimpleNamespace(mean_input=np.zeros(width), typical=np.zeros((11, width)))
    columns = [Entry(name=str(i), start=i, mean=0, scale=1) for i in range(width)]
    features = Features(linear, reference, columns, [column.name for column in columns])
    ranked, weights, _ = occlusion(features, np.ones((2, width), np.float32), np.zeros(2, int), 3)
    assert (ranked == strong).all()
    np.testing.assert_allclose(weights, [[3, 2, 1]] * 2, atol=0.1)


def test_every_batch_gets_the_same_columns_and_the_reasons_that_explain_gives(text_run):
    rows = text_run.read(pd.DataFrame({"text": ["zzz", "rocket", "a goal and soup today"]}))
    labels = text_run.predict(rows)["prediction"].to_numpy()
    reasons = reasons_for(text_run, 2)
    whole = reasons(rows, labels)
    assert list(whole) == list(reasons(rows.take([]), labels[:0]))
    for i, each in enumerate(tfcvae.explain(text_run, rows, reasons=2, counterfactuals=False)):
        alone = reasons(rows.take([i]), labels[[i]])
        assert list(alone) == ["reason_1", "weight_1", "reason_2", "weight_2"]
        for row in (alone.iloc[0], whole.iloc[i]):
            assert row.iloc[::2].dropna().tolist() == list(map(str, each.reasons))
            weights = [reason.weight for reason in each.reasons]
            assert row.iloc[1::2].dropna().tolist() == pytest.approx(weights, abs=1e-3)
