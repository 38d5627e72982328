"""Runs a project's commands in its Docker or Podman image."""

import json
import os
import subprocess
import uuid
from collections.abc import Sequence
from pathlib import Path

from nightbench_runners.errors import RunError
from nightbench_runners.machine.cards import Card
from nightbench_runners.project.process import Launch, public_variables

PULL_TIMEOUT_S = 3600
VISIBILITY = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


class Container:
    """Runs each command in a new container, always of the image that the name meant when the run began."""

    def __init__(self, engine: str, image: str, arguments: Sequence[str]) -> None:
        self._engine = engine
        self._arguments = arguments
        self._podman = "podman" in Path(engine).name
        described = self._ask("image", "inspect", image)
        if described.returncode:
            pulled = self._ask("pull", image)
            if pulled.returncode:
                raise RunError(f"{engine} cannot pull {image}: {pulled.stderr.strip()}")
            described = self._ask("image", "inspect", image)
        try:
            details = json.loads(described.stdout)[0]
            self._id = "sha256:" + details["Id"].removeprefix("sha256:")
            # An image that was built here has no registry digest.
            self.digest: str = (details.get("RepoDigests") or [self._id])[0].rpartition("@")[2]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise RunError(f"{engine} did not describe {image}: {described.stderr.strip()}") from None

    def launch(
        self, arguments: Sequence[str], folder: Path, variables: dict[str, str], mounts: Sequence[Path], card: Card
    ) -> Launch:
        """The command that runs `arguments` in the image. Mounts have the same path inside and outside."""
        name = f"nightbench-{uuid.uuid4().hex[:12]}"
        variables = {name: os.environ[name] for name in VISIBILITY if name in os.environ} | variables
        options = ["--rm", "--init", "--ipc=host", f"--name={name}", f"--workdir={folder}", *self._devices(card)]
        # Files written into the checkout must belong to the user, who has to delete them.
        options += [] if self._podman else [f"--user={os.getuid()}:{os.getgid()}"]
        options += [f"--volume={mount}:{mount}" for mount in mounts]
        options += [f"--env={variable}={value}" for variable, value in variables.items()]
        command = [self._engine, "run", *options, *self._arguments, self._id, *arguments]
        return Launch(command, folder, public_variables(), cleanup=[self._engine, "rm", "--force", name])

    def _devices(self, card: Card) -> list[str]:
        vendor = card.device.vendor if card.device else None
        if vendor == "nvidia":
            return ["--device=nvidia.com/gpu=all"] if self._podman else ["--gpus=all"]
        if vendor == "amd":
            kfd = Path("/dev/kfd")
            group = "keep-groups" if self._podman else kfd.stat().st_gid if kfd.exists() else "video"
            return [f"--device={kfd}", "--device=/dev/dri", f"--group-add={group}"]
        return []

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self._engine, *arguments]
        try:
            return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PULL_TIMEOUT_S)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RunError(f"the container engine {self._engine} cannot be used: {error}") from None
