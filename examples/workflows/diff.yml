# Posts each stack's object diff on a pull request. Copy this folder's files to .github/workflows/.
name: diff
on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

jobs:
  diff:
    # It runs the pull request's code with the cluster's credentials, so never for a fork.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: [staging, prod-control, prod-gpu-east]
    environment: ${{ matrix.stack }}
    env:
      STACK: ${{ matrix.stack }}
      PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: make .venv/.synced
      - uses: aws-actions/configure-aws-credentials@v4
        with: {role-to-assume: "${{ vars.AWS_ROLE_ARN }}", aws-region: "${{ vars.AWS_REGION }}"}
      - run: aws eks update-kubeconfig --name "$STACK" --alias "$STACK"
      - name: Diff
        run: |
          echo "## $STACK" > diff.md
          .venv/bin/gpuctl diff --stack "$STACK" --format markdown >> diff.md
      # Also after a refusal, since the comment holds its reasons.
      - name: Comment
        if: ${{ !cancelled() && hashFiles('diff.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat diff.md >> "$GITHUB_STEP_SUMMARY"
          head -c 60000 diff.md | gh pr comment "$NUMBER" --body-file -
