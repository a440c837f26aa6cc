name: Publish the site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: quarto-dev/quarto-actions/setup@v2
      - name: Link the pages to this repository's source
        run: printf '\n[project.urls]\nRepository = "%s/%s"\n' "$GITHUB_SERVER_URL" "$GITHUB_REPOSITORY" >> pyproject.toml
      - run: pip install -e ".[dev]"
      - run: nbdev-docs && test -f _docs/index.html
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _docs

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
