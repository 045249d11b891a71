# shellcheck shell=bash
# Two Automation Controllers, as imitated by controller_service.py.

AAP_ADDRESS=127.0.4.1
# shellcheck disable=SC2034 # read by `lab exec`
AAP_ENV=(CONTROLLER_HOST=https://awx.lab.test CONTROLLER_OAUTH_TOKEN=lab-admin-token)

controller_install() { once controller_download; }

# It needs nothing but Python.
controller_download() { :; }

controller_start() {
    https_site controller "$AAP_ADDRESS" {awx,aap}.lab.test
    start controller-api /usr/bin/python3 -B "$HERE/controller_service.py" "$AAP_ADDRESS" \
        "$RUN/controller/tls.pem"
}

controller_await() { await controller-api controller_resources; }

controller_resources() { http "http://$AAP_ADDRESS/_lab/resources"; }
