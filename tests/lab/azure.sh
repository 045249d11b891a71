# shellcheck shell=bash
# Azure, as imitated by azure_service.py.

AZURE_ADDRESS=127.0.3.1
# With a service principal named, nothing looks for a metadata service or for `az`.
# shellcheck disable=SC2034 # read by `lab exec`
AZURE_ENV=(AZURE_SUBSCRIPTION_ID=11111111-1111-4111-8111-111111111111 AZURE_LOCATION=eastus
    AZURE_TENANT=33333333-3333-4333-8333-333333333333
    AZURE_CLIENT_ID=44444444-4444-4444-8444-444444444444 AZURE_SECRET=clouni-lab-azure-secret)

azure_install() { once azure_download; }

# The service needs only Python's own library.
azure_download() { :; }

azure_start() {
    https_site azure "$AZURE_ADDRESS" management.azure.com login.microsoftonline.com
    start azure-api env "${AZURE_ENV[@]}" /usr/bin/python3 -B "$HERE/azure_service.py" \
        "$AZURE_ADDRESS" "$RUN/azure/tls.pem"
}

azure_await() {
    await azure-api http "http://$AZURE_ADDRESS/_lab/servers"
    start azure-hypervisor /usr/bin/python3 "$HERE/hypervisor.py" azure "$BOOT_DELAY" \
        "http://$AZURE_ADDRESS/_lab/servers"
}

azure_resources() { http "http://$AZURE_ADDRESS/_lab/resources"; }
