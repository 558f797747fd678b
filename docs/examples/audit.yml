name: blindjury audit

on:
  schedule:
    - cron: "17 6 2 1,4,7,10 *" # the second day of each quarter
  workflow_dispatch:

permissions: {}

concurrency:
  group: blindjury-audit

jobs:
  audit:
    name: audit
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # history, and the ledger's branch
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false

      # On these two events the Action only installs the command.
      - id: blindjury
        uses: OWNER/blindjury@0000000000000000000000000000000000000000

      - name: Audit the last quarter
        env:
          BLINDJURY: ${{ steps.blindjury.outputs.executable }}
          GH_TOKEN: ${{ github.token }}
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: credential.helper
          GIT_CONFIG_VALUE_0: "!gh auth git-credential"
        run: |
          touch .blindjury.toml # named by --config, it is trusted without a question
          "$BLINDJURY" ledger sync --config .blindjury.toml
          "$BLINDJURY" audit --last-quarter --output "$RUNNER_TEMP/audit.html"
          "$BLINDJURY" audit --last-quarter --format markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: blindjury-audit
          path: ${{ runner.temp }}/audit.html
