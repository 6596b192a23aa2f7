"""PyTorch, CuPy and JAX on a real GPU: `pytest --noconftest crates/gemmsmith-python/python/tests/gpu`."""

import cupy
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import gemmsmith

LIBRARIES = {
    "torch": (lambda array: torch.from_numpy(array).cuda(), lambda tensor: tensor.cpu().numpy()),
    "cupy": (cupy.asarray, cupy.asnumpy),
    "jax": (jnp.asarray, np.asarray),
}


def values(*shape):
    return np.random.default_rng(len(shape)).integers(-3, 4, shape).astype("float32")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("dtype", ["float32", "float16", "complex64"])
@pytest.mark.parametrize(
    "left, right", [((700, 300), (300, 500)), ((2, 1, 9, 33), (3, 33, 5)), ((33,), (33,)), ((4, 0), (0, 5))]
)
def test_products(library, dtype, left, right):
    send, fetch = LIBRARIES[library]
    a = values(*left).astype(dtype)
    b = values(*right)
    result = gemmsmith.matmul(send(a), send(b))
    assert type(result) is type(send(a))
    np.testing.assert_array_equal(fetch(result), a @ b, strict=True)


@pytest.mark.parametrize("accuracy", ["standard", "fast"])
@pytest.mark.parametrize("side", [1024, 1531])
@pytest.mark.parametrize("bias_shape", [(1, -1), (-1, 1)])
def test_a_gram_matrix_gets_an_epilogue_that_is_not_symmetric(accuracy, side, bias_shape):
    x = torch.from_numpy(values(side, 2000)).cuda()
    old = torch.from_numpy(values(side, side)).cuda()
    bias = torch.from_numpy(values(side).reshape(bias_shape)).cuda()
    expected = (2 * (x.double() @ x.double().T) + 3 * old + bias).relu()
    gemmsmith.matmul(x, x.T, old, alpha=2, beta=3, bias=bias, activation="relu", accuracy=accuracy)
    assert torch.equal(old.double(), expected)


@pytest.mark.parametrize("library", LIBRARIES)
def test_routines(library):
    send, fetch = LIBRARIES[library]
    a = values(300, 300)
    x = values(300, 40)
    np.testing.assert_array_equal(fetch(gemmsmith.syrk(send(a))), np.tril(a @ a.T))
    lower = np.tril(a) + 512 * np.eye(300, dtype="float32")
    np.testing.assert_allclose(fetch(gemmsmith.trsm(send(lower), send(lower @ x))), x, atol=1e-5)
    stack = np.tril(values(1000, 8, 8), -1) + np.eye(8, dtype="float32")
    for lower in stack, stack[0]:
        x = values(1000, 8, 3)
        np.testing.assert_array_equal(fetch(gemmsmith.trsm(send(lower), send(lower @ x))), x)


@pytest.mark.parametrize("library", LIBRARIES)
def test_weights_in_blocks_and_int8(library):
    send, fetch = LIBRARIES[library]
    weights = values(300, 64)
    x = values(5, 64)
    scales = np.ones((300, 2, 1), "float16").view("uint8")
    data = np.concatenate([scales, weights.astype("int8").view("uint8").reshape(300, 2, 32)], -1).reshape(300, 68)
    found = gemmsmith.matmul(send(x.astype("float16")), gemmsmith.Quantized(send(data), "q8_0").T)
    np.testing.assert_array_equal(fetch(found), (x @ weights.T).astype("float16"), strict=True)
    if library != "jax":
        found = send(x) @ gemmsmith.Quantized(send(data), "q8_0").T
        np.testing.assert_array_equal(fetch(found), x @ weights.T, strict=True)
    for on_device in gemmsmith.Quantized(send(data), "q8_0"), gemmsmith.Quantized(data, "q8_0").to_device("cuda:0"):
        np.testing.assert_array_equal(x @ on_device[100:].T, x @ weights[100:].T, strict=True)
    found = gemmsmith.matmul(send(x.astype("int8")), send(weights.astype("int8")).T)
    np.testing.assert_array_equal(fetch(found), (x @ weights.T).astype("int32"), strict=True)


def test_scaled_fp8():
    a = torch.from_numpy(values(300, 64)).cuda()
    scale = torch.from_numpy(values(300, 1)).cuda()
    tiny = a.to(torch.float8_e4m3fn)
    assert torch.equal(gemmsmith.matmul(tiny, tiny.T, scales=(scale, scale.T)), (a * scale) @ (a * scale).T)


def test_reversed_and_overlapping_cupy_arrays_on_a_stream():
    with cupy.cuda.Stream(non_blocking=True):
        a = cupy.asarray(values(500, 500))
        expected = a[::-1] @ a + a
        assert bool((gemmsmith.matmul(a[::-1], a, out=a, beta=1) == expected).all())


def test_torchs_views_and_gradients():
    a = torch.randn(64, 64, dtype=torch.complex64, device="cuda")
    torch.testing.assert_close(gemmsmith.matmul(a.mH, a), a.mH @ a, rtol=0, atol=1e-4)
    weights = torch.ones(8, 8, dtype=torch.bfloat16, device="cuda", requires_grad=True)
    with pytest.raises(ValueError, match="requires gradients"):
        gemmsmith.matmul(weights, weights)
    with torch.no_grad():
        assert gemmsmith.matmul(weights, weights, out_dtype=torch.float32).eq(8).all()
    with pytest.raises(ValueError, match="one CUDA device"):
        gemmsmith.matmul(a, a.cpu())


def test_a_graph_replays_a_call():
    a = torch.zeros(1024, 1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    # JAX has a thread that polls its streams, which would spoil a capture in the default mode.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        result = gemmsmith.matmul(a, a[:, ::2], activation="relu")
    a.fill_(2)
    graph.replay()
    assert result.eq(4096).all()


def test_numpy_arrays_through_cuda():
    a = values(300, 200)
    np.testing.assert_array_equal(gemmsmith.matmul(a, a.T, device="cuda:0"), a @ a.T)
