name: Install Foreseal
description: Builds one pinned commit of Foreseal, and keeps the binary for later runs.
# Write the two defaults out here. A pull request from a fork gets no variables.
inputs:
  repository:
    description: The URL of Foreseal's git repository
    default: URL-OF-THE-FORESEAL-REPOSITORY
  commit:
    description: The full hash of the commit to install
    default: FULL-HASH-OF-A-COMMIT
runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ~/.cargo/bin/foreseal
        key: foreseal-${{ runner.os }}-${{ runner.arch }}-${{ inputs.commit }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        REPOSITORY: ${{ inputs.repository }}
        COMMIT: ${{ inputs.commit }}
      run: |
        if [[ ! $COMMIT =~ ^[0-9a-f]{40}$ ]]; then
          echo "Name the commit to install in .github/actions/install/action.yml" >&2
          exit 1
        fi
        cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" foreseal
    # At once, since a cache that is saved at the end of a job is lost whenever the job fails.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ~/.cargo/bin/foreseal
        key: ${{ steps.cache.outputs.cache-primary-key }}
