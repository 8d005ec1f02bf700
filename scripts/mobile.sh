# shellcheck shell=bash
# shellcheck disable=SC2034 # The scripts that source this read its variables.
# For the parts, benchmarks and packages that need the Swift or Kotlin library. Source it after lib.sh.

need cargo
mkdir -p "${CARGO_TARGET_DIR:-target}"
TARGET_DIR=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
PACKAGE_DIR=$TARGET_DIR/package
case $(uname -s) in
    Darwin) SHARED_LIBRARY=libtoolturn_ffi.dylib ;;
    *) SHARED_LIBRARY=libtoolturn_ffi.so ;;
esac

# What makes the library of an Android release smaller, as cargo's last arguments. They need LLVM's linker.
LEAN=(--no-default-features -- "-Clink-arg=-Wl,-O2,--icf=all,--no-eh-frame-hdr"
    "-Clink-arg=-T$ROOT/bindings-swift/ffi/no-unwinding.ld")

# build_host PROFILE: builds the static and the shared library for this machine. Each gets a folder
# of its own, STATIC_DIR and SHARED_DIR, since a linker that sees both takes the shared one.
build_host() {
    local built=$TARGET_DIR/${1/#dev/debug}
    step cargo rustc --locked -p toolturn-uniffi --profile "$1" --crate-type staticlib,cdylib
    STATIC_DIR=$built/static SHARED_DIR=$built/shared
    mkdir -p "$STATIC_DIR" "$SHARED_DIR"
    cp -p "$built/libtoolturn_ffi.a" "$STATIC_DIR/"
    cp -p "$built/$SHARED_LIBRARY" "$SHARED_DIR/"
}

# build_for TARGET CRATE_TYPE PROFILE [ARG...]: builds the library for a device.
build_for() {
    cargo_for "$1" rustc --locked -p toolturn-uniffi --profile "$3" --crate-type "$2" "${@:4}"
}

# generate LANGUAGE FOLDER: writes the bindings. Their metadata is in symbols that only a debug
# build keeps, so this runs `build_host dev`.
generate() {
    build_host dev
    step cargo run -q --locked -p toolturn-bindgen -- generate "$SHARED_DIR/$SHARED_LIBRARY" \
        --language "$1" --no-format --metadata-no-deps --out-dir "$2"
}

# Rewrites the generated Swift. It is committed, since SwiftPM builds a package from git alone.
generate_swift() {
    local fresh=$TARGET_DIR/swift-bindings file committed
    generate swift "$fresh"
    for file in ToolturnBindings.swift ToolturnFFI.h; do
        committed=bindings-swift/Sources/${file%.*}/$file
        # An unchanged file keeps its time, so that nothing is rebuilt for it.
        cmp -s "$fresh/$file" "$committed" || cp "$fresh/$file" "$committed"
    done
}

# Writes the generated Kotlin where Maven looks for it.
generate_kotlin() {
    local fresh=$TARGET_DIR/kotlin-bindings sources=bindings-kotlin/target/generated-sources/uniffi
    generate kotlin "$fresh"
    mkdir -p "$sources"
    sed -E -f bindings-kotlin/generated.sed "$fresh"/toolturn/ffi/*.kt >"$sources/Bindings.kt"
}

# prepare_kotlin PROFILE: generates the Kotlin, and puts this machine's library where JNA looks in a jar.
prepare_kotlin() {
    local native=bindings-kotlin/target/native platform
    platform=$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/x86_64/x86-64/; s/arm64/aarch64/')
    generate_kotlin
    build_host "$1"
    mkdir -p "$native/$platform"
    cp "$SHARED_DIR/$SHARED_LIBRARY" "$native/$platform/"
}

# maven FOLDER ARG...: runs Maven with a repository under target/, and a JVM that is tuned for a short life.
maven() {
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" \
        step mvn -B --no-transfer-progress -Dmaven.repo.local="$TARGET_DIR/maven" -f "$@"
}

# swift_program PATH: sets PROGRAM to the command that runs what `swift` built, in its own root if it has one.
swift_program() {
    PROGRAM=("$1")
    [[ $(command -v swift) != "$TOOLTURN_TOOLS"/* ]] || PROGRAM=(in-debian13 "$1")
}

# kotlin_program PROFILE SOURCES PROJECT: builds a folder of sources against the jar, in the folder
# PROJECT, and sets PROGRAM to the arguments of `java` that run it.
kotlin_program() {
    need mvn java
    prepare_kotlin "$1"
    maven bindings-kotlin -q -Dmaven.test.skip install
    rm -rf "$3"
    cp -R "$2" "$3"
    cp examples/kotlin/pom.xml "$3/"
    maven "$3" -q kotlin:compile dependency:copy-dependencies
    PROGRAM=(-cp "$3/target/classes:$3/target/dependency/*" MainKt)
}
