# Measures the default branch every night. These runs are the history that pull requests are judged against.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  measure:
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: nightbench run --out results
      - uses: your-org/nightbench@main
        if: ${{ !cancelled() }}
        with:
          url: ${{ vars.NIGHTBENCH_URL }}
          project: kernels
          results: results
          gate: false
