"""The build hook that compiles the kernels. Numba carries LLVM, so it needs no C compiler."""

import compileall
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.requirements import Requirement

# pip builds with the Python that it installs for, and hides that one's packages by PYTHONPATH.
TARGET_PYTHON = [sys.executable, "-E"]
SECONDS = 900  # a hung compiler must not hang the install


class Precompile(BuildHookInterface):
    """Code fits only the Numba that made it, so one that is installed already is preferred."""

    def dependencies(self) -> list[str]:
        return [] if self._target_has_numba else [str(self._numba)]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            compileall.compile_dir(Path(self.root, "featsift"), quiet=2)  # as pip does for a wheel
            self._compile()
        elif self._compile(self._scratch.name):
            build_data["force_include"][self._scratch.name] = "featsift/machine_code"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _compile(self, *folder: str) -> bool:
        python = TARGET_PYTHON if self._target_has_numba else [sys.executable]
        command = [*python, "-B", "-m", "featsift.precompile", *folder]
        with tempfile.TemporaryDirectory() as cache:  # or Numba makes folders among the sources
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            env.pop("PYTHONSAFEPATH", None)  # the package is found in the working directory
            try:
                subprocess.run(command, cwd=self.root, env=env, check=True, timeout=SECONDS)
            except (OSError, subprocess.SubprocessError) as error:
                self.app.display_warning(f"The first run will compile the kernels: {error}")
                return False
        return True

    @functools.cached_property
    def _numba(self) -> Requirement:
        required = map(Requirement, self.metadata.core.dependencies)
        return next(each for each in required if each.name == "numba")

    @functools.cached_property
    def _target_has_numba(self) -> bool:
        """Whether it has one that works, and that pip will leave in place."""
        command = [*TARGET_PYTHON, "-c", "import numba; print(numba.__version__)"]
        try:
            version = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=SECONDS)
            return self._numba.specifier.contains(version.decode(), prereleases=True)
        except (OSError, ValueError, subprocess.SubprocessError):
            return False
