# One task on one stack. Each stack has a GitHub environment of its name, and that or the repository has:
#
#   Pulumi Cloud   the secret PULUMI_ACCESS_TOKEN, and PULUMI_ORGANIZATION unless it is the token's default
#   or a bucket    PULUMI_BACKEND_URL, and the secret PULUMI_CONFIG_PASSPHRASE if the stack has one
#
#   EKS            AWS_ROLE_ARN and AWS_REGION. Set the role's maximum session duration to 6 hours
#   or GKE         GCP_WORKLOAD_IDENTITY_PROVIDER, GCP_PROJECT, GCP_LOCATION, and GCP_SERVICE_ACCOUNT if you use one
#   or AKS         AZURE_CLIENT_ID, AZURE_TENANT_ID, AZURE_SUBSCRIPTION_ID and AZURE_RESOURCE_GROUP
#   or any other   the secret KUBECONFIG_CONTENT; or nothing, if an ESC environment supplies the kubeconfig
#
# A cluster's name in its cloud is taken from its context: the name itself, an EKS ARN, or gke_PROJECT_LOCATION_NAME.
name: stack
on:
  workflow_call:
    inputs:
      task: {type: string, required: true}
      stack: {type: string, required: true}
      contexts: {type: string, required: true}
      fingerprints: {type: string, default: ""}

env:
  PROJECT: "."

