# shellcheck shell=bash
# Installation steps that are skipped when they have nothing to do.

# apt_install PACKAGE...: install what is missing, without starting any service.
apt_install() {
    local policy=/usr/sbin/policy-rc.d package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt_update
    (
        if [[ ! -e $policy ]]; then
            trap 'rm -f "$policy"' EXIT
            printf '#!/bin/sh\nexit 101\n' >"$policy"
            chmod +x "$policy"
        fi
        DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y -qq \
            --no-install-recommends "${missing[@]}" >>"$LOG/apt.log"
    )
}

apt_update() {
    [[ -v apt_updated ]] || apt-get update -qq
    apt_updated=1
}

# once STEP FILE...: run the function STEP, unless it has run since it or a FILE changed.
once() {
    local step=$1 stamp
    shift
    stamp=$({ declare -f "$step" && cat /dev/null "$@"; } | cksum)
    if [[ $(cat "$OPT/$step.done" 2>/dev/null) == "$stamp" ]]; then return; fi
    echo "lab: ${step//_/ }" >&2
    rm -f "$OPT/$step.done"
    "$step"
    echo "$stamp" >"$OPT/$step.done"
}
