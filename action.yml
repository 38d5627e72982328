name: Nightbench
description: Uploads a run to Nightbench, gates the commit, and keeps one comment on the pull request.

inputs:
  url:
    description: The address of the Nightbench service.
    required: true
  token:
    description: A Nightbench token. Without one, a job with `id-token` set to `write` uses its OIDC token.
    default: ""
  project:
    description: The project.
    required: true
  results:
    description: The snapshot's folders, files or archives, one a line. Without any, nothing is uploaded.
    default: ""
  untrusted:
    description: Whether a fork's job made the results, so that GitHub, and not they, must say where they belong.
    default: "false"
  testbed:
    description: The testbed of these results; by default the GPU model.
    default: ""
  run-key:
    description: Uploads that share this key within one attempt of the workflow are one run.
    default: ""
  shard:
    description: Which part of that run this is.
    default: ""
  shards:
    description: How many uploads complete that run.
    default: ""
  gate:
    description: Whether the step fails unless the commit passes.
    default: "true"
  required-testbeds:
    description: Testbeds that must have reported, one a line.
    default: ""
  wait:
    description: How many seconds the gate waits for results.
    default: "0"
  github-token:
    description: Writes the commit status and the comment. With an empty one, neither is written.
    default: ${{ github.token }}
  install:
    description: Whether to install this action's own version of Nightbench, or use the one on the PATH.
    default: "true"

outputs:
  status:
    description: The gate's status, one of pass, fail, inconclusive and error.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.install == 'true'
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install Nightbench
      id: install
      if: inputs.install == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # An environment of its own leaves the packages that are being measured as they are.
      # With -I, Python imports nothing from the working directory, which may hold a pull request's files.
      # Outside /opt/hostedtoolcache, as on most self-hosted runners, this Python finds its own library only through
      # LD_LIBRARY_PATH. A launcher sets that for Nightbench alone, so the job's later steps keep theirs.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        folder="$RUNNER_TEMP/nightbench"
        "$PYTHON" -I -m venv "$folder"
        install=("$folder/bin/python" -I -m pip install --quiet --disable-pip-version-check)
        "${install[@]}" --requirement "$GITHUB_ACTION_PATH/client/requirements.txt" \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt"
        "${install[@]}" --no-deps --no-build-isolation "$GITHUB_ACTION_PATH"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
          "$LD_LIBRARY_PATH" "$folder/bin/nightbench" > "$folder/launcher"
        chmod +x "$folder/launcher"
        echo "command=$folder/launcher" >> "$GITHUB_OUTPUT"

    # Inputs reach the scripts as variables, so that no input is ever read as shell code.
    - name: Upload the run
      if: inputs.results != ''
      shell: bash
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        NIGHTBENCH_URL: ${{ inputs.url }}
        NIGHTBENCH_TOKEN: ${{ inputs.token }}
        NIGHTBENCH_PROJECT: ${{ inputs.project }}
        RESULTS: ${{ inputs.results }}
        TESTBED: ${{ inputs.testbed }}
        RUN_KEY: ${{ inputs.run-key }}
        SHARD: ${{ inputs.shard }}
        SHARDS: ${{ inputs.shards }}
        UNTRUSTED: ${{ inputs.untrusted }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        arguments=("--testbed=$TESTBED" "--shard=$SHARD")
        if [[ -n $RUN_KEY ]]; then arguments+=("--run-key=$RUN_KEY" "--attempt=$GITHUB_RUN_ATTEMPT"); fi
        if [[ -n $SHARDS ]]; then arguments+=("--shards=$SHARDS"); fi
        if [[ $UNTRUSTED != false ]]; then arguments+=(--untrusted); fi
        arguments+=(--)
        while read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<< "$RESULTS"
        "${COMMAND:-nightbench}" upload "${arguments[@]}"

    - name: Gate the commit
      id: gate
      if: inputs.gate == 'true'
      shell: bash
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        NIGHTBENCH_URL: ${{ inputs.url }}
        NIGHTBENCH_TOKEN: ${{ inputs.token }}
        NIGHTBENCH_PROJECT: ${{ inputs.project }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        TESTBEDS: ${{ inputs.required-testbeds }}
        WAIT: ${{ inputs.wait }}
      run: |
        arguments=("--wait=$WAIT")
        if [[ -n $GITHUB_TOKEN ]]; then arguments+=(--github); fi
        while read -r testbed; do
          if [[ -n $testbed ]]; then arguments+=("--testbed=$testbed"); fi
        done <<< "$TESTBEDS"
        code=0
        "${COMMAND:-nightbench}" gate "${arguments[@]}" || code=$?
        statuses=(pass fail error inconclusive)
        echo "status=${statuses[code]:-error}" >> "$GITHUB_OUTPUT"
        exit "$code"
