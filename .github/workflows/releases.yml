name: Releases

on:
  pull_request:
    paths: ["releases/**"]
  push:
    branches: [main]
    paths: ["releases/**"]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # A pull request is checked out merged, so its first parent is the target branch.
          fetch-depth: 2
          lfs: true
      - id: review
        uses: ./.github/actions/validate-release
        with:
          path: releases
          base: ${{ github.event_name == 'pull_request' && 'HEAD^1' || '' }}
          accept: ${{ hashFiles('releases/accepted.yaml') && 'releases/accepted.yaml' || '' }}
          strict: true
      - if: ${{ !cancelled() && steps.review.outputs.reports }}
        uses: actions/upload-artifact@v4
        with:
          name: release-reports
          path: ${{ steps.review.outputs.reports }}
          if-no-files-found: ignore
