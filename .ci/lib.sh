# shellcheck shell=bash
# Shared by the installers in .ci/toolchains/, which run as root on Debian and can be run again at no cost.

set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/env.sh"
mkdir -p "$TOOLTURN_TOOLS/bin" "$TOOLTURN_TOOLS/.done"

# once NAME COMMAND...: runs the command unless this very command has already succeeded under NAME.
once() {
    local stamp=$TOOLTURN_TOOLS/.done/$1
    shift
    [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
    "$@"
    echo "$*" >"$stamp"
}

# apt_install PACKAGE...: installs Debian packages on the host, if any is missing.
apt_install() {
    local installed
    installed=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed || true)
    ((installed == $#)) && return
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@"
}

# conda_install NAME SPEC...: installs conda-forge packages into $TOOLTURN_TOOLS/NAME.
conda_install() {
    once "$1" micromamba create -q -y -p "$TOOLTURN_TOOLS/$1" -c conda-forge "${@:2}"
}

# wrapper NAME LINE: puts a command on the PATH of scripts/env.sh. In LINE, $tools is the tools folder.
wrapper() {
    local file=$TOOLTURN_TOOLS/bin/$1
    printf '#!/bin/bash\ntools=%q\n%s\n' "$TOOLTURN_TOOLS" "$2" >"$file.new"
    chmod +x "$file.new"
    mv "$file.new" "$file"
}
