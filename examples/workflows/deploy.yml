# Deploys and verifies one stack after another, each as its pull request showed it. The first failure stops the rest.
name: deploy
on:
  push:
    branches: [main, master]
  workflow_dispatch:
    inputs:
      fingerprints:
        description: From `gpuctl diff`, one for each stack that changes. Without them, those of the pull request count.

permissions:
  contents: read
  id-token: write
  pull-requests: read

# So that an older commit is never deployed over a newer one.
concurrency: {group: deploy, cancel-in-progress: false}

jobs:
  stacks:
    uses: ./.github/workflows/stacks.yml
  deploy:
    needs: stacks
    if: fromJSON(needs.stacks.outputs.stacks).stacks[0]
    name: ${{ matrix.stack.name }}
    strategy:
      fail-fast: true
      max-parallel: 1
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.stacks).stacks }}
    uses: ./.github/workflows/stack.yml
    with:
      task: deploy
      stack: ${{ matrix.stack.name }}
      contexts: ${{ join(matrix.stack.contexts, ' ') }}
      fingerprints: ${{ inputs.fingerprints }}
    secrets: inherit
