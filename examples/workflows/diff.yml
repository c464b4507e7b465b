# Keeps one comment for each stack on a pull request, with what its next update would do.
name: diff
on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

jobs:
  stacks:
    # It runs the pull request's code with the clusters' credentials, so never for a fork.
    if: github.event.pull_request.head.repo.full_name == github.repository
    uses: ./.github/workflows/stacks.yml
  diff:
    needs: stacks
    if: fromJSON(needs.stacks.outputs.stacks).stacks[0]
    name: ${{ matrix.stack.name }}
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.stacks).stacks }}
    uses: ./.github/workflows/stack.yml
    with:
      task: diff
      stack: ${{ matrix.stack.name }}
      contexts: ${{ join(matrix.stack.contexts, ' ') }}
    secrets: inherit
