"""Has setuptools pack what make builds. The command and the libraries go to the bin and libexec of pip's prefix."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.install import install

ARCH = os.environ.get("WHEEL_ARCH", platform.machine())


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class InstallWithMake(install):
    def run(self) -> None:
        super().run()
        toolkits = (f"{folder}/nvidia/cu13" for folder in sys.path if Path(folder, "nvidia/cu13/include").is_dir())
        environment = {"CUDA_HOME": next(toolkits, ""), **os.environ, "TREE": os.path.abspath(self.install_data or "")}
        command = [
            "make",
            "--no-print-directory",
            "-s",
            f"-j{len(os.sched_getaffinity(0))}",
            f"ARCH={ARCH}",
            "wheel-data",
        ]
        if subprocess.run(command, env=environment, check=False).returncode:
            sys.exit("libprof could not be built, for the reason above")


class WheelForEveryPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        system = "manylinux_2_28" if os.environ.get("IS_PORTABLE") else "linux"
        return "py3", "none", f"{system}_{ARCH}"


def missing_header_wheels() -> list[str]:
    """NVIDIA's headers are the one thing that a distribution may not have."""
    if not shutil.which("make"):
        sys.exit("libprof cannot be built without make and a C compiler. On Debian or Ubuntu: build-essential")
    is_complete = subprocess.run(["make", "-s", "packages-present"], capture_output=True, check=False).returncode == 0
    return [] if is_complete else Path("scripts/cuda-headers.txt").read_text().split()


(version,) = re.findall(r"^VERSION := (\S+)", Path("Makefile").read_text(), re.MULTILINE)
folder = Path(os.environ.get("BUILD", "build"), "setuptools")
folder.mkdir(parents=True, exist_ok=True)
setup(
    version=version,
    setup_requires=missing_header_wheels(),
    distclass=NativeDistribution,
    cmdclass={"install": InstallWithMake, "bdist_wheel": WheelForEveryPython},
    options={"build": {"build_base": str(folder)}, "egg_info": {"egg_base": str(folder)}},
)
