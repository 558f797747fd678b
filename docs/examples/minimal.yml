on: pull_request
jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
      statuses: write
    steps:
      - uses: OWNER/blindjury@0000000000000000000000000000000000000000
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
