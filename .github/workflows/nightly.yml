name: Nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Train nothing, and make the latest night the baseline
        type: boolean
        default: false

permissions: {}

concurrency:
  group: nightly

env:
  BRANCH: nightly-history

defaults:
  run:
    shell: bash

jobs:
  # It installs and runs code, so it may only read.
  measure:
    # Only the default branch's nights belong in the history.
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # every branch, the history's too
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install --constraint constraints.txt .
      - name: Restore the history
        run: |
          mkdir "$RUNNER_TEMP/history"
          if git show-ref --quiet --verify "refs/remotes/origin/$BRANCH"; then
            git archive "origin/$BRANCH" | tar -x -C "$RUNNER_TEMP/history"
          fi
      - name: Run
        run: pinnarena nightly --history "$RUNNER_TEMP/history" ${{ inputs.accept && '--accept' || '' }}
      - name: Post the summary
        id: summary
        if: ${{ !cancelled() }}
        # A summary cannot show local images: the trend plots are in the artifact.
        run: sed '/^## Trends$/,$d' "$RUNNER_TEMP/history/report.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        id: upload
        if: ${{ !cancelled() && steps.summary.outcome == 'success' }}
        with:
          name: nightly
          path: ${{ runner.temp }}/history
          overwrite: true

  # Artifacts and caches expire; a branch does not. A night that regressed is kept too.
  keep:
    needs: measure
    if: ${{ !cancelled() && needs.measure.outputs.artifact }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v5
        with:
          name: nightly
          path: ${{ runner.temp }}/history
      - name: Commit the night
        run: |
          if git show-ref --quiet --verify "refs/remotes/origin/$BRANCH"; then
            git switch "$BRANCH"
          else
            git switch --orphan "$BRANCH"
          fi
          cp -R "$RUNNER_TEMP/history/nights" .
          git add nights
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git diff --cached --quiet || git commit --message "Record the nightly of $GITHUB_SHA"
          git push origin "$BRANCH"
