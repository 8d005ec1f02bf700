# shellcheck shell=bash
# For the parts and benchmarks that need the Python package. Source it after lib.sh.

need cargo python3
mkdir -p "${CARGO_TARGET_DIR:=target}/python"
CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
PYTHON_OUT=$CARGO_TARGET_DIR/python
export CARGO_TARGET_DIR PIP_DISABLE_PIP_VERSION_CHECK=1

# python_env NAME PIP_ARG...: installs into the virtual environment NAME, and puts it first on PATH.
python_env() {
    [[ -x $PYTHON_OUT/$1/bin/pip ]] || step python3 -m venv "$PYTHON_OUT/$1"
    PATH=$PYTHON_OUT/$1/bin:$PATH
    step pip install -q --no-compile "${@:2}"
}

# build_wheel MATURIN_ARG...: builds the package with the maturin on PATH, and sets WHEEL.
build_wheel() {
    rm -rf "$PYTHON_OUT/wheel"
    step maturin build -q --locked -m bindings-python/Cargo.toml -o "$PYTHON_OUT/wheel" "$@"
    WHEEL=$(echo "$PYTHON_OUT"/wheel/*.whl)
}

# install_wheel: installs WHEEL with the pip on PATH, in place of an earlier build of the same version.
install_wheel() {
    pip uninstall -qqy toolturn
    step pip install -q --no-compile "$WHEEL"
}
