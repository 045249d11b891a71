# shellcheck shell=bash
# Google Cloud, as imitated by gcp_service.py.

GCP_ADDRESS=127.0.2.1
# With credentials named, and NO_GCE_CHECK, google-auth never looks for a metadata service.
# shellcheck disable=SC2034 # read by `lab exec`
GCP_ENV=(GOOGLE_APPLICATION_CREDENTIALS="$RUN/gcp/user.json" NO_GCE_CHECK=true
    GOOGLE_CLOUD_PROJECT=clouni-lab CLOUDSDK_COMPUTE_REGION=us-central1
    CLOUDSDK_CONFIG="$RUN/gcp/gcloud")

gcp_install() {
    apt_install python3-venv
    once gcp_download
}

# Google publishes the descriptions of its APIs in this package.
gcp_download() {
    part_down gcp
    /usr/bin/python3 -m venv --clear "$OPT/gcp"
    "$OPT/gcp/bin/pip" download --quiet --no-deps --dest "$OPT/gcp" google-api-python-client==2.204.1
    mv "$OPT"/gcp/*.whl "$OPT/gcp/descriptions.zip"
}

gcp_start() {
    https_site gcp "$GCP_ADDRESS" {www,oauth2,compute,storage}.googleapis.com
    openssl genpkey -quiet -algorithm RSA -out "$RUN/gcp/robot.key"
    start gcp-api /usr/bin/python3 -B "$HERE/gcp_service.py" "$GCP_ADDRESS" "$RUN/gcp" \
        "$OPT/gcp/descriptions.zip"
}

gcp_await() {
    await gcp-api http "http://$GCP_ADDRESS/_lab/servers"
    start gcp-hypervisor /usr/bin/python3 "$HERE/hypervisor.py" gcp "$BOOT_DELAY" \
        "http://$GCP_ADDRESS/_lab/servers"
}

gcp_resources() { http "http://$GCP_ADDRESS/_lab/resources"; }
