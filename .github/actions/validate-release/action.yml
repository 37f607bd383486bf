name: Validate heri-datasets releases
description: Validate releases, say what changed since an earlier commit, and draw their reports.

inputs:
  path:
    description: A release, a folder of published files, or a folder with releases anywhere below it.
    default: releases
  base:
    description: >-
      A fetched commit. Only releases changed since then are checked, and each is compared with its
      earlier version and fails if its version is too low. Empty checks every release.
    default: ""
  accept:
    description: "A YAML file of accepted findings, as `code: reason` lines."
    default: ""
  strict:
    description: Whether warnings fail too, `true` or `false`.
    default: "false"
  complete:
    description: Whether an absent part is an error, `true` or `false`.
    default: "false"

outputs:
  reports:
    description: A folder with junit.xml, report.html and the Markdown of each release.
    value: ${{ steps.review.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install heri-datasets, as it is at this action's commit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/heri"
        "$RUNNER_TEMP/heri/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH/../../.."

    - id: review
      name: Validate, compare and report
      shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_COMPLETE: ${{ inputs.complete }}
      run: '"$RUNNER_TEMP/heri/bin/python" "$GITHUB_ACTION_PATH/review.py"'
