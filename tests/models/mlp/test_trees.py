import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_network

from fanin.models.mlp import placement
from fanin.models.mlp.trees import buffered, onto_trees
from fanin.models.mlp.wiring import Shape


@settings(max_examples=60)
@given(
    st.integers(1, 40),
    st.lists(st.integers(1, 20), max_size=3),
    st.integers(2, 9),
    st.integers(2, 5),
)
def test_trees_and_buffers_keep_the_function_within_the_limits(inputs, hidden, fan_in, fan_out):
    dense, x = random_network(Shape(hidden, "tanh"), inputs)
    limited = buffered(onto_trees(dense, fan_in), fan_out)
    assert limited.fan_in <= fan_in and limited.fan_out <= fan_out
    assert np.abs(limited.outputs(x) - dense.outputs(x)).max() < 1e-12


def test_kmeans_groups_inputs_that_vary_together():
    rng = np.random.default_rng(0)
    cause = rng.permutation(np.repeat(np.arange(6), 4))
    x = rng.normal(size=(300, 6))[:, cause] + 0.3 * rng.normal(size=(300, 24))
    groups = placement.alike_groups(placement.describe_inputs(x), 4, rng)
    assert sorted(groups.ravel()) == list(range(24))
    assert (cause[groups] == cause[groups[:, :1]]).all()


def test_groups_cover_inputs_that_do_not_divide_evenly():
    rng = np.random.default_rng(0)
    for groups in (
        placement.alike_groups(rng.random((10, 3)), 4, rng),
        placement.random_groups(10, 4, rng),
    ):
        assert groups.shape == (3, 4) and set(groups.ravel()) == set(range(10))


def test_exemplar_units_read_where_their_cluster_stands_out():
    x = np.repeat(np.kron(np.eye(4), np.ones(2)), 10, axis=0)
    wiring = placement.by_exemplars(x, 4, 2, np.random.default_rng(0))
    assert sorted(wiring.tolist()) == [[0, 1], [2, 3], [4, 5], [6, 7]]


def test_the_lattice_wraps_around():
    assert placement.lattice(4, 4, 3).tolist() == [[3, 0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 0]]
