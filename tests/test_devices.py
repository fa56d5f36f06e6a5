"""Other device layouts, each in processes of its own."""

import os
import re
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial

import jax
import jax.export
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax import interventions, workflow
from manifold_jax.training import TrainingData
from manifold_jax.training.devices import seed_mesh
from manifold_jax.training.fit import _params, _start, prepare, train_epoch

OPTIONS = {"seeds": 5, "steps": 20, "batch_size": 32}
SCRIPT = f"""
import logging, sys, time, jax
logging.basicConfig()
logging.getLogger("manifold_jax").setLevel("INFO")
if sys.argv[2:]:
    address, host = sys.argv[2:]
    local = dict(cluster_detection_method="deactivate", coordinator_bind_address=address)
    jax.distributed.initialize(address, 2, int(host), **local)
    jax.devices()
    time.sleep(40 * int(host))  # as if it were still embedding; a collective waits for 30 s
import manifold_jax as mj
from tests.toy import toy_data
mj.train(toy_data(), {{"a": "sphere"}}, sys.argv[1], **{OPTIONS})
"""


@pytest.fixture(scope="module")
def alone(data, tmp_path_factory):
    assert jax.device_count() == 1
    return mj.train(data, {"a": "sphere"}, tmp_path_factory.mktemp("alone"), **OPTIONS)


def started(devices, *arguments):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT, *arguments], env=environment, stderr=subprocess.PIPE, text=True
    )


def check_same_seeds(folder, alone):
    ours, theirs = (run.params["dense5"]["kernel"] for run in (mj.load(folder), alone))
    np.testing.assert_allclose(ours, theirs, atol=0.01)
    assert not np.allclose(ours[::-1], theirs, atol=1)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """Two hosts that are training, of which the second is late."""
    folder = tmp_path_factory.mktemp("hosts")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    processes = [started(2, folder, address, host) for host in "01"]
    yield folder, processes
    for process in processes:
        process.kill()


@pytest.mark.usefixtures("hosts")  # so that this test runs while the second host is late
def test_eight_devices_match_one(alone, tmp_path):
    log = (process := started(8, tmp_path)).communicate(timeout=300)[1]
    assert process.returncode == 0 and "5 seeds on 5 of 8 devices" in log, log
    check_same_seeds(tmp_path, alone)


def test_two_hosts_match_one_even_if_the_second_is_late(alone, hosts):
    for process in hosts[1]:
        log = process.communicate(timeout=300)[1]
        assert process.returncode == 0 and "4 of 4 devices (cpu) on 2 hosts" in log, log
    check_same_seeds(hosts[0], alone)


def rounded_products(function, *arguments):
    """Lower for TPU and GPU, and count the products that those would round."""
    module = jax.export.export(jax.jit(function), platforms=["tpu", "cuda"])(*arguments).mlir_module()
    products = re.findall("stablehlo.dot_general.*", module)
    assert products
    return sum("HIGHEST" not in product for product in products)


@pytest.mark.parametrize(("recipe", "shape"), [("gfal_plus", "helix"), ("sealed", "trefoil")])
def test_the_step_lowers_for_accelerators_at_full_precision(data, recipe, shape):
    stage = replace(mj.recipes.STAGES[recipe], steps=10)
    settings, _ = workflow.plan(data, {"a": shape, "b": "sphere"}, [stage], workflow.Options())
    rows, mesh = TrainingData.of(data, 1), seed_mesh(1)
    recipe, shared = prepare(settings, stage, rows)

    def train(names, shared):
        state, _ = train_epoch(recipe, mesh, _start(recipe, mesh, names, None, shared), names, shared, np.int32(0))
        return _params(recipe, mesh, state[0], shared)

    assert rounded_products(train, np.zeros((1, 2), np.uint32), jax.device_get(shared)) == 0
    assert rounded_products(jax.numpy.dot, data.test.x, data.test.x.T) > 0


def test_the_interventions_lower_for_accelerators(alone, data):
    site = alone.site("a")
    edits = [
        partial(interventions.ablate, site),
        lambda h: interventions.replace(site, h, np.ones(3)),
        lambda h: interventions.swap(site, h, h[:, ::-1]),
        lambda h: interventions.path(site, h, np.full(2, 0.5)),
        lambda h: interventions.steer(site, h, 1),
    ]
    assert rounded_products(lambda x: [alone.tail(edit(alone.hidden(x))) for edit in edits], data.test.x) == 0
