"""The twin's kernels call those of other files, which Numba's cache does not watch by itself."""

import subprocess
import sys


def test_a_cached_kernel_follows_a_change_two_files_away(tmp_path):
    def write(name, imports, result):
        head = f"from fanin._util.arrays import kernel\n{imports}\n"
        (tmp_path / f"{name}.py").write_text(f"{head}@kernel\ndef {name}():\n    return {result}\n")

    def result_and_cache_hits():
        code = "from top import top; print(top(), len(top.stats.cache_hits))"
        code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {code}"
        return subprocess.check_output([sys.executable, "-B", "-c", code], text=True).split()

    write("top", "from middle import middle", "middle()")
    write("middle", "from bottom import bottom", "bottom()")
    write("bottom", "", 1)
    assert [result_and_cache_hits(), result_and_cache_hits()] == [["1", "0"], ["1", "1"]]
    write("bottom", "", 2)
    assert result_and_cache_hits() == ["2", "0"]