jobs:
  run:
    name: ${{ inputs.task }}
    runs-on: ubuntu-latest
    environment: ${{ inputs.stack }}
    # As long as the AWS login. The other two renew themselves.
    timeout-minutes: 360
    # Cancelling an update halfway would leave work for `gpuctl recover`.
    concurrency:
      group: ${{ inputs.task }}-${{ inputs.stack }}-${{ inputs.task == 'diff' && github.ref || 'all' }}
      cancel-in-progress: false
    defaults:
      run:
        shell: bash
        working-directory: ${{ env.PROJECT }}
    env:
      STACK: ${{ vars.PULUMI_ORGANIZATION && format('{0}/{1}', vars.PULUMI_ORGANIZATION, inputs.stack) || inputs.stack }}
      CONTEXTS: ${{ inputs.contexts }}
      # A stack's comment starts with MARK and ends with its fingerprint. Only this workflow's own comments count.
      MARK: <!-- gpu-platform ${{ inputs.stack }} -->
      OURS: .[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK)))
      PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
      PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
      PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
      PULUMI_SKIP_UPDATE_CHECK: "true"
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12", cache: pip}
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/gpu-platform
            ~/.pulumi/plugins
          key: gpu-platform-${{ inputs.stack }}-${{ hashFiles('**/requirements.txt', '**/Pulumi.*') }}
          restore-keys: gpu-platform-${{ inputs.stack }}-
      - name: Install
        run: |
          exports=$(sh setup.sh)
          eval "$exports"
          echo "PATH=$PATH" >> "$GITHUB_ENV"

      - if: vars.AWS_ROLE_ARN
        uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          role-duration-seconds: 21600
      - if: vars.AWS_ROLE_ARN
        name: Reach EKS
        run: |
          for context in $CONTEXTS; do
            region=$AWS_REGION
            if [[ $context == arn:* ]]; then IFS=: read -r _ _ _ region _ <<< "$context"; fi
            aws eks update-kubeconfig --name "${context##*/}" --region "$region" --alias "$context"
          done

      - if: vars.GCP_WORKLOAD_IDENTITY_PROVIDER
        uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GCP_SERVICE_ACCOUNT }}
          project_id: ${{ vars.GCP_PROJECT }}
      - if: vars.GCP_WORKLOAD_IDENTITY_PROVIDER
        uses: google-github-actions/setup-gcloud@v3
        with: {install_components: gke-gcloud-auth-plugin}
      - if: vars.GCP_WORKLOAD_IDENTITY_PROVIDER
        name: Reach GKE
        env:
          GCP_PROJECT: ${{ vars.GCP_PROJECT }}
          GCP_LOCATION: ${{ vars.GCP_LOCATION }}
        run: |
          for context in $CONTEXTS; do
            usual=$context
            if [[ $context != gke_* ]]; then usual=gke_${GCP_PROJECT}_${GCP_LOCATION}_$context; fi
            IFS=_ read -r _ project location name <<< "$usual"
            gcloud container clusters get-credentials "$name" --project "$project" --location "$location"
            if [[ $usual != "$context" ]]; then kubectl config rename-context "$usual" "$context"; fi
          done

      - if: vars.AZURE_CLIENT_ID
        uses: azure/login@v2
        with:
          client-id: ${{ vars.AZURE_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ vars.AZURE_SUBSCRIPTION_ID }}
      - if: vars.AZURE_CLIENT_ID
        uses: azure/use-kubelogin@v1
        with: {kubelogin-version: v0.2.19}
      - if: vars.AZURE_CLIENT_ID
        name: Reach AKS
        env:
          CLIENT: ${{ vars.AZURE_CLIENT_ID }}
          TENANT: ${{ vars.AZURE_TENANT_ID }}
          GROUP: ${{ vars.AZURE_RESOURCE_GROUP }}
        run: |
          for context in $CONTEXTS; do
            az aks get-credentials --resource-group "$GROUP" --name "$context" --context "$context"
          done
          # In this mode kubelogin asks GitHub for each new token. The Azure CLI's own login ends after an hour.
          kubelogin convert-kubeconfig --login workloadidentity --client-id "$CLIENT" --tenant-id "$TENANT"

      - name: Reach another cluster
        env:
          CONTENT: ${{ secrets.KUBECONFIG_CONTENT }}
        run: |
          if [[ $CONTENT ]]; then
            (umask 077; printenv CONTENT > "$RUNNER_TEMP/kubeconfig")
            echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig:$HOME/.kube/config" >> "$GITHUB_ENV"
          fi

      - if: inputs.task == 'diff'
        name: Diff
        run: gpuctl diff --stack "$STACK" --format markdown --save "$GITHUB_STEP_SUMMARY" > "$RUNNER_TEMP/report.md"
      # Also after a refusal or a failure, so that no earlier report is left to be approved.
      - if: inputs.task == 'diff' && !cancelled()
        name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          if [[ ! -s report.md ]]; then echo "The diff of $STACK has failed. Its log says why." > report.md; fi
          run=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID
          printf '%s\n[The whole report](%s)\n\n' "$MARK" "$run" | cat - report.md > comment.md
          issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$OURS | .id" | tail -n 1)
          if [[ $id ]]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi

      - if: inputs.task == 'deploy'
        name: Find the approved plan
        env:
          GH_TOKEN: ${{ github.token }}
          GIVEN: ${{ inputs.fingerprints }}
        run: |
          api=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY
          number=$(gh api "$api/commits/$GITHUB_SHA/pulls" --jq 'map(select(.merged_at))[0].number // empty')
          if [[ $GIVEN ]]; then
            approved=${GIVEN//[^[:alnum:]_-]/ }
          elif [[ $number ]]; then
            comment=$(gh api --paginate "$api/issues/$number/comments" --jq "$OURS | .body")
            # With no fingerprint this is empty, and the update refuses every change.
            approved=$(sed -n '$s/^Fingerprint: .\([[:alnum:]_-]*\).$/\1/p' <<< "$comment")
          else
            echo "::warning::This commit came from no pull request, so $STACK is held to no approved plan."
            exit
          fi
          echo "GPU_PLATFORM_APPROVED=$approved" >> "$GITHUB_ENV"
      - if: inputs.task == 'deploy'
        name: Deploy
        run: |
          pulumi up --stack "$STACK" --yes --skip-preview
          gpuctl verify --stack "$STACK" --wait 600

      - if: inputs.task == 'drift'
        name: Drift
        run: gpuctl drift --stack "$STACK"
