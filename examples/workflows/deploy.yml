# Deploys the stacks in order. Each job is a matrix, so more clusters are more names.
name: deploy
on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

# Cancelling an update halfway would leave work for `gpuctl recover`.
concurrency: {group: deploy, cancel-in-progress: false}

jobs:
  staging:
    strategy:
      matrix:
        stack: [staging]
    uses: ./.github/workflows/deploy-stack.yml
    with: {stack: "${{ matrix.stack }}"}
    secrets: inherit
  prod-control:
    needs: staging
    strategy:
      matrix:
        stack: [prod-control]
    uses: ./.github/workflows/deploy-stack.yml
    with: {stack: "${{ matrix.stack }}"}
    secrets: inherit
  prod-gpu:
    needs: prod-control
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        stack: [prod-gpu-east]
    uses: ./.github/workflows/deploy-stack.yml
    with: {stack: "${{ matrix.stack }}", control: prod-control}
    secrets: inherit
