"""The classic behaviour of `NDArray`, and the calls of operators."""

import threading

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet import autograd, nd
from mxnet_oracle import Op, records


def listed(array):
    return array.asnumpy().tolist()


def grid():
    return nd.array(np.arange(12).reshape(3, 4))


def is_one_classic_node(case):
    return (
        isinstance(case, Op)
        and len(case.build(1)[0]["nodes"]) - 1 == len(case.variables) == len(case.inputs)
        and case.options.values
        and not (case.numpy or case.subgraphs or case.options.oracle)
    )


@pytest.mark.parametrize("family", records.FAMILIES)
def test_operators_give_what_mxnet_recorded(family):
    for case in filter(is_one_classic_node, records.cases_of(family)):
        record = records.read(family)[case.key]
        dtype = "float64" if "float64" in record else case.options.dtypes[0]
        dtypes = case.input_dtypes(dtype)
        arrays = {k: nd.array(v, dtype=dtypes.get(k, dtype)) for k, v in case.arrays().items()}
        function = getattr(nd._internal if case.op.startswith("_") else nd, case.op)
        with autograd.pause(train_mode=case.options.train):
            outputs = function(*arrays.values(), **case.attributes)
        outputs = outputs if isinstance(outputs, list) else [outputs]
        arrays |= {f"y{i}": output for i, output in enumerate(outputs)}
        for name in record[dtype].keys() & arrays.keys():
            norm, *sums = record[dtype][name]
            tolerance = case.options.tolerance * (1e-2 if dtype == "float16" else 1e-5) * (1 + norm)
            found = records.digest(arrays[name].asnumpy())[1:]
            np.testing.assert_allclose(found, sums, rtol=0, atol=tolerance, err_msg=case.name)


def test_arguments_go_by_position_or_by_name():
    x, weight = nd.array([[1, 2]]), nd.array([[3, 4]])
    assert listed(nd.FullyConnected(x, weight, None, 1, True)) == [[11]]
    assert listed(nd.FullyConnected(bias=nd.ones(1), weight=weight, data=x, num_hidden=1)) == [[12]]
    assert listed(nd.sum(x, None, True, name="total")) == [[3]]
    assert listed(nd.take(a=x[0], indices=nd.array([1]))) == [2]
    assert nd.tile(x, reps=(np.int64(2), 1)).shape == (2, 2)
    assert nd.cast(x, np.int32).dtype is np.int32
    assert listed(nd.linalg.gemm2(x, weight, False, True, 2)) == [[22]]


def test_out_is_written_and_returned():
    x = grid()
    row = x[0]
    assert nd.negative(x[1], out=row) is row
    assert listed(x)[0] == [-4, -5, -6, -7]
    assert nd.random.uniform(20, 21, out=x).min().asscalar() >= 20


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nd.relu(np.ones(2)), "relu: the input 0 must be of type NDArray, not ndarray"),
        (lambda: nd.dot(grid()), "dot: the input 'rhs' is missing"),
        (lambda: nd.sum(grid(), axes=1), "attribute 'axes' of the operator 'sum'"),
        (lambda: nd.sum(grid(), 0, axis=1), "two values for 'axis'"),
        (lambda: nd.FullyConnected(grid(), grid(), grid(), 3, True), "no input 'bias'"),
        (lambda: nd.clip(grid(), 0), "clip: the attribute 'a_max' is missing"),
        (lambda: nd.relu(grid(), out=nd.ones(4)), r"shape \(3, 4\) to shape \(4,\)"),
        (lambda: nd.linalg.potrf, "mx.nd.linalg.potrf is not covered"),
        (lambda: grid() + np.ones(4), "NDArray and ndarray"),
        (lambda: grid().asscalar(), "not a scalar"),
        (lambda: grid().tostype("csr"), "sparse storage"),
        (lambda: nd.sparse.zeros, "mx.nd.sparse.zeros"),
        (lambda: mx.gpu(1), r"mx.gpu\(1\)"),
    ],
)
def test_a_bad_call_names_its_cause(call, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        call()


def test_results_have_an_axis_and_the_dtype_of_the_input():
    x = nd.array(np.array([3, -7]))
    assert (x.dtype, x[0].shape, x.sum().shape) == (np.float32, (1,), (1,))
    assert (listed(x > 0), (x > 0).dtype) == ([1, 0], np.float32)
    assert listed(x.astype("int32") / 2) == [1, -3]
    assert listed(np.float32(1) - x) == [-2, 8]
    assert repr(x) == "\n[ 3. -7.]\n<NDArray 2 @cpu(0)>"


def test_asnumpy_is_a_writable_copy():
    x = nd.ones(2)
    x.asnumpy()[0] = 5
    assert listed(x) == [1, 1]


def test_reshape_takes_codes():
    x = nd.zeros((2, 3, 4))
    assert x.reshape(0, -1).shape == (2, 12)
    assert x.reshape((-3, -4, 2, -1)).shape == (6, 2, 2)
    assert x.reshape(shape=(-1, 0), reverse=True).shape == (6, 4)


def test_arrays_of_floats_are_indices():
    x = grid()
    assert listed(x[nd.array([2, 0]), [1, 3]]) == [9, 3]
    x[nd.array([1]), :2] = [7, 8]
    assert listed(x[1]) == [7, 8, 6, 7]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1],
        lambda x: x[1:],
        lambda x: x[2, 1:3],
        lambda x: x[:],
        lambda x: x[None, 1, ...],
        lambda x: x.reshape((2, 6))[1][2:].reshape((2, 2))[1],
    ],
)
def test_a_view_and_its_parent_see_each_others_writes(view):
    x, expected = grid(), grid().asnumpy()
    for whole in (x, expected):
        part = view(whole)
        part *= 2
        whole += 1
        part[-1] = 50
    assert (listed(x), listed(view(x))) == (expected.tolist(), view(expected).tolist())
    part = view(x)
    x[:] = 3
    assert (part.asnumpy() == 3).all()


