# shellcheck shell=bash
# Names and certificates for services whose clients have fixed https URLs. Only `lab exec` sees
# either: `ip netns exec` mounts the lab's hosts file, and variables name its authority.

LAB_CA=$RUN/ca/ca.crt
NETNS_ETC=/etc/netns/$NETNS
# shellcheck disable=SC2034 # read by `lab exec`
HTTPS_ENV=(CURL_CA_BUNDLE="$LAB_CA" REQUESTS_CA_BUNDLE="$LAB_CA" SSL_CERT_FILE="$LAB_CA")

new_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 "$@" \
        2>>"$LOG/openssl.log"
}

https_up() {
    mkdir -p "$RUN/ca" "$NETNS_ETC"
    [[ -e $NETNS_ETC/hosts ]] || echo "127.0.0.1 localhost $HOSTNAME" >"$NETNS_ETC/hosts"
    [[ -e $LAB_CA ]] || new_certificate -subj '/CN=clouni lab' -addext keyUsage=critical,keyCertSign \
        -keyout "$RUN/ca/ca.key" -out "$LAB_CA"
}

https_down() { rm -rf "$NETNS_ETC"; }

# https_site PART ADDRESS NAME...: give the names to a loopback address that is PART's alone, and
# write their key and certificate to $RUN/PART/tls.pem.
https_site() {
    local pem=$RUN/$1/tls.pem address=$2 names
    shift 2
    https_up
    names=$(printf ',DNS:%s' "$@")
    new_certificate -subj "/CN=$1" -CA "$LAB_CA" -CAkey "$RUN/ca/ca.key" \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=IP:$address$names" \
        -keyout - >"$pem"
    # Appended, as a running `lab exec` has this very file mounted.
    grep -qxF "$address $*" "$NETNS_ETC/hosts" || echo "$address $*" >>"$NETNS_ETC/hosts"
}
