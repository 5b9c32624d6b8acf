# Shared by the scripts in install/. Each function does nothing if its programs are there already.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_debian PACKAGE...
install_debian() {
    local missing=() package as_root=
    for package; do
        dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_python NAME REQUIREMENT...: in an environment of its own under .tools/, as its requirements clash with ours.
install_python() {
    home=".tools/$1"
    shift
    # Written last, so that an install that was cut short, or had other requirements, is made again.
    receipt="$home/requirements-met"
    if [ -x "$home/bin/python" ] && [ "$(cat "$receipt" 2>/dev/null)" = "$*" ]; then
        return
    fi
    rm -rf "$home"
    uv venv --quiet --no-project --python ">=3.11,<3.14" "$home"
    uv pip install --quiet --compile-bytecode --python "$home" "$@"
    echo "$*" >"$receipt"
}
