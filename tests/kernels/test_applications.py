"""The built-in applications. `benchmarks/applications.py --device dry` runs all their layouts."""

import pytest

from acta_ray.spec.usage import unused_parameters
from tests.descriptions import verified
from tests.kernels.catalogue import builtin, space_of


@pytest.mark.parametrize("name", ["particles", "image_pipeline"])
def test_an_application_matches_its_reference_with_every_choice_changed(name):
    kernel = builtin(name)
    lasts = {name: values[-1] for name, values in kernel.description.params.items()}
    assert lasts in space_of(name) and unused_parameters(kernel) == []
    error, fault = verified(kernel, **lasts)
    assert fault is None and error < 1e-5
