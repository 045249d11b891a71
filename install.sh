#!/bin/sh
# Builds clouni from this checkout and installs it, with its Ansible runtime, for one user.
set -eu

usage() {
    echo 'Usage: install.sh [--prefix FOLDER]    (installs FOLDER/bin/clouni; default ~/.local)'
}

prefix=$HOME/.local
case $#:${1:-} in
0:) ;;
1:--prefix=?*) prefix=${1#--prefix=} ;;
2:--prefix) prefix=$2 ;;
1:-h | 1:--help) usage && exit ;;
*) usage >&2 && exit 2 ;;
esac

# have PROGRAM REMEDY
have() {
    command -v "$1" >/dev/null && return
    echo "install.sh: \`$1\` is missing: $2" >&2
    return 1
}

ready=true
have cargo 'install Rust from https://rustup.rs' || ready=false
have cc "install a C compiler, as with 'apt install gcc' or 'xcode-select --install'" || ready=false
have python3 "install Python 3.11 or newer, as with 'apt install python3-venv'" || ready=false
have ssh "to reach other machines, install OpenSSH, as with 'apt install openssh-client'" || true
$ready || exit 1

# Before the build, so that a folder which cannot be written is found at once.
mkdir -p "$prefix/bin"
cargo install --locked --no-track --force --path "$(dirname "$0")" --root "$prefix"
"$prefix/bin/clouni" setup >/dev/null
echo "Installed $prefix/bin/clouni and its Ansible runtime."
