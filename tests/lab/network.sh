# shellcheck shell=bash
# The network namespace that holds the whole lab.

inside() { nsenter --net="/run/netns/$NETNS" "$@"; }

http() { inside curl --disable --silent --show-error --fail --noproxy '*' --max-time 30 "$@"; }

network_up() {
    mkdir -p "$RUN/pids" "$LOG"
    if inside true 2>/dev/null; then return; fi
    network_down # a restart of the machine can leave the namespace's file behind
    https_up
    ip netns add "$NETNS"
    inside ip link set lo up
    inside ip address add "$GATEWAY/32" dev lo
    inside sh -c 'cd /proc/sys/net/ipv4; echo 1 >ip_forward
        echo 0 >conf/all/rp_filter; echo 0 >conf/default/rp_filter'
}

network_down() {
    if [[ -e /run/netns/$NETNS ]]; then ip netns delete "$NETNS"; fi
    rm -rf "$SSH_SOCKETS"
    https_down
}
