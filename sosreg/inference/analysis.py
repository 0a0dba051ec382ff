"""One model's smoother, and what has been computed from it so far."""

from functools import cached_property
from typing import Any

import numpy as np

from sosreg.inference.noise import Noise
from sosreg.inference.points import Smoothed
from sosreg.inference.prediction import Predictions
from sosreg.inference.smoothing.smoother import Smoother
from sosreg.inference.subjects.reading import sample_of
from sosreg.inference.subjects.subject import Subject

# The penalties that suit one point are divided by these. Bias that is small beside one point's error adds up over a
# stretch, while noise averages out.
FOR_PREDICTIONS = 1.0
FOR_POINTS = 1.0
FOR_POINTS_OF_FEW_ROWS = 2.0
FOR_BANDS = 10.0
FOR_AVERAGES = 100.0
FEW_ROWS = 200  # fewer can easily take a gentle curve for none


class Analysis:
    def __init__(self, subject: Subject, groups: Any) -> None:
        self.subject = subject
        self.smoother = Smoother(sample_of(subject, groups))
        self._smoothed: dict[float, Smoothed] = {}
        self._noises: dict[bool, Noise] = {}
        self._predictions: dict[bool, Predictions] = {}

    def smoothed(self, relaxation: float) -> Smoothed:
        if relaxation not in self._smoothed:
            fit = self.smoother.fit(relaxation, self._score_variances)
            self._smoothed[relaxation] = Smoothed(self.subject, self.smoother, fit)
        return self._smoothed[relaxation]

    def for_intervals(self, simultaneous: bool) -> Smoothed:
        if simultaneous:
            return self.smoothed(FOR_BANDS)
        return self.smoothed(FOR_POINTS_OF_FEW_ROWS if len(self.subject.rows) < FEW_ROWS else FOR_POINTS)

    def predictions(self, by_weight: bool) -> Predictions:
        if by_weight not in self._predictions:
            self._predictions[by_weight] = Predictions(self.smoothed(FOR_PREDICTIONS), self._noise(by_weight))
        return self._predictions[by_weight]

    def _noise(self, by_weight: bool) -> Noise:
        if by_weight not in self._noises:
            self._noises[by_weight] = Noise(self.subject, self.smoother, by_weight)
        return self._noises[by_weight]

    @cached_property
    def _score_variances(self) -> np.ndarray | None:
        """What to expect of each row's squared score. A loss that is not quadratic has its curvature to go by."""
        sample = self.smoother.sample
        if sample.loss.needs_rows:
            return None
        return np.asarray(sample.weights**2 * self._noise(by_weight=self.subject.weights is not None).variances())
