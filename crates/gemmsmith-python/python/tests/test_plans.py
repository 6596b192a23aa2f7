"""What is copied, and how many products a call takes."""

import csv

from helpers import run_python


def problems_of(call, directory):
    """The problems that an engine gets for a call on device arrays, which fails if any is copied."""
    code = f"""
import gemmsmith, gemmsmith._layout, pyopencl, pyopencl.array
gemmsmith._layout.Conversion = None
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
zeros = lambda *shape: pyopencl.array.zeros(queue, shape, "float32")
gemmsmith.matmul({call}).finish()
"""
    run_python(code, directory, GEMMSMITH_RECORD=directory / "record.csv")
    with open(directory / "record.csv") as record:
        return [tuple(int(row[size]) for size in ("m", "n", "k", "batch")) for row in csv.DictReader(record)]


def test_a_stack_with_shared_weights_is_one_tall_product(tmp_path):
    assert problems_of("zeros(2, 3, 5, 7), zeros(4, 7).T, bias=zeros(4)", tmp_path) == [(30, 4, 7, 1)]


def test_weights_by_a_stack_of_vectors_are_one_wide_product(tmp_path):
    assert problems_of("zeros(4, 7), zeros(2, 3, 7, 1)", tmp_path) == [(4, 6, 7, 1)]


def test_attention_heads_are_one_batch_where_they_lie(tmp_path):
    call = "zeros(2, 5, 3, 8).transpose((0, 2, 1, 3)), zeros(2, 6, 3, 8).transpose((0, 2, 3, 1))"
    assert problems_of(call, tmp_path) == [(5, 6, 8, 6)]


def test_plans_hold_no_memory_for_each_product_of_a_stack(tmp_path):
    code = """
import gemmsmith, numpy as np, os
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
multiply = lambda count: gemmsmith.matmul(np.ones((count, 1, 1, 2), "float32"), np.ones((500, 2, 1), "float32"))
for count in range(560, 550, -1):
    multiply(count)
before = resident()
for count in range(550, 510, -1):
    assert (multiply(count) == 2).all()
print((resident() - before) >> 20)
"""
    assert int(run_python(code, tmp_path).stdout) < 100


def test_a_record_has_every_call_once_the_process_has_exited(tmp_path):
    code = "import gemmsmith, numpy\na = numpy.ones((4, 4), 'float32')\nfor _ in range(1001): gemmsmith.matmul(a, a)"
    run_python(code, tmp_path, GEMMSMITH_RECORD=tmp_path / "record.csv")
    with open(tmp_path / "record.csv") as record:
        assert [(int(row["beta"]), int(row["calls"])) for row in csv.DictReader(record)] == [(0, 1001)]
