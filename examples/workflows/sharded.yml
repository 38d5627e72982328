# Splits the suites over two machines of one testbed. Their uploads form one run, which a last job gates.
name: Sharded

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write
  statuses: write

jobs:
  measure:
    runs-on: [self-hosted, linux]
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: nightbench run --out results --shard "$SHARD/2"
        env:
          SHARD: ${{ matrix.shard }}
      - uses: your-org/nightbench@main
        with:
          url: ${{ vars.NIGHTBENCH_URL }}
          project: kernels
          results: results
          run-key: ${{ github.run_id }}
          shard: ${{ matrix.shard }}
          shards: 2
          gate: false

  gate:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: your-org/nightbench@main
        with:
          url: ${{ vars.NIGHTBENCH_URL }}
          project: kernels
