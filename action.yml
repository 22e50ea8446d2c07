name: cosmos-shaper check
description: Stop a slow or wrong Cosmos DAG in the pull request. Run it after `dbt parse` or `dbt ls`.
inputs:
  input:
    description: manifest.json, or `dbt ls --output json` files, one on each line.
    default: target/manifest.json
  plan:
    description: The plan to judge. Without one, the DAG with plain `>>` is judged.
    default: ""
  base:
    description: The commit whose plan the job summary compares this one with. Empty for none.
    default: ${{ github.event.pull_request.base.sha }}
  arguments:
    description: More arguments for `cosmos-shaper check`, one on each line, as in --max-edges=20000.
    default: ""
runs:
  using: composite
  steps:
    - name: Install cosmos-shaper
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/cosmos-shaper"
        "$RUNNER_TEMP/cosmos-shaper/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Check
      shell: bash
      env:
        SHAPER_INPUT: ${{ inputs.input }}
        SHAPER_PLAN: ${{ inputs.plan }}
        SHAPER_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        command=("$RUNNER_TEMP/cosmos-shaper/bin/cosmos-shaper" check)
        while read -r word; do
          if [ -n "$word" ]; then command+=("$word"); fi
        done <<< "$SHAPER_INPUT"$'\n'"$SHAPER_ARGUMENTS"
        if [ -n "$SHAPER_PLAN" ]; then command+=("--plan=$SHAPER_PLAN"); fi
        # The second run reports any failure.
        "${command[@]}" --format=markdown >> "$GITHUB_STEP_SUMMARY" 2> /dev/null || true
        "${command[@]}" --format=github
    - name: Compare the plan
      if: ${{ !cancelled() && inputs.plan != '' && inputs.base != '' }}
      shell: bash
      env:
        SHAPER_PLAN: ${{ inputs.plan }}
        SHAPER_BASE: ${{ inputs.base }}
      run: |
        skip() { printf '\n## cosmos-shaper diff\n\nNot compared: %s.\n' "$1" >> "$GITHUB_STEP_SUMMARY"; exit 0; }
        folder=$(dirname -- "$SHAPER_PLAN") file=$(basename -- "$SHAPER_PLAN") old="$RUNNER_TEMP/cosmos-shaper-base.plan"
        if ! base=$(git rev-parse --quiet --verify --end-of-options "$SHAPER_BASE^{commit}"); then
          git fetch --quiet --no-tags --depth=1 --end-of-options origin "$SHAPER_BASE" || skip "the base cannot be fetched"
          base=$(git rev-parse FETCH_HEAD)
        fi
        git -C "$folder" show "$base:./$file" > "$old" || skip "the base has no such plan"
        echo >> "$GITHUB_STEP_SUMMARY"
        "$RUNNER_TEMP/cosmos-shaper/bin/cosmos-shaper" diff --format=markdown -- "$old" "$SHAPER_PLAN" \
          >> "$GITHUB_STEP_SUMMARY" || skip "this step's log says why"
