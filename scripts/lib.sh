# shellcheck shell=bash
# Sourced first by scripts/test, scripts/bench and each part and benchmark. Moves to the checkout's root.

set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
[[ -z ${TOOLTURN_SHARED:-} ]] || TOOLTURN_SHARED=$(cd "$TOOLTURN_SHARED" && pwd)
cd "$ROOT"

# Nothing here may reach a live API with a key that happens to be set.
# shellcheck disable=SC2086 # Variable names hold no spaces.
unset ${!ANTHROPIC_@} ${!OPENAI_@}

# The exit status of a part that cannot run here, as in Automake.
SKIPPED=77

# skip REASON: leaves the part unrun.
skip() {
    echo "skipped: $*" >&2
    exit "$SKIPPED"
}

# have COMMAND: whether it is on PATH.
have() {
    command -v "$1" >/dev/null
}

# need COMMAND...: skips the part unless all of them are on PATH.
need() {
    local tool
    for tool; do
        have "$tool" || skip "$tool is not on PATH"
    done
}

# step COMMAND...: shows a command and runs it.
step() {
    echo "+ $*" >&2
    "$@"
}

# require_script FOLDER NAME: fails with the names that exist, unless NAME is one.
require_script() {
    [[ -f $1/$2 ]] && return
    local file names=()
    for file in "$1"/*; do
        [[ ! -f $file ]] || names+=("${file##*/}")
    done
    echo "No '$2' in $1. Choose from: ${names[*]:-(none)}" >&2
    exit 2
}

# features_of MANIFEST: lists a crate's cargo features.
features_of() {
    sed -n '/^\[features\]/,/^\[/s/^\([a-z0-9_-]*\) = .*/\1/p' "$1" | grep -vx default
}

# cargo_for TARGET SUBCOMMAND ARG...: runs cargo for another target, with the user's rustup target if
# there is one, and else with the cross toolchain. Where that has no standard library for the target
# either, it builds the crates in BUILD_STD.
cargo_for() {
    local target=$1 command=("$2" --target "$1" "${@:3}")
    if [[ -d $(rustc --print target-libdir --target "$target") ]]; then
        step cargo "${command[@]}"
    elif ! have cross-cargo; then
        skip "no Rust for $target; run: rustup target add $target"
    elif [[ -d $(cross-rustc --print target-libdir --target "$target") ]]; then
        step cross-cargo "${command[@]}"
    else
        RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=${BUILD_STD:-core,alloc} step cross-cargo "${command[@]}"
    fi
}

# Builds the scripted model's HTTP server, and exports its path as TOOLTURN_SCRIPTED_SERVER.
build_scripted_server() {
    step cargo build --locked -p toolturn-scripted-server
    TOOLTURN_SCRIPTED_SERVER=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)/toolturn-scripted-server
    export TOOLTURN_SCRIPTED_SERVER
}
