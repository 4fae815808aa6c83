# .ci/run is the one list of what must pass. The second command adds the major
# versions that it leaves out.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - make test-all MAJORS='16 17'
    container:
      image: debian:12
      # The crash tests orphan processes, which something must reap.
      options: --init
    steps:
      - name: Install what the checkout and make need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git make
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ${{ matrix.command }}
