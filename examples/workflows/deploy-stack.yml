name: deploy-stack
on:
  workflow_call:
    inputs:
      stack: {type: string, required: true}
      # The control plane's cluster, where it is another: registration goes through its API server.
      control: {type: string, default: ""}

jobs:
  deploy:
    runs-on: ubuntu-latest
    environment: ${{ inputs.stack }}
    env:
      STACK: ${{ inputs.stack }}
      CONTROL: ${{ inputs.control }}
      PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: make .venv/.synced
      - uses: aws-actions/configure-aws-credentials@v4
        with: {role-to-assume: "${{ vars.AWS_ROLE_ARN }}", aws-region: "${{ vars.AWS_REGION }}"}
      - run: |
          for cluster in "$STACK" ${CONTROL:+"$CONTROL"}; do
            aws eks update-kubeconfig --name "$cluster" --alias "$cluster"
          done
      - run: |
          eval "$(.venv/bin/gpuctl tools env)"
          pulumi up --stack "$STACK" --yes --skip-preview
      - run: .venv/bin/gpuctl verify --stack "$STACK" --wait 600
