# shellcheck shell=bash
# Builds and measures the firmware. Sourced after scripts/lib.sh by its part and its benchmark.

CORTEX_M4=thumbv7em-none-eabihf
PROGRAMS=$(realpath -m "${CARGO_TARGET_DIR:-target}")/$CORTEX_M4/firmware

# for_board SUBCOMMAND ARG...: only `core` is built, so no dependency can use an allocator.
for_board() {
    BUILD_STD=core cargo_for $CORTEX_M4 "$1" --locked --profile firmware "${@:2}"
}

# flash_with ARG...: builds with these cargo arguments, and prints the flash over the empty firmware.
flash_with() {
    for_board build -p toolturn-firmware --features board "$@" || return
    llvm-size "$PROGRAMS"/{firmware,empty} |
        awk 'NR > 1 { flash[NR] = $1 + $2 } END { print flash[2] - flash[3] }'
}

# Prints the sizes. State and stack are the most that the firmware reports in its tests.
measure() {
    local flash log
    flash=$(flash_with --bins) || return
    log=$(TOOLTURN_FIRMWARE=$PROGRAMS/firmware step cargo test --locked -p toolturn-firmware \
        --test conversations -- --ignored --show-output --test-threads 1) || {
        echo "$log" >&2
        return 1
    }
    echo "flash_bytes $flash"
    for size in state_bytes stack_bytes recursive_stack_bytes; do
        grep "^$size " <<<"$log" | sort -nk2 | tail -1
    done
}
