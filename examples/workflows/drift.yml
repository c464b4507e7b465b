# Fails for each stack whose objects were edited or deleted by hand.
name: drift
on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  stacks:
    uses: ./.github/workflows/stacks.yml
  drift:
    needs: stacks
    if: fromJSON(needs.stacks.outputs.stacks).stacks[0]
    name: ${{ matrix.stack.name }}
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.stacks).stacks }}
    uses: ./.github/workflows/stack.yml
    with:
      task: drift
      stack: ${{ matrix.stack.name }}
      contexts: ${{ join(matrix.stack.contexts, ' ') }}
    secrets: inherit