@pytest.mark.parametrize(
    "copied",
    [lambda x: x[:, 1], lambda x: x[::2], lambda x: x[[0]], lambda x: x.T, nd.identity, nd.array],
)
def test_what_mxnet_copies_passes_no_write_on(copied):
    x = grid()
    copied(x)[:] = -1
    assert listed(x) == listed(grid())


def test_chained_and_augmented_writes_happen_once():
    x = nd.zeros((2, 2))
    x[0][1] = 5
    x[0] += 1
    x[:, 0] += 10
    x.detach()[1, 1] = 2
    assert listed(x) == [[11, 6], [10, 2]]


def test_a_long_run_of_views_stays_usable():
    x = rest = nd.zeros(1500)
    while len(rest) > 1:
        rest = rest[1:]
    rest[:] = 1
    assert listed(x[-2:]) == [0, 1]


def test_threads_that_fill_their_own_rows_lose_nothing():
    x = nd.zeros((4, 20000))
    threads = [
        threading.Thread(target=x.__setitem__, args=(i, nd.full(20000, i))) for i in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert listed(x.mean(axis=1)) == [0, 1, 2, 3]


def test_from_numpy_passes_writes_on():
    source = np.zeros(2)
    nd.from_numpy(source)[1] = 4
    assert source.tolist() == [0, 4]


def test_a_context_is_a_label_that_results_keep():
    with mx.cpu(1):
        x = nd.ones(2)
    assert ((x + 1).context, mx.current_context(), mx.num_gpus()) == (mx.cpu(1), mx.cpu(0), 0)
    assert x.as_in_context(mx.cpu(1)) is x
    x.as_in_context(mx.cpu())[:] = 0
    assert listed(x) == [1, 1]


def test_a_seed_repeats_the_draws():
    def draw():
        mx.random.seed(7)
        return listed(nd.random.normal(nd.array([0, 100]), nd.ones(2), shape=500).mean(axis=1))

    assert draw() == draw() == pytest.approx([0, 100], abs=0.2)


def test_control_flow_runs_as_python_does():
    sums, total = nd.contrib.foreach(lambda x, s: (x + s, x + s), nd.arange(4), nd.zeros(1))
    assert (listed(sums), listed(total)) == ([[0], [1], [3], [6]], [6])
    seen, (last,) = nd.contrib.while_loop(
        lambda i: i < 3, lambda i: ([i], [i * 2]), [nd.ones(1)], max_iterations=3
    )
    assert (listed(seen[0]), listed(last)) == ([[1], [2], [0]], [4])
    assert nd.contrib.cond(last < 0, lambda: "then", lambda: "else") == "else"
