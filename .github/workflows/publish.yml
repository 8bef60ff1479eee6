# Runs the tests, then publishes the site, the notebooks and the wheel on the gh-pages branch,
# which Colab can read.
name: Publish

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: publish
  cancel-in-progress: true

env:
  # pip then prefers the CPU build of the pinned PyTorch. PyPI's brings several gigabytes of CUDA.
  PIP_FIND_LINKS: https://download.pytorch.org/whl/cpu/torch/

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      LMCORE_CHROMIUM: /usr/bin/google-chrome # Ubuntu's own Chromium is a snap.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install, with PyTorch for the CPU
        run: |
          make .venv/.dev
          .venv/bin/python -c "import torch; assert torch.version.cuda is None, torch.__version__"
      - name: Lint and test
        run: .ci/run

  publish:
    needs: test
    permissions:
      contents: write
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install
        run: pip install -c constraints.txt -e ".[book]"
      - name: Build the wheel and the book
        env:
          LMCORE_SITE: ${{ vars.LMCORE_SITE }}
        run: |
          pip wheel --no-deps --wheel-dir "$RUNNER_TEMP/wheel" .
          python book/build.py --out "$RUNNER_TEMP/book" --repository "$GITHUB_REPOSITORY" \
            --site "$LMCORE_SITE" --wheel "$RUNNER_TEMP"/wheel/lmcore-*.whl
      - name: Replace the gh-pages branch
        run: |
          site="$RUNNER_TEMP/book/html"
          touch "$site/.nojekyll"
          # GitHub keeps a custom domain in this file.
          if git fetch --depth 1 origin gh-pages && git cat-file -e FETCH_HEAD:CNAME; then
            git show FETCH_HEAD:CNAME > "$site/CNAME"
          fi
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git --work-tree="$site" add --all --force
          git push --force origin "$(git commit-tree "$(git write-tree)" -m "Publish $GITHUB_SHA")":refs/heads/gh-pages
