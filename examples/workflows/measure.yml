# The first of two workflows for pull requests from anybody, forks and Dependabot included; report.yml is the second.
# It runs the pull request's code, so it gets no secret, no OIDC token and no right to write.
name: Measure

on: pull_request

permissions:
  contents: read

concurrency:
  group: measure-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  measure:
    # Strangers' code runs here. Use runners that are wiped after each job, and have maintainers approve forks' runs.
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - run: nightbench run --out results
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: nightbench-results
          path: results
          if-no-files-found: error
          retention-days: 3
