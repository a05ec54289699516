# Save as .github/workflows/refit.yml. It fails a pull request whose manifests cannot be upgraded to from those of
# its base branch, and marks the lines at fault. It needs no cluster and no secret.
# The repository variable REFIT_TARBALL is the address of your copy of the tarball from `make package`.
name: refit
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install refit
        env:
          REFIT_TARBALL: ${{ vars.REFIT_TARBALL }}
        run: |
          curl --fail --silent --show-error --location "$REFIT_TARBALL" | tar -xz -C "$RUNNER_TEMP" --strip-components=1
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - name: Check the upgrade
        run: refit check deploy --from "git:origin/$GITHUB_BASE_REF" --output github
