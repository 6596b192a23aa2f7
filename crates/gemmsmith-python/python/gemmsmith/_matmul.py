"""`matmul` and `syrk`."""

from typing import Any, Literal

from ._devices import Device
from ._elements import check_whole, element_of, factor, promote
from ._inputs import Inputs, layouts_of, open_inputs
from ._native import OverlapError
from ._plan import Plan, Request, plan
from ._quantized import Array, Quantized
from ._shortcut import multiply_directly
from ._spaces import Space, View, space_of

Accuracy = Literal["ieee", "standard", "fast", "tf32"]
Activation = Literal["relu", "gelu", "gelutanh", "silu"]
Triangle = Literal["lower", "upper"]


def matmul(
    a: Array | Quantized[Array],
    b: Array | Quantized[Array],
    /,
    out: Array | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    scales: tuple[Array | None, Array | None] | None = None,
    bias: Array | None = None,
    activation: Activation | None = None,
    out_dtype: Any = None,
    accuracy: Accuracy = "standard",
    invariant: bool = False,
    device: Device | str | int | None = None,
) -> Array:
    """Computes `activation(alpha * (a @ b) + beta * out + bias)`, with the shapes and types of `numpy.matmul`.

    Arrays on a device are used where they lie, on their own queue or current stream. So are NumPy's, on a device that
    shares the host's memory; any other gets copies.

    Args:
        a: A vector, a matrix or a stack of matrices, from NumPy, PyOpenCL, PyTorch, CuPy or JAX; or `Quantized`.
        b: The same, from the same library.
        out: Where the result goes. It may overlap the other arrays.
        alpha: The factor of the product.
        beta: The factor of what `out` holds. If it is 0, that is not read.
        scales: For each of `a` and `b` that is fp8, an array that it is multiplied by, and None for any other. That of
            `a` broadcasts to its rows, as `(..., m, 1)`, and that of `b` to its columns, as `(..., 1, n)`.
        bias: An array that broadcasts to the result.
        activation: "gelu" uses erf, and "gelutanh" is its approximation.
        out_dtype: The type of the result. By default it is the narrowest that holds `a`, `b` and `bias`. fp8 and
            `Quantized` take the type of what they meet, or else float32. int8 gives int32.
        accuracy: The arithmetic of float32 and complex64 products.
        invariant: Whether an element's bits must not depend on the other rows and columns, or on the size of a batch.
        device: Where NumPy arrays are multiplied: one of `devices()`, its `id`, or a part of its name.

    Returns:
        `out`, or a new array of the same library.

    Raises:
        TypeError: If a type cannot be multiplied or stored, or the arrays come from different libraries.
        ValueError: If the shapes or the devices do not agree. `out` is then untouched.
    """
    mode = accuracy, bool(invariant)
    is_plain = out is scales is bias is activation is out_dtype is None
    result: Array
    if is_plain and type(alpha) is type(beta) is int and (alpha, beta) == (1, 0):
        result = multiply_directly(a, b, device, mode)
        if result is not None:
            return result
    space, inputs = open_inputs(a, b, bias, scales, out, device, mode)
    element = None if out_dtype is None else element_of(out_dtype)
    result = multiply(space, inputs, out, alpha, beta, element, activation, None)
    return result


def syrk(
    a: Array,
    /,
    out: Array | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    triangle: Triangle = "lower",
    accuracy: Accuracy = "standard",
    invariant: bool = False,
    device: Device | str | int | None = None,
) -> Array:
    """Computes one triangle of `alpha * (a @ a.mT) + beta * out`, in about half the time of the whole.

    The other triangle of `out` keeps its values, and that of a new array is 0. The rest is as for `matmul`.
    """
    space = space_of([a], [out], device, (accuracy, bool(invariant)))
    left = space.view(a)
    if len(left.layout.shape) < 2:
        raise ValueError(f"a has shape {left.layout.shape}, but needs at least two dimensions")
    if out is None:
        if factor("beta", beta):
            raise ValueError("beta multiplies out, and there is none")
        out = space.zeros(promote(left.layout.element), left.layout.shape[:-1] + left.layout.shape[-2:-1])
    right = View(left.layout.transposed(), left.start, left.owner)
    result: Array = multiply(space, (left, right, None, None, None), out, alpha, beta, None, None, str(triangle))
    return result


def multiply(
    space: Space,
    inputs: Inputs,
    out: Any,
    alpha: complex,
    beta: complex,
    element: str | None,
    activation: str | None,
    triangle: str | None,
) -> Any:
    alpha = factor("alpha", alpha)
    beta = factor("beta", beta)
    target = None if out is None else space.output(out, is_read=bool(beta or triangle))
    layouts = (*layouts_of(inputs), target and target.layout)
    is_complex = bool(alpha.imag or beta.imag)
    request = Request(*layouts, element, activation, triangle, bool(beta), is_complex)
    steps = plan(request)
    if steps.result.element == "int32":
        check_whole("alpha", alpha)
        check_whole("beta", beta)
    target = target or space.allocate(steps.result)
    with space:
        try:
            run(space, steps, inputs, target, alpha, beta)
        except OverlapError:
            run(space, plan(request._replace(out_overlaps=True)), inputs, target, alpha, beta)
        return space.deliver(target, out)


def run(space: Space, steps: Plan, inputs: Inputs, out: View, alpha: complex, beta: complex) -> None:
    if steps.is_empty:
        return
    a, b, bias, a_scale, b_scale = inputs
    target = space.allocate(steps.scratch) if steps.scratch else out
    c = space.allocate(steps.real_product.layout) if steps.real_product else target
    operands = [space.staged(a, steps.stage_a), space.staged(b, steps.stage_b), c]
    if steps.load:
        space.enqueue(steps.load, [out, target], target)
    if bias and steps.add_bias:
        space.enqueue(steps.add_bias, [bias, target], target, beta=beta)
        beta = 1
    elif bias:
        operands.append(space.staged(bias, steps.stage_bias))
    if a_scale:
        operands.append(space.staged(a_scale, steps.stage_scales[0]))
    if b_scale:
        operands.append(space.staged(b_scale, steps.stage_scales[1]))
    if steps.real_product:
        space.enqueue(steps.product, operands, c)
        space.enqueue(steps.real_product.conversion, [c, target], target, alpha, beta)
    else:
        space.enqueue(steps.product, operands, target, alpha, beta)
    if steps.store:
        space.enqueue(steps.store, [target, out], out)
