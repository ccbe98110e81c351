#!/usr/bin/env bash
# Copies each version of each file in inbox/ on main to state/inbox/, dated by the commit that brought
# it to main. `tick` takes that date for its arrival, so a late run turns nobody away.
set -euo pipefail
mkdir -p state/inbox/receipts
git log --first-parent --format='%H %ct' origin/main -- inbox | while read -r commit time; do
  git show --first-parent --format= -z --name-only --no-renames --diff-filter=AM "$commit" \
    -- 'inbox/*.json' | while IFS= read -r -d '' path; do
    stem=${path#inbox/}
    stem=${stem%.json}
    stem=${stem//[^A-Za-z0-9._-]/_}
    name=${stem:0:100}.$(git rev-parse "$commit:$path" | cut -c 1-12).json
    name=${name/#./_}
    # The log goes back in time, so of two arrivals of the same bytes the first is kept.
    if ! grep -qsF '"refused": []' "state/inbox/receipts/$name"; then
      git cat-file blob "$commit:$path" >"state/inbox/$name" || continue
      touch -d "@$time" "state/inbox/$name"
    fi
  done
done
