import runpy

import numpy as np


def test_the_example_plants_a_label_in_another_network():
    found = runpy.run_path("examples/own_model.py")
    shape, y, swapped = found["site"].geometry, found["y"], found["swapped"]
    code = found["site"].code(found["h"])
    assert np.mean(swapped == y[::-1]) > 0.97 and np.mean(swapped == y) < 0.6
    assert shape.surface_coverage(code, y) > 0.95 and np.abs(shape.radius(code) - shape.class_radius(y)).mean() < 0.1
