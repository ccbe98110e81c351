# Tells an entrant whether the files of their pull request would be accepted. It needs no secret.
name: screen
on:
  pull_request:
    paths: ["inbox/*.json"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  screen:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The trial merge, and the branch that it goes into.
          fetch-depth: 2
      - uses: ./.github/actions/install
      - name: Screen
        run: |
          git fetch --quiet --depth 1 origin ledger
          git worktree add --quiet --detach "$RUNNER_TEMP/state" FETCH_HEAD
          git diff -z --name-only --no-renames --diff-filter=AM HEAD^ HEAD -- 'inbox/*.json' |
            xargs -0 -r foreseal season screen "$RUNNER_TEMP/state/ledger"
