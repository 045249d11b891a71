#!/bin/sh
# Builds clouni from this checkout and installs it, with its Ansible runtime, for one user.
set -eu

usage() {
    echo 'Usage: install.sh [--prefix FOLDER] [--debug]'
    echo '  --prefix FOLDER  install FOLDER/bin/clouni, not ~/.local/bin/clouni'
    echo '  --debug          build sooner, and run slower'
}

prefix=$HOME/.local
profile=release
while [ $# -gt 0 ]; do
    case $1:${2:-} in
    --prefix=?*:*) prefix=${1#--prefix=} ;;
    --prefix:?*) prefix=$2 && shift ;;
    --debug:*) profile=dev ;;
    -h:* | --help:*) usage && exit ;;
    *) usage >&2 && exit 2 ;;
    esac
    shift
done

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
completions=$prefix/share/bash-completion/completions
mkdir -p "$prefix/bin" "$completions"
# Cargo tells the user if the folder is not on PATH.
cargo install --locked --no-track --force --profile "$profile" --path "$(dirname "$0")" --root "$prefix"
clouni=$prefix/bin/clouni
"$clouni" completions bash >"$completions/clouni"
"$clouni" completions --man "$prefix/share/man/man1"
"$clouni" setup >/dev/null
echo "Installed $clouni, its manual pages, its completions for bash and its Ansible runtime."
echo 'To begin: clouni init hello'
