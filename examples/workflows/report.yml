# Uploads and gates what measure.yml measured. Name this file as the trusted repository's reporting workflow.
# It has the rights that measure.yml lacks, so it checks nothing out, and treats the artifact as data: keep it that way.
name: Report

on:
  workflow_run:
    workflows: [Measure]
    types: [completed]

permissions:
  actions: read
  contents: read
  id-token: write
  pull-requests: write
  statuses: write

jobs:
  report:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    # Never a machine on which a pull request's code has run.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: nightbench-results
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
          # Outside the working directory, where programs look for settings and code.
          path: ${{ runner.temp }}/results
      - uses: your-org/nightbench@main
        with:
          url: ${{ vars.NIGHTBENCH_URL }}
          project: kernels
          results: ${{ runner.temp }}/results
          untrusted: true
