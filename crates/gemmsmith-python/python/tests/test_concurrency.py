"""Events, threads and forks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl
import pytest

import gemmsmith
from helpers import assert_same, run_python, to_device, values

COMPLETE = pyopencl.command_execution_status.COMPLETE


@pytest.mark.parametrize("step", [1, -1])
def test_pyopencls_events_are_waited_for_and_left(queue, step):
    unordered = pyopencl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    ours = pyopencl.CommandQueue(queue.context, properties=unordered)
    late = values((20, 20))
    gate = pyopencl.UserEvent(queue.context)
    a = to_device(ours, np.zeros_like(late))
    b = to_device(ours, late)
    a.add_event(pyopencl.enqueue_copy(queue, a.base_data, b.base_data, wait_for=[gate]))
    try:
        result = gemmsmith.matmul(a[::step], b)
        assert [event.command_execution_status == COMPLETE for event in result.events] == [False]
    finally:
        gate.set_status(COMPLETE)
    assert_same(result.get(), late[::step] @ late)


def test_threads_share_an_engine():
    squares = [values((30, 30), seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as threads:
        assert_same(np.stack(list(threads.map(gemmsmith.matmul, squares, squares))), np.matmul(squares, squares))


def test_other_threads_run_during_a_call(tmp_path):
    code = """
import sys, threading, gemmsmith, pyopencl, pyopencl.array
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
a, out = (pyopencl.array.zeros(queue, (3, 3), "float32") for _ in range(2))
gemmsmith.matmul(a, a, out)
go, ran = threading.Event(), []
other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
other.start()
# From here on, the other thread runs only if this one gives the GIL up.
sys.setswitchinterval(1000)
go.set()
gemmsmith.matmul(a, a, out, activation="relu")
had_run = bool(ran)
queue.finish()
assert had_run
"""
    run_python(code, tmp_path)


@pytest.mark.parametrize("is_used_first", [False, True])
def test_a_forked_child_works_or_gets_an_error(tmp_path, is_used_first):
    code = f"""
import os, sys, gemmsmith
if {is_used_first}:
    gemmsmith.matmul([2.0], [3.0])
if os.fork() == 0:
    try:
        print(gemmsmith.matmul([2.0], [3.0]))
    except RuntimeError as error:
        print(error)
    sys.exit()
assert os.wait()[1] == 0
assert gemmsmith.matmul([2.0], [3.0]) == 6
"""
    assert ("after a fork" if is_used_first else "6.0") in run_python(code, tmp_path).stdout


@pytest.mark.parametrize("is_used_first", [False, True])
def test_a_child_that_is_the_first_to_import_works_or_gets_an_error(tmp_path, is_used_first):
    code = f"""
import os, signal, sys, pyopencl
if {is_used_first}:
    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
if os.fork() == 0:
    signal.alarm(300)
    pyopencl.get_platforms()
    import gemmsmith
    try:
        print(gemmsmith.matmul([2.0], [3.0]), flush=True)
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
assert os.wait()[1] == 0
"""
    assert ("after a fork" if is_used_first else "6.0") in run_python(code, tmp_path).stdout
