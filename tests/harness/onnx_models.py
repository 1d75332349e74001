"""Small ONNX models, written with ONNX's own helpers."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
