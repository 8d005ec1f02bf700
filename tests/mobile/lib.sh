# shellcheck shell=bash
# shellcheck disable=SC2030,SC2031 # Whatever reads the variables of with_server runs inside it.
# Runs the Swift and Kotlin examples as a user would. Source it after scripts/mobile.sh.

need curl
build_scripted_server
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

HANDOVER_DIR=$TARGET_DIR/handover

# keep_for_handover FOLDER PART: keeps a copy for the swift-handover part.
keep_for_handover() {
    mkdir -p "$HANDOVER_DIR"
    rm -rf "${HANDOVER_DIR:?}/$2"
    cp -R "$1" "$HANDOVER_DIR/$2"
}

# expect WHAT ACTUAL EXPECTED
expect() {
    [[ $2 == "$3" ]] && return
    printf '%s: expected "%s", got "%s"\n' "$1" "$3" "$2" >&2
    exit 1
}

# with_server SCRIPT COMMAND...: runs a command with the API's variables set to a scripted model. The
# server stops when its input closes, which the subshell's exit does.
with_server() (
    local url_pipe
    url_pipe=$(mktemp -u -p "$SCRATCH")
    mkfifo "$url_pipe"
    exec 9> >(exec "$TOOLTURN_SCRIPTED_SERVER" "$ROOT/tests/mobile/$1" >"$url_pipe")
    read -r ANTHROPIC_BASE_URL <"$url_pipe"
    export ANTHROPIC_BASE_URL ANTHROPIC_API_KEY=dummy
    "${@:2}"
)

# requests_with TEXT: how many requests held the text, with backslashes left out.
requests_with() {
    curl -fsS --noproxy '*' "$ANTHROPIC_BASE_URL/requests" | tr -d '\134' | sed 's/"path"/\n/g' | grep -cF "$1"
}

# check_quick_start GUIDE SOURCE COMMAND...: the guide shows the source, which is short and works.
check_quick_start() {
    local language=${1##*/}
    step diff <(sed -n "/^\`\`\`${language%.md}/,/^\`\`\`$/{/^\`\`\`$/q; /^\`\`\`/!p;}" "$1") "$2"
    (($(wc -l <"$2") <= 15)) || expect "lines of $2" "$(wc -l <"$2")" "15 or fewer"
    with_server quick_start.json run_quick_start "${@:3}"
}

run_quick_start() {
    expect "the quick start's answer" "$("$@")" "You owe \$120."
    expect "requests with the tool's result" "$(requests_with '{"amount_due":120}')" 1
    echo "The quick start ran."
}

# kill_in_mid_tool FOLDER COMMAND...: starts the relaunch example there, and kills it once it has paid.
kill_in_mid_tool() {
    local tries pid status=0
    mkdir -p "$1"
    env -C "$1" "${@:2}" &
    pid=$!
    for ((tries = 0; tries < 600; tries++)); do
        [[ ! -s $1/ledger.txt ]] || break
        sleep 0.1
    done
    kill -KILL "$pid"
    wait "$pid" 2>/dev/null || status=$?
    expect "the exit status of the first launch" "$status" 137
    expect "the ledger after the kill" "$(<"$1/ledger.txt")" "paid inv_42"
}

# finish_in FOLDER COMMAND...: relaunches there. It must finish the same conversation, and not pay again.
finish_in() {
    expect "the answer" "$(env -C "$1" "${@:2}")" "inv_42 is paid."
    expect "the ledger" "$(<"$1/ledger.txt")" "paid inv_42"
    expect "requests with the first launch's thinking" "$(requests_with 'The user wants it paid.')" 2
    expect "requests that report the interruption" "$(requests_with '"is_error":true')" 2
    echo "Finished after the kill, with one payment: ${*: -1}"
}
