# The stacks that have a file, in the order of `gpuctl stacks`.
name: stacks
on:
  workflow_call:
    outputs:
      stacks:
        value: ${{ jobs.list.outputs.stacks }}

env:
  PROJECT: "."

jobs:
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    outputs:
      stacks: ${{ steps.list.outputs.stacks }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12", cache: pip}
      - id: list
        name: List
        shell: bash
        working-directory: ${{ env.PROJECT }}
        run: |
          sh setup.sh
          stacks=$(.venv/bin/gpuctl stacks --json | .venv/bin/python -m json.tool --compact)
          echo "stacks=$stacks" >> "$GITHUB_OUTPUT"
