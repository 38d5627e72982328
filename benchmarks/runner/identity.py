"""Whether kernels are identified whatever built them, and told apart when they share a name. Needs a GPU and nvcc.

python -m benchmarks.runner.identity [--compile] [--tilelang]
"""

import argparse
import ctypes
import importlib.util
import json
import subprocess
import tempfile
from pathlib import Path

import torch

from benchmarks.runner.project import conclude
from nightbench_runners.measured.bench import Bench
from nightbench_runners.measured.plan import Plan
from nightbench_runners.measured.workload import Workload

TRITON = """
import triton, triton.language as tl
@triton.jit
def scale(x, y, block: tl.constexpr):
    places = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(y + places, tl.load(x + places) * 3)
"""
CUDA = """
extern "C" __global__ void main_kernel(float* x, int at) {
    float table[SIZE];
    for (int i = 0; i < SIZE; i++) table[i] = x[i];
    x[4096 + threadIdx.x] = table[(at + threadIdx.x) % SIZE];
}
extern "C" void call(float* x) { main_kernel<<<1, 32>>>(x, 1); }
"""


def triton_call(folder, name, source, x):
    (folder / f"{name}.py").write_text(source)
    spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    y = torch.empty_like(x)
    return lambda: module.scale[(x.numel() // 1024,)](x, y, 1024)


def cuda_calls(folder, sizes):
    """Libraries whose kernels have one name, as TileLang's do."""
    (folder / "kernel.cu").write_text(CUDA)
    command = ["nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC", folder / "kernel.cu"]
    for build in [subprocess.Popen([*command, f"-DSIZE={size}", "-o", folder / f"{size}.so"]) for size in sizes]:
        build.wait()
    x = torch.ones(8192, device="cuda")
    libraries = [ctypes.CDLL(folder / f"{size}.so") for size in sizes]
    return [lambda library=library: library.call(ctypes.c_void_p(x.data_ptr())) for library in libraries]


def tilelang_call(factor, x):
    import tilelang
    import tilelang.language as tl

    size = x.numel()

    @tl.prim_func
    def main(source: tl.Tensor((size,), "bfloat16"), target: tl.Tensor((size,), "bfloat16")):
        with tl.Kernel(size // 1024, threads=128) as block:
            for place in tl.Parallel(1024):
                target[block * 1024 + place] = source[block * 1024 + place] * factor

    kernel, y = tilelang.compile(main, target="cuda"), torch.empty_like(x)
    return lambda: kernel(x.view(-1), y.view(-1))


def graph_of(call):
    call()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        call()
    return graph.replay


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true", help="also `torch.compile`, which takes half a minute")
    parser.add_argument("--tilelang", action="store_true", help="also TileLang, which must be installed")
    options = parser.parse_args()
    bench, found = Bench(Plan(benchmarks=True, subject="s"), torch.device("cuda")), {}

    def measure(name, call):
        found[name] = readings = {}
        bench.run(Workload(inputs=(), subject=call, reference=call), readings.update, lambda rival: None)
        kernels = json.loads(readings.get("s_kernels", "[]"))
        listed = "; ".join(json.dumps(kernel | {"name": kernel["name"][:40]}) for kernel in kernels)
        figures = [readings.get(f"s_{metric}") for metric in ("code_id", "device_busy_ms", "peak_memory_bytes")]
        print(name, *figures, listed, sep=" | ", flush=True)

    def same(*names):
        return len({found[name].get("s_code_id") for name in names}) == 1

    x = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    q, images, filters = x.view(8, 16, 1024, 128), x.view(16, 64, 128, 128), x.flatten()[:36864].view(64, 64, 3, 3)
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        plain = triton_call(folder, "plain", TRITON, x)
        small, large = cuda_calls(folder, (64, 512))
        calls = {
            "ATen": lambda: x + x,
            "a copy and a fill": lambda: x.clone().sum(),
            "cuBLAS": lambda: x @ x,
            "cuDNN": lambda: torch.conv2d(images, filters),
            "attention": lambda: torch.nn.functional.scaled_dot_product_attention(q, q, q),
            "Triton": plain,
            "Triton, moved and renamed": triton_call(folder, "moved", "\n\n" + TRITON.replace("places", "at"), x),
            "Triton, edited": triton_call(folder, "edited", TRITON.replace("* 3", "* 5"), x),
            "Triton again": plain,
            "CUDA C++": small,
            "CUDA C++ of the same name": large,
            "CUDA C++ again": small,
        }
        if options.compile:
            compiled = torch.compile(lambda t: (t.sin() * 2).sum(-1))
            calls["torch.compile"] = lambda: compiled(x)
        if options.tilelang:
            tiled = tilelang_call(3, x)
            calls |= {"TileLang": tiled, "TileLang, edited": tilelang_call(5, x), "TileLang again": tiled}
        for name, call in calls.items():
            measure(name, call)
        measure("Triton in a graph", graph_of(plain))
        measure("cuBLAS in a graph", graph_of(calls["cuBLAS"]))
    identified = all("s_code_id" in readings for readings in found.values())
    with torch.profiler.profile() as trace:
        calls["ATen"]()
        torch.cuda.synchronize()
    measure("Triton after torch's profiler", plain)
    edited = ["Triton", "TileLang"] if options.tilelang else ["Triton"]
    before, after = found["Triton"], found["Triton after torch's profiler"]
    conclude(
        {
            "every call has an identity": identified,
            "moving, renaming and graphs keep it": same("Triton", "Triton, moved and renamed", "Triton in a graph"),
            "an edit changes it": all(
                not same(name, f"{name}, edited") and same(name, f"{name} again") for name in edited
            ),
            "one name in two libraries is told apart": not same("CUDA C++", "CUDA C++ of the same name")
            and same("CUDA C++", "CUDA C++ again"),
            "local memory is read": json.loads(found["CUDA C++ of the same name"]["s_kernels"])[0].get("local_bytes")
            == 512 * 4,
            "the peak memory of x + x is its output": found["ATen"]["s_peak_memory_bytes"] == x.nbytes,
            "torch's profiler still records": any(event.device_time for event in trace.events()),
            "after it, kernels are listed without code": "grid" in after["s_kernels"] and "s_code_id" not in after,
            "and times agree within 1%": abs(after["s_device_busy_ms"] / before["s_device_busy_ms"] - 1) < 0.01,
        }
    )


if __name__ == "__main__":
    main()
