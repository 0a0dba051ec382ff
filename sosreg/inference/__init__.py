"""Intervals, average effects and a test of shapes, for a fitted model.

`subjects` turns a model and its rows into a design, and `smoothing` fits that design without the shapes. `bands`,
`effects`, `prediction` and `testing` draw their conclusions from that fit. `inference` is the public class.
"""

from sosreg.inference.inference import Inference
from sosreg.inference.testing.verdict import ShapeTest

__all__ = ["Inference", "ShapeTest"]
