# Builds what a release publishes, as artifacts. It publishes nothing.
# This workflow is checked with actionlint, and has not been run yet.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  sources:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo package --locked -p toolturn -p toolturn-tokio
      - run: pipx run maturin sdist -m bindings-python/Cargo.toml -o dist
      - run: cp target/package/*.crate dist
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: dist

  native:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.14t
            3.10
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: pip install maturin
      - name: Build the abi3 wheel and the free-threaded one
        run: |
          for python in python python3.14t; do
            maturin build --release --locked -m bindings-python/Cargo.toml -o dist -i "$python"
          done
      - run: npm ci && npm run build -- addon
        working-directory: bindings-node
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.os }}
          path: bindings-node/dist/node/engine/*.node

  npm:
    needs: native
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup target add wasm32-unknown-unknown
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/toolchains/wasm
      - uses: actions/download-artifact@v4
        with:
          pattern: addon-*
          merge-multiple: true
          path: bindings-node/dist/node/engine
      - run: source ../scripts/env.sh && npm ci && npm run build -- wasm js && npm pack
        working-directory: bindings-node
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: bindings-node/toolturn-*.tgz
