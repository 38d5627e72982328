# Sets the commit status that a merge queue waits for. Use it beside pull-request.yml, or measure.yml and report.yml.
name: Merge queue

on: merge_group

permissions:
  contents: read
  id-token: write
  statuses: write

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
        with:
          url: ${{ vars.NIGHTBENCH_URL }}
          project: kernels
          results: results
