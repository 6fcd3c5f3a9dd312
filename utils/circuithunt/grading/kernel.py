"""A Jupyter kernel for a learner's code, run one cell at a time within limits."""

import os
import queue
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode
from nbformat.v4 import new_output

from circuithunt.edition import EDITION_VARIABLE, ROLE_VARIABLE, Edition
from circuithunt.errors import CircuitHuntError
from circuithunt.grading.sandbox import Sandbox
from circuithunt.grading.watchdog import Watchdog

GRACE_SECONDS = 10
# One thread makes marks independent of how many submissions are graded at once.
QUIET_AND_SERIAL = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TQDM_DISABLE": "1",
    "PLOTLY_RENDERER": "json",
}


class KernelLost(Exception):
    """The kernel is gone. The message completes the sentence "It ..."."""


@dataclass
class Outcome:
    """What one cell did. Its outputs are cut to plain text, so they are safe in any page."""

    outputs: list[NotebookNode] = field(default_factory=list)
    error: str = ""
    timed_out: bool = False
    reply: str = ""
    room: int = 0

    def note(self, kind: str, content: dict[str, Any]) -> None:
        """Take in one of the kernel's messages."""
        data = content.get("data", {})
        if "application/x-circuithunt" in data:
            self.reply = str(data["application/x-circuithunt"])
            return
        text = str(content.get("text") or data.get("text/plain") or "")
        if kind == "error":
            self.error = str(content["ename"])
            text = f"{self.error}: {content['evalue']}"
        if text and self.room > 0:
            shown = text[: self.room] + ("\n[output cut]" if len(text) >= self.room else "")
            self.room -= len(text) + 50
            shown += "" if kind == "stream" else "\n"
            name = "stderr" if kind == "error" else "stdout"
            self.outputs.append(
                new_output("stream", name=name, text=shown.encode(errors="replace").decode())
            )


class _OneKernel(KernelSpecManager):
    """Ignores installed kernels and the notebook's choice: the grader's own Python runs the code."""

    spec: KernelSpec

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        return self.spec


class Kernel:
    """A fresh kernel that can read one edition's checkpoints, and `readable`, and nothing else of it."""

    def __init__(self, sandbox: Sandbox, edition: Edition, readable: Sequence[Path] = ()) -> None:
        self.limits = sandbox.limits
        self.scratch = tempfile.TemporaryDirectory(prefix="kernel-", ignore_cleanup_errors=True)
        folder = Path(self.scratch.name)
        variables = QUIET_AND_SERIAL | {
            ROLE_VARIABLE: "graded",
            EDITION_VARIABLE: str(edition.root),
        }
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        argv += ["--HistoryManager.enabled=False", "--InteractiveShell.xmode=Minimal"]
        specs = _OneKernel()
        specs.spec = KernelSpec(
            argv=sandbox.command(
                argv, folder, variables, [edition.root / "checkpoints", *readable]
            ),
            interrupt_mode="message" if sandbox.enabled else "signal",
        )
        self.manager = KernelManager(
            kernel_spec_manager=specs, connection_file=str(folder / "kernel.json")
        )
        if os.name == "posix":
            self.manager.transport, self.manager.ip = "ipc", str(folder / "socket")
        self.manager.start_kernel(
            cwd=folder, env=os.environ | variables, stdout=DEVNULL, stderr=DEVNULL
        )
        provisioner: Any = self.manager.provisioner
        self.watchdog = Watchdog(provisioner.pid, folder, self.limits)
        self.client = self.manager.client()
        self.client.start_channels(stdin=False, hb=False)
        try:
            self.client.wait_for_ready(timeout=120)
        except RuntimeError as error:
            self.close()
            raise CircuitHuntError(
                f"The grader could not start a Python kernel ({self.watchdog.breach or error}). "
                "Check that ipykernel is installed and that the limits leave it room."
            ) from error

    def run(self, code: str, seconds: float) -> Outcome:
        """Run one cell, interrupting it after `seconds`."""
        request = self.client.execute(code, allow_stdin=False, stop_on_error=False)
        outcome, deadline = Outcome(room=self.limits.output_characters), time.monotonic() + seconds
        while True:
            if time.monotonic() > deadline:
                if outcome.timed_out:
                    raise KernelLost(
                        f"ran for over {seconds:g} seconds and could not be interrupted"
                    )
                outcome.timed_out, deadline = True, time.monotonic() + GRACE_SECONDS
                self.manager.interrupt_kernel()
            try:
                message = self.client.get_iopub_msg(timeout=0.2)
            except queue.Empty:
                if not self.manager.is_alive():
                    raise KernelLost(self.watchdog.breach or "killed the kernel") from None
                continue
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                return outcome
            outcome.note(message["msg_type"], message["content"])

    def close(self) -> None:
        """Kill the kernel and all it started, and delete its files."""
        self.watchdog.kill()
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self.scratch.cleanup()
