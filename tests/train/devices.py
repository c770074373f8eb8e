"""Values for a test's `device` parameter."""

import pytest
import torch

_NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
CUDA = pytest.param("cuda", marks=[pytest.mark.gpu, _NEEDS_CUDA])
DEVICES = ["cpu", CUDA]
