# shellcheck shell=bash
# Sourced after scripts/lib.sh by whatever needs the npm package.

# npm_install FOLDER: installs its locked packages, unless they are there.
npm_install() {
    [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
        step npm ci --prefix "$1" --no-audit --no-fund --loglevel error
}

# build_npm_package [addon] [wasm] [js]: builds bindings-node/dist, by default all of it.
# shellcheck disable=SC2120 # Callers in other files name parts.
build_npm_package() {
    need node npm cargo
    if (($# == 0)) || [[ $* == *wasm* ]]; then
        need wasm-bindgen wasm-opt
        if [[ ! -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]]; then
            have cross-cargo || skip "no Rust for wasm; run: rustup target add wasm32-unknown-unknown"
            export WASM_CARGO=cross-cargo
        fi
    fi
    npm_install bindings-node
    step node bindings-node/scripts/build.js "$@"
}

# Puts Node 22 or later first on PATH. Vercel's package needs it.
use_node_22() {
    (($(node -p 'parseInt(process.versions.node)') < 22)) || return 0
    if [[ ! -x $TOOLTURN_TOOLS/node24/bin/node ]]; then
        have micromamba || skip "this benchmark needs Node 22 or later"
        step micromamba create -q -y -p "$TOOLTURN_TOOLS/node24" -c conda-forge nodejs=24
    fi
    PATH=$TOOLTURN_TOOLS/node24/bin:$PATH
}
