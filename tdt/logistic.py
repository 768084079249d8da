"""L2-regularized logistic regression, which can start from prior weights or add to fixed logits."""

import numpy as np
from scipy.sparse import sparray
from scipy.special import expit

# L-BFGS options. Segmentation stops early, because its models have up to 2**18 weights.
EARLY_STOPPING = {"maxiter": 30, "maxcor": 5}
CONVERGENCE = {"maxiter": 1000, "maxcor": 30, "ftol": 1e-13, "gtol": 1e-7}


def compute_log_loss(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the loss of each sample. `logits` and the Boolean `labels` have shape (n_samples,)."""
    return np.logaddexp(0, logits) - labels * logits


def fit_logistic(
    features: sparray | np.ndarray,
    labels: np.ndarray,
    l2_penalty: float,
    *,
    sample_weights: np.ndarray | float = 1,
    offsets: np.ndarray | float = 0,
    prior_weights: np.ndarray | None = None,
    initial_weights: np.ndarray | None = None,
) -> np.ndarray:
    """Minimize sum(sample_weights * log loss) + l2_penalty * |weights - prior_weights|² / 2 by L-BFGS.

    Parameters
    ----------
    features : array of shape (n_samples, n_features)
    labels : Boolean array of shape (n_samples,)
    l2_penalty : precision of the Gaussian prior on each weight
    sample_weights : array of shape (n_samples,), or one weight for all samples
    offsets : array of shape (n_samples,), or one value, added to the logits
    prior_weights : array of shape (n_features,)
        The prior's mean and the starting point. If given, no intercept is fitted and the optimizer runs to
        convergence. If None, the mean is 0, an unpenalized intercept is fitted and the optimizer stops early.
    initial_weights : array of shape (n_features + 1,), the starting point if `prior_weights` is None

    Returns
    -------
    Array of shape (n_features,), or (n_features + 1,) with the intercept last.
    """
    from scipy.optimize import minimize

    feature_count, has_intercept = features.shape[1], prior_weights is None
    if prior_weights is not None:
        features, initial_weights = features.astype(float), prior_weights.astype(float)
    elif initial_weights is None:
        base_logit = np.log((labels.sum() + 0.5) / ((~labels).sum() + 0.5))
        initial_weights = np.append(np.zeros(feature_count), base_logit)

    def compute_loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercept = values[:feature_count], values[feature_count:].sum()
        deviations = weights if prior_weights is None else weights - prior_weights
        logits = features @ weights.astype(features.dtype) + intercept + offsets
        residuals = (sample_weights * (expit(logits) - labels)).astype(features.dtype)
        loss = (
            np.sum(sample_weights * compute_log_loss(logits, labels)) + l2_penalty / 2 * (deviations**2).sum()
        )
        gradient = features.T @ residuals + l2_penalty * deviations
        return loss, np.append(gradient, residuals.sum()) if has_intercept else gradient

    options = EARLY_STOPPING if has_intercept else CONVERGENCE
    return minimize(
        compute_loss_and_gradient, initial_weights, jac=True, method="L-BFGS-B", options=options
    ).x
