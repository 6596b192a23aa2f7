"""`tune`, in processes with tuning files of their own."""

from helpers import run_python

START = "import gemmsmith, numpy; a = numpy.ones((24, 24), 'float32')\n"


def test_the_winner_is_saved_and_used(tmp_path):
    code = START + "tuned = gemmsmith.tune(a, a, alpha=2, seconds=1); assert (gemmsmith.matmul(a, a) == 24).all()\n"
    code += "print(tuned.params, tuned.problem, tuned.untuned_seconds, tuned.is_stored)"
    tuned = run_python(code, tmp_path, GEMMSMITH_CACHE=tmp_path / "tunings.ron")
    assert "tuning: 0 of 1 s" in tuned.stderr
    assert tuned.stdout.split("_")[0] + "_" in (tmp_path / "tunings.ron").read_text()
    again = run_python(code, tmp_path, GEMMSMITH_CACHE=tmp_path / "tunings.ron")
    assert tuned.stdout.split()[1].startswith("24x24x24:") and tuned.stdout.endswith("False\n")
    assert again.stdout == tuned.stdout.replace("False", "True")


def test_ctrl_c_stops_it(tmp_path):
    code = """
import signal, threading
gemmsmith.matmul(a, a)
threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
try:
    gemmsmith.tune(a, a, seconds=10_000, progress=False)
except KeyboardInterrupt:
    print(gemmsmith.matmul(a, a)[0, 0])
"""
    stopped = run_python(START + code, tmp_path, GEMMSMITH_CACHE=tmp_path / "tunings.ron")
    assert (stopped.stdout, stopped.stderr) == ("24.0\n", "")
    assert "params" in (tmp_path / "tunings.ron").read_text()
