# What the `openstack.nodes.*` types are made of. Each type comes after those that it builds on.

openstack.nodes.Flavor:
  noun: flavor
  listings: [flavors]
  minimums: {vcpus: 1, ram: 1048576, disk: 1073741824}
  example: "{name: m1.small}"

openstack.nodes.Image:
  kind: openstack.nodes.Image
  role: image
  noun: image
  is_image: true
  describes_without: [arguments]
  properties:
    name: {form: name}
    container_format:
    disk_format:
    checksum:
    kernel:
    ramdisk:
    is_public:
    protected: {to: is_protected}
    min_disk: {form: gib}
    owner:
    properties:
  example: "{distribution: ubuntu}"

openstack.nodes.Keypair:
  kind: openstack.nodes.Keypair
  role: keypair
  noun: key pair
  properties: {name: {form: name}, public_key: {form: public_key}}

openstack.nodes.SecurityGroup:
  kind: openstack.nodes.SecurityGroup
  role: security_group
  noun: security group
  properties: {name: {form: name}, description: {form: mark}}

openstack.nodes.SecurityGroupRule:
  kind: openstack.nodes.SecurityGroupRule
  role: rule
  noun: rule
  properties:
    direction:
    ethertype: {to: ether_type}
    protocol: {form: text}
    port_range_min: {form: integer}
    port_range_max: {form: integer}
    remote_ip_prefix: {form: cidr}
  requirements:
    security_group: {to: security_group_id, target: openstack.nodes.SecurityGroup}
    remote_group: {to: remote_group_id, target: openstack.nodes.SecurityGroup}
  needs: [[security_group], [remote_ip_prefix, remote_group]]

openstack.nodes.Network:
  kind: openstack.nodes.Network
  role: network
  noun: network
  properties:
    name: {form: name}
    admin_state_up: {to: is_admin_state_up}
    external: {to: is_router_external}
    shared: {to: is_shared}
    port_security_enabled: {to: is_port_security_enabled}
    provider_network_type:
    provider_physical_network:
    provider_segmentation_id: {form: integer}
  attributes: {mtu: mtu, "provider:segmentation_id": segmentation_id}

openstack.nodes.Subnet:
  kind: openstack.nodes.Subnet
  role: subnet
  noun: subnet
  properties:
    name: {form: name}
    cidr:
    ip_version:
    enable_dhcp: {to: is_dhcp_enabled}
    gateway_ip:
    no_gateway_ip: {only: false}
    allocation_pool_start: {to: allocation_pools.0.start}
    allocation_pool_end: {to: allocation_pools.0.end}
    dns_nameservers:
    host_routes:
    ipv6_address_mode:
    ipv6_ra_mode:
    use_default_subnetpool: {to: use_default_subnet_pool}
  requirements:
    network_name: {to: network_id, target: openstack.nodes.Network}
  needs: [[network_name], [cidr, use_default_subnetpool]]
  attributes: {cidr: cidr, gateway_ip: gateway_ip, network_id: network_id, allocation_pools: allocation_pools}

openstack.nodes.Router:
  kind: openstack.nodes.Router
  role: router
  noun: router
  properties:
    name: {form: name}
    admin_state_up: {to: is_admin_state_up}
    enable_snat: {to: external_gateway_info.enable_snat}
    external_fixed_ips: {to: external_gateway_info.external_fixed_ips}
  requirements:
    network: {to: external_gateway_info.network_id, target: openstack.nodes.Network}
    interfaces: {to: interfaces, target: openstack.nodes.Subnet, is_list: true}
  assembly: router

openstack.nodes.Port:
  kind: openstack.nodes.Port
  role: port
  noun: port
  properties:
    name: {form: name}
    fixed_ips: {is_first_only: true}
    ip_address: {to: fixed_ips.0.ip_address, is_first_only: true}
    admin_state_up: {to: is_admin_state_up}
    port_security_enabled: {to: is_port_security_enabled}
    vnic_type: {to: binding_vnic_type}
    mac_address: {is_first_only: true}
    allowed_address_pairs:
    device_id:
    device_owner:
    dns_name:
    extra_dhcp_opts:
    "binding:host_id": {to: binding_host_id}
    "binding:profile": {to: binding_profile}
  requirements:
    network: {to: network_id, target: openstack.nodes.Network, through: {openstack.nodes.Subnet: network_id}}
    security_groups: {to: security_group_ids, target: openstack.nodes.SecurityGroup, is_list: true}
  needs: [[network]]
  attributes: {ip_address: address, fixed_ips: fixed_ips, mac_address: mac_address, network_id: network_id}

openstack.nodes.Trunk:
  kind: openstack.nodes.Trunk
  role: trunk
  noun: trunk
  properties: {name: {form: name}, sub_ports: {form: sub_ports}}
  requirements:
    port: {to: port_id, target: openstack.nodes.Port}
  needs: [[port], [name]]

openstack.nodes.Volume:
  kind: openstack.nodes.Volume
  role: volume
  noun: volume
  properties:
    display_name: {to: name, form: name}
    display_description: {form: mark}
    size: {form: gib}
    volume_type:
    metadata: {form: pairs}
    scheduler_hints:
  requirements:
    image: {to: image_id, target: openstack.nodes.Image}
    volume: {to: source_volume_id, target: openstack.nodes.Volume}
  needs: [[size]]

openstack.nodes.Server:
  kind: openstack.nodes.Server
  role: server
  noun: server
  properties:
    name: {form: name}
    auto_ip: {only: false}
    boot_from_volume: {only: false}
    reuse_ips: {only: true}
    config_drive: {to: has_config_drive}
    meta: {to: metadata, form: pairs}
    nics:
    scheduler_hints:
    userdata: {to: user_data, form: base64}
  requirements:
    flavor: {to: flavor_id, target: openstack.nodes.Flavor}
    image: {to: image_id, target: openstack.nodes.Image}
    key_name: {to: key_name, target: openstack.nodes.Keypair, take: name, copies: {public_key: public_key}}
    nics: {to: networks, target: openstack.nodes.Port, is_list: true, wrap: port, is_paired: true, through: {openstack.nodes.Network: id}}
    network: {to: network_id, target: openstack.nodes.Network}
    security_groups: {to: security_group_ids, target: openstack.nodes.SecurityGroup, is_list: true}
    boot_volume: {to: boot_volume, target: openstack.nodes.Volume, is_paired: true}
    volumes: {to: volumes, target: openstack.nodes.Volume, is_list: true, is_paired: true}
  needs: [[flavor], [image, boot_volume, block_device_mapping]]
  assembly: server

openstack.nodes.FloatingIp:
  kind: openstack.nodes.FloatingIp
  role: floating_ip
  noun: floating IP
  properties:
    floating_ip_address: {is_first_only: true}
    fixed_address: {to: fixed_ip_address, is_first_only: true}
  requirements:
    server: {to: server, target: openstack.nodes.Server, is_paired: true}
    port: {to: port_id, target: openstack.nodes.Port, is_paired: true}
    network: {to: floating_network_id, target: openstack.nodes.Network}
  needs: [[server, port]]
  attributes: {floating_ip_address: address}
  public_address: {property: floating_ip_address, held: openstack.nodes.FloatingIpAssociation, device: [port_id, port_id]}
  assembly: floating_ip
