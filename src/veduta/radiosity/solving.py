"""Summing the bounces: H = H₁ + F ρ H, for the light H that arrives at each site."""

import numpy as np
from numpy.typing import NDArray

from veduta.radiosity.matrices import Exchange

_TOLERANCE = 5e-5  # on the mean relative change
_DARK = 1e-3  # of the mean light. Darker places need not be exact.
_MOST_STEPS = 128
# A closed white room has no finite answer. It gets the light of about a thousand bounces.
_MOST_KEPT = 0.999


def bounced_light(
    factors: Exchange,
    albedo: NDArray[np.float64],
    direct: NDArray[np.float64],
    areas: NDArray[np.float64],
    bounces: int | None,
) -> NDArray[np.float64]:
    """(N, 3) all that arrives after one reflection or more. `bounces` counts direct light as the first.

    Soon each bounce is the last one times a constant, and then the rest is a geometric series. That is why
    a bright room takes hardly more steps than a dark one.
    """
    total, estimate, latest = np.zeros_like(direct), np.zeros_like(direct), direct
    if bounces is not None:
        for _ in range(bounces - 1):
            latest = factors.times(albedo * latest)
            total += latest
            if (latest <= 1e-7 * total).all():
                break
        return total
    weights = areas / (areas.sum() or 1)

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Not by BLAS, whose sums depend on its number of threads."""
        return np.asarray(np.einsum("i,i...", weights, values))

    for _ in range(_MOST_STEPS):
        # Light that goes to and fro between two surfaces keeps a constant share only over two bounces.
        odd = factors.times(albedo * latest)
        before, latest = mean(latest), factors.times(albedo * odd)
        total += odd + latest
        kept = np.minimum(np.divide(mean(latest), before, out=np.zeros(3), where=before > 0), _MOST_KEPT**2)
        previous, estimate = estimate, total + (odd + latest) * (kept / (1 - kept))
        light = (estimate + direct).sum(axis=1)
        change = np.abs(estimate - previous).sum(axis=1) / (light + _DARK * mean(light) + 1e-300)
        if mean(change) <= _TOLERANCE:
            break
    return estimate
