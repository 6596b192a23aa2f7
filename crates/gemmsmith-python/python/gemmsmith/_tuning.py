"""`tune`."""

import sys
import time
from dataclasses import dataclass
from typing import Any

from ._command import COMMAND
from ._devices import Device
from ._elements import element_of, factor
from ._inputs import layouts_of, open_inputs
from ._matmul import Accuracy, Activation
from ._plan import Request, plan
from ._quantized import Array, Quantized


@dataclass(frozen=True)
class Tuned:
    """What a search has stored.

    Attributes:
        problem: The problem, as the command takes it.
        params: The parameters of its fastest kernel.
        seconds: The time of one call.
        untuned_seconds: That of the cost model's choice; None if it was not timed.
        is_stored: Whether the times are those of an earlier search, which was long enough.
    """

    problem: str
    params: str
    seconds: float | None
    untuned_seconds: float | None
    is_stored: bool = False


def tune(
    a: Array | Quantized[Array],
    b: Array | Quantized[Array],
    /,
    out: Array | None = None,
    *,
    seconds: float = 10,
    progress: bool = True,
    alpha: complex = 1,
    beta: complex = 0,
    scales: tuple[Array | None, Array | None] | None = None,
    bias: Array | None = None,
    activation: Activation | None = None,
    out_dtype: Any = None,
    accuracy: Accuracy = "standard",
    device: Device | str | int | None = None,
) -> Tuned:
    """Searches for the fastest kernel for what `matmul` would do with these arguments, and saves it.

    Later calls use it, and so do other programs. No array is changed. A problem that has had this many `seconds`
    already is not searched again. `progress` is shown on standard error. Ctrl-C saves the best so far, and then raises
    KeyboardInterrupt. It does not take `invariant`, because the winner serves every later call.
    """
    space, inputs = open_inputs(a, b, bias, scales, out, device, (accuracy, False))
    alpha = factor("alpha", alpha)
    beta = factor("beta", beta)
    has_beta = bool(beta)
    is_complex = bool(alpha.imag or beta.imag)
    target = None if out is None else space.output(out, is_read=False).layout
    element = None if out_dtype is None else element_of(out_dtype)
    steps = plan(Request(*layouts_of(inputs), target, element, activation, None, has_beta, is_complex))
    if steps.is_empty:
        raise ValueError(f"the result has shape {steps.result.shape}, so there is nothing to tune")
    line = ProgressLine(seconds, progress)
    try:
        return Tuned(*space.engine.tune(steps.product, seconds, has_beta or bool(steps.add_bias), COMMAND, line.show))
    finally:
        line.end()


class ProgressLine:
    """One line, which is written again each second."""

    def __init__(self, seconds: float, is_shown: bool) -> None:
        self.seconds = seconds
        self.is_shown = is_shown
        self.started = time.monotonic()
        self.last_shown: int | None = None

    def show(self, candidates: int, best: float | None) -> None:
        elapsed = int(time.monotonic() - self.started)
        if self.is_shown and elapsed != self.last_shown:
            self.last_shown = elapsed
            fastest = "" if best is None else f", best {best * 1e3:8.3f} ms"
            text = f"tuning: {elapsed} of {self.seconds:g} s, {candidates} candidates{fastest}"
            print("\r" + text, end="", file=sys.stderr, flush=True)

    def end(self) -> None:
        if self.last_shown is not None:
            print(file=sys.stderr)
