# shellcheck shell=bash
# Source this to reach the toolchains that .ci/toolchains/ installs. Tools already on PATH come first.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOOLTURN_TOOLS=${TOOLTURN_TOOLS:-$ROOT/.tools}
[[ $TOOLTURN_TOOLS == /* ]] || TOOLTURN_TOOLS=$PWD/$TOOLTURN_TOOLS
export TOOLTURN_TOOLS
[[ :$PATH: == *":$TOOLTURN_TOOLS/bin:"* ]] || PATH=$PATH:$TOOLTURN_TOOLS/bin
