# shellcheck shell=bash
# OpenStack, from Debian's packages.
#
# The packages are unpacked under $OPT rather than installed: installing would
# pull in systemd and iSCSI, and put an old openstacksdk on /usr/bin/python3.

BOOT_DELAY=${CLOUNI_LAB_BOOT_DELAY:-2}
OS_TREE=$OPT/openstack
OS_SEED=$OPT/openstack-seed
OS_RUN=$RUN/openstack
OS_SERVICES=(keystone placement glance neutron nova cinder)
declare -A OS_PORT=([keystone]=5000 [placement]=8778 [glance]=9292 [neutron]=9696
    [nova]=8774 [cinder]=8776)
OS_LIBS=$OS_TREE/usr/lib/$HOSTTYPE-linux-gnu
OS_PYTHON=(env PYTHONPATH="$OS_TREE/usr/lib/python3/dist-packages:$HERE"
    PYTHONPYCACHEPREFIX="$OS_TREE/pycache" PYTHONWARNINGS=ignore OPENBLAS_NUM_THREADS=1
    LD_LIBRARY_PATH="$OS_LIBS:$OS_LIBS/blas:$OS_LIBS/lapack" /usr/bin/python3 -s)
# shellcheck disable=SC2034 # read by `lab exec`
OPENSTACK_ENV=(OS_CLOUD=lab OS_CLIENT_CONFIG_FILE="$OS_RUN/clouds.yaml")

openstack_install() {
    apt_install mariadb-server-core mariadb-client-core
    once openstack_download
    once openstack_seed "$HERE/openstack_seed.py" "$OPT/openstack_download.done"
}

