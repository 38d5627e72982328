# A worker. PyTorch's own wheels bring CUDA's libraries, so the default base serves a CPU and an NVIDIA card alike.
# The pinned PyTorch is built for CUDA 13, which needs NVIDIA's driver 580 or newer on the host.
# Give BASE any Debian or Ubuntu image with Python 3.11 or newer, its headers and pip: one with nvcc, with ROCm, or your
# project's own.
ARG BASE=python:3.12-slim
FROM ${BASE}

USER root
# Where Python is the distribution's, as in PyTorch's own images, pip otherwise refuses to install (PEP 668).
# A virtual environment would not do: it cannot see a PyTorch that the base keeps in another one.
ENV PIP_BREAK_SYSTEM_PACKAGES=1
# Triton compiles its launchers with the system's C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends build-essential ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/*
# A base that has PyTorch keeps its own build of it.
RUN --mount=type=bind,target=/source \
    torch=$(python3 -c 'import torch' 2>/dev/null || echo torch) \
    && python3 -m pip install --no-cache-dir --constraint /source/constraints.txt /source pytest $torch
RUN useradd --create-home --uid 10001 nightbench && install --directory --owner=nightbench /var/lib/nightbench

USER nightbench
# Run with `--user` and an id that has no account, `torch.compile` before 2.13 crashes unless USER is set.
ENV USER=nightbench
ENV NIGHTBENCH_WORKER_WORK_DIR=/var/lib/nightbench
CMD ["nightbench", "worker"]
