"""Confining a learner's process with bubblewrap: no network, and a view of almost no files."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from circuithunt.edition import PACKAGE
from circuithunt.errors import CircuitHuntError

SYSTEM = (
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/sys/devices/system/cpu",
)
INSTRUCTOR_ONLY = ("solvers", "forge", "bench", "grading", "exercises/chapters", "_bundle")


@dataclass(frozen=True)
class Limits:
    """What one submission may use."""

    cell_seconds: float = 120
    total_seconds: float = 1200
    memory_mb: int = 4096
    processes: int = 32
    disk_mb: int = 256
    output_characters: int = 20_000


@dataclass(frozen=True)
class Sandbox:
    """Whether and how learner code is confined. `hidden` stays unseen even inside Python's folders."""

    enabled: bool = True
    limits: Limits = Limits()
    hidden: tuple[Path, ...] = ()

    def require(self) -> None:
        """Stop, with the remedy, if the sandbox is wanted and does not work here."""
        if self.enabled and (fault := _fault()):
            raise CircuitHuntError(
                f"Learner code runs in a sandbox, and there is none here: {fault}\n"
                "Install bubblewrap 0.7 or later (`apt-get install bubblewrap`, or from "
                "conda-forge) on Linux with user namespaces allowed. To run code that you trust "
                "without one, pass --no-sandbox (to nbgrader: --JudgeAnswers.sandbox=False)."
            )

    def command(
        self,
        argv: Sequence[str],
        folder: Path,
        variables: Mapping[str, str],
        readable: Sequence[Path] = (),
    ) -> list[str]:
        """`argv`, able to write in `folder` and to read Python, this package and `readable`."""
        if not self.enabled:
            return list(argv)
        libraries = [
            p for p in (*site.getsitepackages(), site.getusersitepackages()) if p in sys.path
        ]
        shown = [*SYSTEM, sys.base_prefix, sys.prefix, *libraries, str(PACKAGE)]
        command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user"]
        command += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--clearenv"]
        command += ["--proc", "/proc", "--dev", "/dev"]
        for scratch in ("/tmp", "/dev/shm"):
            command += ["--size", str(self.limits.disk_mb * 2**20), "--tmpfs", scratch]
        for path in dict.fromkeys(shown):
            command += ["--ro-bind-try", path, path]
        masks = []
        for secret in (*(PACKAGE / name for name in INSTRUCTOR_ONLY), *self.hidden):
            # Mask it under every name by which a mount would show it.
            for path in shown:
                if secret.is_dir() and Path(path).resolve() in secret.resolve().parents:
                    masks.append(
                        str(Path(path) / secret.resolve().relative_to(Path(path).resolve()))
                    )
        masks = [
            m for m in dict.fromkeys(masks) if not any(Path(o) in Path(m).parents for o in masks)
        ]
        for mask in masks:
            command += ["--tmpfs", mask]
        for extra in readable:
            command += ["--ro-bind", str(extra), str(extra)]
        command += ["--bind", str(folder), str(folder), "--chdir", "/tmp"]
        for mount in (*masks, "/dev", "/"):
            command += ["--remount-ro", mount]
        environment = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONPATH": os.pathsep.join([*libraries, str(PACKAGE.parent)]),
            "HOME": "/tmp",
            "USER": "learner",
            "LANG": "C.UTF-8",
            **variables,
        }
        for name, value in environment.items():
            command += ["--setenv", name, value]
        # The watchdog measures the whole tree; these stop what could outrun it.
        limits = self.limits
        hard = [
            f"--as={(4 * limits.memory_mb + 4096) * 2**20}",
            f"--fsize={limits.disk_mb * 2**20}",
        ]
        return [*command, "prlimit", *hard, f"--nproc={16 * limits.processes}", "--core=0", *argv]


@cache
def _fault() -> str:
    """Why the sandbox cannot run Python here, or nothing."""
    if not shutil.which("bwrap"):
        return "bwrap is not on the PATH."
    with tempfile.TemporaryDirectory() as folder:
        command = Sandbox().command([sys.executable, "-c", "import circuithunt"], Path(folder), {})
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return (result.stderr.strip() or "bwrap failed.") if result.returncode else ""
