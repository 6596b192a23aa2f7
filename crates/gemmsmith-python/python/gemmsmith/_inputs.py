"""What a product reads, apart from `out`. Every call passes through here, so this builds no more than a tuple."""

from typing import Any

from ._layout import Layout
from ._quantized import Quantized, view_of_weights
from ._scales import Scales
from ._spaces import Host, Mode, Resident, Space, View, kind_of, space_of, space_of_weights

Inputs = tuple[View, View, View | None, View | None, View | None]
"""a, b, the bias, and the scales of a and of b."""


def open_inputs(a: Any, b: Any, bias: Any, scales: Any, out: Any, device: Any, mode: Mode) -> tuple[Space, Inputs]:
    if scales is not None and not (isinstance(scales, (tuple, list)) and len(scales) == 2):
        raise TypeError("scales must be a pair: those of a, and those of b")
    a_scale, b_scale = scales or (None, None)
    a_is_weights = isinstance(a, Quantized)
    b_is_weights = isinstance(b, Quantized)
    arrays = [a.data if a_is_weights else a, b.data if b_is_weights else b]
    optional = [bias, a_scale, b_scale, out]
    space: Space
    weights_side = 0 if a_is_weights else 1
    weights = arrays[weights_side]
    activations = arrays[1 - weights_side]
    if a_is_weights != b_is_weights and stays_on_device(weights, activations):
        space, arrays[weights_side] = space_of_weights(weights, [activations, *optional], device, mode)
    else:
        space = space_of(arrays, optional, device, mode)
    return space, (
        view_of_weights(space, a, arrays[0], is_left=True) if a_is_weights else space.view(a),
        view_of_weights(space, b, arrays[1], is_left=False) if b_is_weights else space.view(b),
        None if bias is None else space.view(bias),
        None if a_scale is None else space.view(a_scale),
        None if b_scale is None else space.view(b_scale),
    )


def stays_on_device(weights: Any, activations: Any) -> bool:
    """Whether the weights lie on a device, to which NumPy's activations must go."""
    if isinstance(weights, Resident):
        return True
    return kind_of(activations.__class__) is Host and kind_of(weights.__class__) is not Host


def layouts_of(inputs: Inputs) -> tuple[Layout, Layout, Layout | None, Scales]:
    """The first fields of a request."""
    a, b, bias, a_scale, b_scale = inputs
    return a.layout, b.layout, bias and bias.layout, (a_scale and a_scale.layout, b_scale and b_scale.layout)
