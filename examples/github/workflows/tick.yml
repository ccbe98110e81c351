# Runs a season or an archive whose ledger is on the branch `ledger`.
name: tick
on:
  schedule:
    # Runs that are due on the hour start latest.
    - cron: "7,22,37,52 * * * *"
  push:
    branches: [main]
  workflow_dispatch:
concurrency: ledger
permissions:
  contents: write
defaults:
  run:
    shell: bash
jobs:
  tick:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main
          # A file's arrival is read from the history.
          fetch-depth: 0
      - uses: ./.github/actions/install
      - name: Fetch what has been merged
        id: fetch
        run: |
          # A minute early, since a merge takes a moment to show.
          echo "FETCHED=$(date -u -d '1 minute ago' +%FT%TZ)" >>"$GITHUB_ENV"
          git fetch --quiet origin main ledger
          git checkout --quiet --detach origin/main
          git worktree add --quiet -B ledger state origin/ledger
          bash .github/fill-inbox.sh
      - name: Write
        env:
          KEY: ${{ secrets.FORESEAL_LOG_KEY }}
          FORESEAL_WEBHOOK: ${{ secrets.FORESEAL_WEBHOOK }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_REGION: ${{ vars.AWS_REGION || 'us-east-1' }}
        run: |
          foreseal tick state/ledger --only write --lock-until "$FETCHED" \
            --key <(printenv KEY) --config foreseal.toml || [ $? = 3 ]
      - name: Push the records
        if: ${{ !cancelled() && steps.fetch.outcome == 'success' }}
        run: bash .github/push-ledger.sh
      # Only what has been pushed is shown to the bucket and the witnesses.
      - name: Share
        env:
          KEY: ${{ secrets.FORESEAL_LOG_KEY }}
          FORESEAL_WEBHOOK: ${{ secrets.FORESEAL_WEBHOOK }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_REGION: ${{ vars.AWS_REGION || 'us-east-1' }}
        run: |
          foreseal tick state/ledger --only share \
            --key <(printenv KEY) --config foreseal.toml || [ $? = 3 ]
      - name: Push the cosignatures
        run: bash .github/push-ledger.sh
      - name: Fail if a person is needed
        run: foreseal status state/ledger