openstack_download() {
    local debs=$OS_TREE/debs deb plugin
    part_down openstack
    rm -rf "$OS_TREE"
    mkdir -p "$debs/partial"
    apt_update
    apt-get install -y -qq --download-only --reinstall --no-install-recommends \
        -o Debug::NoLocking=1 -o Dir::Cache::archives="$debs" \
        "${OS_SERVICES[@]/#/python3-}" python3-pymysql python3-openstacksdk >>"$LOG/apt.log"
    (cd "$debs" && apt-get download -qq -o APT::Sandbox::User=root \
        {glance,neutron,nova,cinder}-common)
    for deb in "$debs"/*.deb; do dpkg-deb --extract "$deb" "$OS_TREE"; done
    rm -rf "$debs" "$OS_TREE/usr/share/doc"
    plugin=$OS_TREE/usr/lib/python3/dist-packages/clouni_lab-0.dist-info
    mkdir "$plugin"
    printf 'Metadata-Version: 2.1\nName: clouni-lab\nVersion: 0\n' >"$plugin/METADATA"
    printf '[neutron.ml2.mechanism_drivers]\nlab = openstack_dataplane:Driver\n' \
        >"$plugin/entry_points.txt"
}

# Create the databases, fill them through the APIs, and keep a copy for `lab up`.
openstack_seed() {
    local database url=http://127.0.0.1:${OS_PORT[keystone]}/v3 neutron
    local log=$LOG/openstack-seed.log
    part_down openstack
    network_up
    rm -rf "$OS_SEED" "$log"
    mkdir -p "$OS_RUN/data/images"
    mkdir -m 700 "$OS_RUN/data/fernet"
    openstack_configure
    mariadb-install-db --no-defaults --user=root --datadir="$OS_RUN/data/mysql" \
        --innodb-log-file-size=16M --skip-test-db --skip-name-resolve >>"$log"
    openstack_database
    for database in "${OS_SERVICES[@]}" nova_api nova_cell0; do
        sql "CREATE DATABASE $database CHARACTER SET utf8"
    done
    openstack_manage neutron-db-manage upgrade heads &
    neutron=$!
    openstack_manage keystone-manage db_sync
    openstack_manage keystone-manage fernet_setup --keystone-user root --keystone-group root
    openstack_manage keystone-manage bootstrap --bootstrap-password clouni-lab-secret \
        --bootstrap-region-id RegionOne --bootstrap-public-url "$url" \
        --bootstrap-internal-url "$url"
    openstack_manage placement-manage db sync
    openstack_manage glance-manage db sync
    openstack_manage cinder-manage db sync
    openstack_manage nova-manage api_db sync
    openstack_manage nova-manage cell_v2 map_cell0
    openstack_manage nova-manage cell_v2 create_cell --name cell1
    openstack_manage nova-manage db sync
    wait "$neutron"
    openstack_serve keystone
    openstack_await_api keystone
    openstack_fill identity
    openstack_serve "${OS_SERVICES[@]:1}"
    openstack_await_api "${OS_SERVICES[@]:1}"
    openstack_manage nova-manage cell_v2 discover_hosts --by-service
    openstack_fill resources
    stop openstack-mariadb TERM
    stop_all openstack-
    mv "$OS_RUN/data" "$OS_SEED"
    part_down openstack
}

openstack_manage() {
    inside "${OS_PYTHON[@]}" "$OS_TREE/usr/bin/$1" --config-file "$OS_RUN/${1%%-*}.conf" "${@:2}" \
        >>"$LOG/openstack-seed.log" 2>&1 || die "$* failed; see $LOG/openstack-seed.log"
}

openstack_fill() {
    inside env -i "${OPENSTACK_ENV[@]}" "${OS_PYTHON[@]}" "$HERE/openstack_seed.py" "$1"
}

sql() { inside mariadb --no-defaults --host=127.0.0.1 --batch --skip-column-names --execute="$1"; }

openstack_database() {
    start openstack-mariadb mariadbd --no-defaults --user=root --datadir="$OS_RUN/data/mysql" \
        --bind-address=127.0.0.1 --socket=@mariadb --skip-grant-tables --skip-name-resolve \
        --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 \
        --innodb-flush-method=nosync --debug-no-sync --innodb-use-native-aio=0 \
        --max-connections=500
    await openstack-mariadb sql 'SELECT 1'
}

openstack_serve() {
    local service
    for service; do
        start "openstack-$service" "${OS_PYTHON[@]}" "$HERE/openstack_service.py" \
            "$service" "$OS_RUN/$service.conf" "${OS_PORT[$service]}"
    done
}

openstack_await_api() {
    local service
    for service; do
        await "openstack-$service" http "http://127.0.0.1:${OS_PORT[$service]}/"
    done
}

openstack_start() {
    [[ -e $OPT/openstack_seed.done ]] || die "run 'lab install openstack' first"
    cp -a "$OS_SEED" "$OS_RUN/data"
    openstack_configure
    openstack_database
    openstack_serve "${OS_SERVICES[@]}"
}

openstack_await() {
    openstack_await_api "${OS_SERVICES[@]}"
    start openstack-hypervisor "${OS_PYTHON[@]}" "$HERE/hypervisor.py" openstack "$BOOT_DELAY"
}

# One line per resource: kind, name, id.
openstack_resources() {
    sql "
    SELECT 'server', display_name, uuid FROM nova.instances WHERE NOT deleted;
    SELECT 'server', display_name, uuid FROM nova_cell0.instances WHERE NOT deleted;
    SELECT 'server', '-', instance_uuid FROM nova_api.build_requests;
    SELECT 'keypair', name, fingerprint FROM nova_api.key_pairs;
    SELECT 'server_group', name, uuid FROM nova_api.instance_groups;
    SELECT 'flavor', name, flavorid FROM nova_api.flavors;
    SELECT 'image', name, id FROM glance.images WHERE NOT deleted;
    SELECT 'volume', display_name, id FROM cinder.volumes WHERE NOT deleted;
    SELECT 'volume_snapshot', display_name, id FROM cinder.snapshots WHERE NOT deleted;
    SELECT 'project', name, id FROM keystone.project;
    SELECT 'user', name, user_id FROM keystone.local_user;
    USE neutron;
    SELECT 'network', name, id FROM networks;
    SELECT 'subnet', name, id FROM subnets;
    SELECT 'subnet_pool', name, id FROM subnetpools;
    SELECT 'router', name, id FROM routers;
    SELECT 'trunk', name, id FROM trunks;
    SELECT 'floating_ip', floating_ip_address, id FROM floatingips;
    SELECT 'port', COALESCE(NULLIF(name, ''), device_owner), id FROM ports
        WHERE device_owner != 'network:floatingip';
    SELECT 'security_group', name, id FROM securitygroups;
    SELECT 'security_group_rule',
           CONCAT_WS('/', g.name, direction, protocol, port_range_min), r.id
        FROM securitygrouprules r JOIN securitygroups g ON g.id = security_group_id
        WHERE direction = 'ingress' OR COALESCE(protocol, remote_ip_prefix) IS NOT NULL
    " | awk -F'\t' '{ print $1, ($2 == "" || $2 == "NULL" ? "-" : $2), $3 }'
}
