import numpy as np
import pytest

from tdt.segmentation.trees import TreeEnsemble, create_estimator


def test_predictions_match_scikit_learn():
    generator = np.random.default_rng(0)
    rows, unseen = generator.normal(size=(2, 600, 5)).astype(np.float32)
    model = create_estimator(20).fit(rows, rows[:, 0] * rows[:, 1] + rows[:, 2] > 0)
    assert TreeEnsemble.from_estimator(model).predict_logits(unseen) == pytest.approx(
        model.decision_function(unseen), abs=1e-5
    )
