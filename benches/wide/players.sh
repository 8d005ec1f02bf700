# shellcheck shell=bash
# enter_LANGUAGE builds that language's players and adds them to PLAYERS. Source this after lib.sh.

PLAYERS=()
BUILT=$(realpath -m "${CARGO_TARGET_DIR:-target}")

# enter NAME COMMAND...
enter() {
    PLAYERS+=("$1"$'\t'"$(printf '%q ' "${@:2}")")
}

enter_rust() {
    step cargo build --release --manifest-path benches/wide/rust/Cargo.toml --target-dir "$BUILT/wide-rust"
    enter Rust "$BUILT/wide-rust/release/toolturn-bench-wide"
    enter rig "$BUILT/wide-rust/release/toolturn-bench-wide" rig
}

enter_python() {
    # shellcheck source=scripts/python.sh
    source scripts/python.sh
    python_env bench -r benches/python/requirements.txt
    build_wheel --release
    install_wheel
    enter Python python benches/python/player.py "toolturn run, httpx2"
    enter "Python async" python benches/python/player.py "toolturn arun, httpx2"
    enter tool_runner python benches/python/player.py tool_runner
}

enter_node() {
    # shellcheck source=bindings-node/scripts/lib.sh
    source bindings-node/scripts/lib.sh
    build_npm_package
    use_node_22
    npm_install benches/node
    enter Node env TOOLTURN_BACKEND=native node benches/node/player.js toolturn
    enter "Node wasm" env TOOLTURN_BACKEND=wasm node benches/node/player.js toolturn
    enter toolRunner node benches/node/player.js toolRunner --encode
}

enter_c() {
    need cmake cc
    step cmake -S benches/wide/c -B "$BUILT/wide-c" -DTOOLTURN_CARGO_TARGET_DIR="$BUILT" --log-level=WARNING
    step cmake --build "$BUILT/wide-c"
    enter C "$BUILT/wide-c/player"
}

enter_swift() {
    # shellcheck source=scripts/mobile.sh
    source scripts/mobile.sh
    need swift
    build_host mobile
    # SwiftPM does not notice a new native library.
    rm -f benches/wide/swift/.build/release/Player
    step swift build -c release --package-path benches/wide/swift -Xlinker "-L$STATIC_DIR"
    swift_program benches/wide/swift/.build/release/Player
    enter Swift "${PROGRAM[@]}"
}

enter_kotlin() {
    # shellcheck source=scripts/mobile.sh
    source scripts/mobile.sh
    kotlin_program mobile benches/wide/kotlin "$BUILT/wide-kotlin"
    enter Kotlin java "${PROGRAM[@]}"
}
