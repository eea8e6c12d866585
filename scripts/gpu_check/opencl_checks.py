"""Runs tests/programs/opencl_work.c on one maker's OpenCL driver."""

from collections.abc import Iterator

from gpu_check.reports import Json, gpu_nodes, losses, row
from gpu_check.runner import ROOT, Runner
from gpu_check.verdicts import Unchecked, Verdict, verdict_of

LAUNCHES = 300


def faults_of(report: Json, printed: str) -> Iterator[str]:
    """The program prints the start and the end that each kernel's own event gives."""
    yield from losses(report, "opencl")
    own_ns = sum(int(end) - int(start) for start, end in map(str.split, printed.splitlines()))
    found = row(report, "scale")
    if (found["completed"], found["total_ns"]) != (LAUNCHES, own_ns):
        yield f"{found['completed']} kernels took {found['total_ns']} ns, against {LAUNCHES} and {own_ns}"
    if [frames for frames, _, _ in gpu_nodes(report)] != [["step", "clEnqueueNDRangeKernel"]]:
        yield "the kernels are not under their range and launch"


def kernels(runner: Runner, driver: str) -> Verdict:
    """With the bundle's loader, since the toolkit's may take no layers. A container seldom registers the driver."""
    bundle, program, vendors = ROOT / ".deps/bundle/usr", runner.scratch / "opencl_work", runner.scratch / "vendors"
    vendors.mkdir(exist_ok=True)
    (vendors / "only.icd").write_text(f"{driver}\n")
    libraries = bundle / "lib/x86_64-linux-gnu"
    flags = [f"-I{runner.build}/include", f"-idirafter{bundle}/include", f"-L{libraries}", "-pthread"]
    linking = [f"-Wl,--disable-new-dtags,-rpath={libraries}", "-l:libOpenCL.so.1"]
    runner.alone("build-opencl", ["cc", *flags, "-o", program, ROOT / "tests/programs/opencl_work.c", *linking])
    environment = {"OCL_ICD_VENDORS": str(vendors)}
    if runner.run("opencl-set-up", [program], environment).status != 0:
        raise Unchecked(f"{driver} is not installed, or offers no device")
    done = runner.profiled("opencl", [program, "timed", str(LAUNCHES)], environment=environment)
    return verdict_of(faults_of(done.report, done.out))
