name: kubeauth check
description: Finds the Kubernetes and cloud logins that will fail after the deploy.
branding: {icon: lock, color: blue}

inputs:
  paths:
    description: The folders and files to check, one a line.
    default: .
  var-files:
    description: Files of variables for each Terraform root, one a line.
  values:
    description: Files of values for each chart, one a line.
  namespace:
    description: That of the manifests which name none.
  stack:
    description: The Pulumi stacks, as NAME or FOLDER=NAME, one a line.
  run-programs:
    description: Whether to run the checkout's Pulumi programs. That runs the code of a pull request.
    default: "false"
  fail-on-warning:
    description: Whether a warning fails the step.
    default: "false"
  fail-on-unknown:
    description: Whether an unknown login or an unread root fails the step.
    default: "false"
  sarif-file:
    description: Where to write SARIF, in place of annotations.
  base:
    description: >-
      A branch or a commit. With it, the step reports what the change does to access and logins, and fails
      only for a new error. The checkout needs `fetch-depth: 0`.
  comment:
    description: >-
      Whether to post that report on the pull request. It needs `pull-requests: write`, and makes `base`
      default to the pull request's.
    default: "false"
  token:
    description: The one that posts the comment.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # With -I, Python takes no module from the checkout.
    - name: Install kubeauth
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/kubeauth"
        "$RUNNER_TEMP/kubeauth/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # An input is passed in the environment: within the script, it would be run as code.
    - name: Check the logins
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        VAR_FILES: ${{ inputs.var-files }}
        VALUES: ${{ inputs.values }}
        NAMESPACE: ${{ inputs.namespace }}
        STACK: ${{ inputs.stack }}
        RUN_PROGRAMS: ${{ inputs.run-programs }}
        FAIL_ON_WARNING: ${{ inputs.fail-on-warning }}
        FAIL_ON_UNKNOWN: ${{ inputs.fail-on-unknown }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        BASE: ${{ inputs.base }}
        COMMENT: ${{ inputs.comment }}
      run: |
        report="$RUNNER_TEMP/kubeauth-diff.md"
        rm -f "$report"
        if [ "$COMMENT" = true ] && [ -z "$BASE" ] && [ -n "$GITHUB_BASE_REF" ]; then
          BASE="origin/$GITHUB_BASE_REF"
        fi
        words=("$RUNNER_TEMP/kubeauth/bin/kubeauth")
        if [ -n "$BASE" ]; then words+=(diff "--base=$BASE"); else words+=(check); fi
        words+=(--no-run-programs)
        each() {
          while read -r line; do
            if [ -n "$line" ]; then words+=("$1$line"); fi
          done <<< "${2//$'\r'/}"
        }
        is_on() {
          case "$2" in
            true) return 0 ;;
            false | "") return 1 ;;
            *) echo "::error::The input $1 must be true or false."; exit 2 ;;
          esac
        }
        switch() { if is_on "$1" "$2"; then words+=("--$1"); fi; }
        is_on comment "$COMMENT" || true
        each --var-file= "$VAR_FILES"
        each --values= "$VALUES"
        each --namespace= "$NAMESPACE"
        each --stack= "$STACK"
        switch run-programs "$RUN_PROGRAMS"
        switch fail-on-unknown "$FAIL_ON_UNKNOWN"
        if [ -n "$BASE" ]; then
          if [ -n "$SARIF_FILE" ] || is_on fail-on-warning "$FAIL_ON_WARNING"; then
            echo "::error::sarif-file and fail-on-warning are for the check. Give it a step of its own."
            exit 2
          fi
          words+=(--format=markdown --)
          each "" "${PATHS:-.}"
          status=0
          "${words[@]}" > "$report" || status=$?
          if [ ! -s "$report" ]; then  # an earlier comment must not pass for this commit's
            printf '### kubeauth diff\n\nThis commit could not be compared. The log says why.\n' > "$report"
          fi
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          # The runner would take some names in the report for commands.
          pause="kubeauth-$RANDOM$RANDOM$RANDOM$RANDOM"
          echo "::stop-commands::$pause"; cat "$report"; echo "::$pause::"
          exit "$status"
        fi
        switch fail-on-warning "$FAIL_ON_WARNING"
        if [ -n "$SARIF_FILE" ]; then
          words+=(--format=sarif --)
          exec > "$SARIF_FILE"
        else
          words+=(--format=github --)
        fi
        each "" "${PATHS:-.}"
        exec "${words[@]}"

    # A step of its own, so that no program of the checkout has the token in its environment.
    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PATHS: ${{ inputs.paths }}
        VAR_FILES: ${{ inputs.var-files }}
        VALUES: ${{ inputs.values }}
        STACK: ${{ inputs.stack }}
      run: |
        report="$RUNNER_TEMP/kubeauth-diff.md"
        if [ -f "$report" ]; then
          "$RUNNER_TEMP/kubeauth/bin/python" -I -m kubeauth.cli.changes.pull_request \
            "$report" "$GITHUB_WORKFLOW|$GITHUB_JOB|$PATHS|$VAR_FILES|$VALUES|$STACK"
        fi
