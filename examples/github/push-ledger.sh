#!/usr/bin/env bash
# Commits the ledger, the receipts and what the writer remembers, and pushes them. It never merges or
# rebases: if the branch has moved, this run's records are dropped before anybody has seen them.
set -euo pipefail
cd state
git add ledger inbox/receipts
if [ -f ledger.work/memory.json ]; then
  git add --force ledger.work/memory.json
fi
if ! git diff --cached --quiet; then
  git -c user.name=foreseal -c user.email=foreseal@example.invalid commit --quiet --message Tick
  git push --quiet origin ledger
fi
