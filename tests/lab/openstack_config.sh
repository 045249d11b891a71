# shellcheck shell=bash
# The configuration files of the OpenStack services, and clouds.yaml for their clients.

# openstack_conf SERVICE <OPTIONS: write the shared options, then the service's own.
openstack_conf() {
    local service=$1 section
    mkdir -p "$OS_RUN/$service"
    {
        cat <<END
[DEFAULT]
host = lab
transport_url = fake:/
state_path = $OS_RUN/$service
use_stderr = true
[database]
connection = mysql+pymysql://root@127.0.0.1/$service
[oslo_concurrency]
lock_path = $OS_RUN/$service
[oslo_messaging_notifications]
driver = noop
END
        for section in keystone_authtoken service_user placement neutron nova; do
            cat <<END
[$section]
auth_type = password
auth_url = http://127.0.0.1:${OS_PORT[keystone]}/v3
www_authenticate_uri = http://127.0.0.1:${OS_PORT[keystone]}/v3
username = admin
password = clouni-lab-secret
project_name = admin
user_domain_id = default
project_domain_id = default
region_name = RegionOne
service_token_roles = admin
service_token_roles_required = true
send_service_user_token = true
END
        done
        cat
    } >"$OS_RUN/$service.conf"
}

openstack_configure() {
    local share=$OS_TREE/usr/share cloud
    openstack_conf keystone <<END
[identity]
password_hash_rounds = 4
[cache]
enabled = true
backend = oslo_cache.dict
[token]
expiration = 86400
[fernet_tokens]
key_repository = $OS_RUN/data/fernet
[fernet_receipts]
key_repository = $OS_RUN/data/fernet
END
    openstack_conf placement <<END
[placement_database]
connection = mysql+pymysql://root@127.0.0.1/placement
END
    openstack_conf glance <<END
[DEFAULT]
bind_host = 127.0.0.1
workers = 0
enabled_backends = file:file
[paste_deploy]
flavor = keystone
config_file = $share/glance-common/glance-api-paste.ini
[glance_store]
default_backend = file
[file]
filesystem_store_datadir = $OS_RUN/data/images
[os_glance_staging_store]
filesystem_store_datadir = $OS_RUN/glance/staging
[os_glance_tasks_store]
filesystem_store_datadir = $OS_RUN/glance/tasks
END
    cp "$share/glance-common/schema-image.json" "$OS_RUN"
    openstack_conf neutron <<END
[DEFAULT]
bind_host = 127.0.0.1
api_workers = 0
api_paste_config = $share/neutron-common/api-paste.ini
core_plugin = ml2
service_plugins = router,trunk
dhcp_agent_notification = false
router_auto_schedule = false
[ml2]
type_drivers = flat,vxlan,geneve
tenant_network_types = vxlan
mechanism_drivers = lab
extension_drivers = port_security
[ml2_type_geneve]
vni_ranges = 1:500
[ml2_type_vxlan]
vni_ranges = 1:500
[quotas]
quota_driver = neutron.db.quota.driver.DbQuotaDriver
$(printf 'quota_%s = 500\n' network subnet port router floatingip security_group)
quota_security_group_rule = 5000
END
    openstack_conf nova <<END
[DEFAULT]
my_ip = 127.0.0.1
osapi_compute_listen = 127.0.0.1
compute_driver = fake.FakeDriver
allow_resize_to_same_host = true
report_interval = 600
service_down_time = 31536000
block_device_allocate_retries_interval = 1
[api_database]
connection = mysql+pymysql://root@127.0.0.1/nova_api
[wsgi]
api_paste_config = $share/nova-common/api-paste.ini
[vnc]
enabled = false
[quota]
instances = 200
cores = 1000
ram = 2048000
key_pairs = 500
server_groups = 100
END
    openstack_conf cinder <<END
[DEFAULT]
my_ip = 127.0.0.1
osapi_volume_listen = 127.0.0.1
api_paste_config = $share/cinder-common/api-paste.ini
resource_query_filters_file = $OS_TREE/etc/cinder/resource_filters.json
image_conversion_dir = $OS_RUN/cinder
enabled_backends = fake
report_interval = 600
service_down_time = 31536000
scheduler_driver_init_wait_time = 1
quota_volumes = 200
quota_snapshots = 200
quota_gigabytes = 100000
[fake]
volume_driver = openstack_volumes.Driver
END
    echo 'clouds:' >"$OS_RUN/clouds.yaml"
    for cloud in lab:demo lab-admin:admin; do
        cat >>"$OS_RUN/clouds.yaml" <<END
  ${cloud%:*}:
    region_name: RegionOne
    auth:
      auth_url: http://127.0.0.1:${OS_PORT[keystone]}/v3
      username: ${cloud#*:}
      password: clouni-lab-secret
      project_name: ${cloud#*:}
      user_domain_name: Default
      project_domain_name: Default
END
    done
}
