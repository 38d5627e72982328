# Judges a pull request against its merge base, sets its commit status and keeps one comment on it.
name: Pull request

on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write
  statuses: write

concurrency:
  group: nightbench-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  measure:
    # A fork's job gets no OIDC token, so it could not upload. measure.yml and report.yml serve forks too.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - run: nightbench run --out results
      - uses: your-org/nightbench@main
        with:
          url: ${{ vars.NIGHTBENCH_URL }}
          project: kernels
          results: results
