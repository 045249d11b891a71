# `openstack.cloud.resource` is used wherever it works, because it can send the cluster's mark in the
# create request, and can address an object by id. It takes over an object that has the wanted
# name; with no `updateable_attributes` it at least changes nothing, and the result shows it.
# Where it is used, properties have the names of openstacksdk's attributes.

account: {module: clouni.clouni.openstack_identity, arguments: {}, result: identity}

owner_fields: {project_id: project_id}

facts:
  - &images
    name: images
    call: {module: openstack.cloud.resources, result: resources, arguments: {service: image, type: image}}
  - name: flavors
    call: {module: openstack.cloud.resources, result: resources, arguments: {service: compute, type: flavor}}
  - &networks
    name: networks
    call: {module: openstack.cloud.resources, result: resources, arguments: &network {service: network, type: network}}
  - &subnets
    name: subnets
    call: {module: openstack.cloud.resources, result: resources, arguments: &subnet {service: network, type: subnet}}

kinds:
  openstack.nodes.Keypair:
    noun: key pair
    list:
      name: keypairs
      call: {module: openstack.cloud.resources, result: resources, arguments: {service: compute, type: keypair}}
    create: {module: openstack.cloud.keypair, result: keypair, arguments: $properties}
    delete: {module: openstack.cloud.keypair, arguments: {name: $id, state: absent}}
    identified_by: [name, public_key]
    claim: {property: name}
    unshown: [public_key]

  openstack.nodes.SecurityGroup:
    noun: security group
    list:
      name: security groups
      call: {module: openstack.cloud.resources, result: resources, arguments: &group {service: network, type: security_group}}
    create:
      <<: &resource {module: openstack.cloud.resource, result: resource}
      arguments: {<<: [*group, &new {attributes: $properties, updateable_attributes: []}]}
    update:
      - properties: [name]
        call: {<<: *resource, arguments: {<<: [*group, &changed {attributes: $changes}]}}
    delete: {<<: *resource, arguments: {<<: [*group, &absent {attributes: {id: $id}, state: absent}]}}
    mark: description
    claim: {property: name}
    observed: {name: name}

  openstack.nodes.SecurityGroupRule:
    noun: security group rule
    list:
      name: security group rules
      call: {module: openstack.cloud.resources, result: resources, arguments: {service: network, type: security_group_rule}}
    create:
      module: openstack.cloud.security_group_rule
      result: rule
      arguments: &rule
        security_group: $security_group_id
        description: $description
        direction: $direction
        ether_type: $ether_type
        protocol: $protocol
        port_range_min: $port_range_min
        port_range_max: $port_range_max
        remote_ip_prefix: $remote_ip_prefix
        remote_group: $remote_group_id
    # The module takes no id. The mark in the description tells the rule from any other.
    delete: {module: openstack.cloud.security_group_rule, arguments: {<<: *rule, state: absent}}
    mark: description
    unshown: [direction, ether_type, protocol, port_range_min, port_range_max, remote_ip_prefix, remote_group_id]

  # A server's ports are resources of their own, so that its addresses outlive its replacement,
  # and so that a floating IP is attached while it boots.
  openstack.nodes.Port:
    noun: port
    list: &ports
      name: ports
      call:
        module: openstack.cloud.resources
        result: resources
        arguments: &port {service: network, type: port}
        fields: {router_id: device_id, subnet_id: fixed_ips.0.subnet_id}
    create: {<<: *resource, arguments: {<<: [*port, *new]}}
    update:
      - properties: [name, security_group_ids]
        call: {<<: *resource, arguments: {<<: [*port, *changed]}}
    delete: {<<: *resource, arguments: {<<: [*port, *absent]}}
    mark: description
    claim: {property: name}
    attributes: {fixed_ips: fixed_ips, address: fixed_ips.0.ip_address, mac_address: mac_address, network_id: network_id}
    observed: {name: name, network_id: network_id, security_group_ids: security_group_ids}

  openstack.nodes.Server:
    noun: server
    list:
      name: servers
      call: {module: openstack.cloud.resources, result: resources, arguments: &server {service: compute, type: server}}
    create: {<<: *resource, arguments: {<<: [*server, *new]}}
    update:
      - properties: [name]
        call: {<<: *resource, arguments: {<<: *server, attributes: {id: $id, name: $name}}}
      - properties: [metadata]
        call:
          module: openstack.cloud.server_metadata
          result: server
          arguments: {name: $id, metadata: $dropped, state: absent}
      - properties: [metadata]
        call: {module: openstack.cloud.server_metadata, result: server, arguments: {name: $id, metadata: $metadata}}
    delete: {<<: *resource, arguments: {<<: [*server, *absent]}}
    mark: description
    claim: {property: name}
    observed: {name: name, metadata: metadata}
    # A server takes its key only when it is made.
    unsent: [public_key]
    unshown: [public_key, has_config_drive, user_data]
    # To list servers, Nova asks Neutron, which is busy making them.
    readiness: {field: status, ready: [ACTIVE], failed: [ERROR], cause: fault.message, pause_ms: 1200}

  openstack.nodes.FloatingIp:
    noun: floating IP
    list: &floating_ips
      name: floating IPs
      call: {module: openstack.cloud.resources, result: resources, arguments: &ip {service: network, type: ip}}
    create: {<<: *resource, arguments: {<<: [*ip, *new]}}
    update:
      - properties: [port_id]
        call: {<<: *resource, arguments: {<<: [*ip, *changed]}}
    delete: {<<: *resource, arguments: {<<: [*ip, *absent]}}
    mark: description
    attributes: {address: floating_ip_address}
    observed: {port_id: port_id}

  # The use of an address that the project already holds: it is attached and detached, never released.
  openstack.nodes.FloatingIpAssociation:
    noun: floating IP
    list: *floating_ips
    create: {<<: *resource, arguments: {<<: *ip, attributes: $properties}}
    delete: {<<: *resource, arguments: {<<: *ip, attributes: {id: $id, port_id: null}}}
    identified_by: [id, port_id]
    claim: {property: id, while_set: port_id}
    attributes: {address: floating_ip_address}

  openstack.nodes.Network:
    noun: network
    list: *networks
    create: {<<: *resource, arguments: {<<: [*network, *new]}}
    update:
      - properties: [name, is_admin_state_up, is_port_security_enabled, is_shared]
        call: {<<: *resource, arguments: {<<: [*network, *changed]}}
    delete: {<<: *resource, arguments: {<<: [*network, *absent]}}
    mark: description
    claim: {property: name}
    attributes: {segmentation_id: provider_segmentation_id, mtu: mtu}
    observed: {name: name}

  openstack.nodes.Subnet:
    noun: subnet
    is_foundation: true
    list: *subnets
    create: {<<: *resource, arguments: {<<: [*subnet, *new]}}
    update:
      - properties: [name, dns_nameservers, is_dhcp_enabled, host_routes, allocation_pools]
        call: {<<: *resource, arguments: {<<: [*subnet, *changed]}}
    delete: {<<: *resource, arguments: {<<: [*subnet, *absent]}}
    mark: description
    claim: {property: name}
    attributes: {cidr: cidr, gateway_ip: gateway_ip, network_id: network_id, allocation_pools: allocation_pools}
    observed: {name: name, dns_nameservers: dns_nameservers, is_dhcp_enabled: is_dhcp_enabled}

  # Its way out is `external_gateway_info: {network_id: ID}`.
  openstack.nodes.Router:
    noun: router
    is_optional: true
    list:
      name: routers
      call: {module: openstack.cloud.resources, result: resources, arguments: &router {service: network, type: router}}
    create: {<<: *resource, arguments: {<<: [*router, *new]}}
    update:
      - properties: [name, external_gateway_info, is_admin_state_up]
        call: {<<: *resource, arguments: {<<: [*router, *changed]}}
    delete: {<<: *resource, arguments: {<<: [*router, *absent]}}
    mark: description
    claim: {property: name}
    observed: {name: name, external_gateway_info: external_gateway_info}

  # All the `interfaces` (ids of subnets) of one of the cluster's own routers, as the module sets them
  # all at once. The router's port on `subnet_id`, the first of them, stands for them.
  openstack.nodes.RouterInterfaces:
    noun: router interface
    list: *ports
    create: {module: openstack.cloud.router, result: router, arguments: {name: $router_id, interfaces: $interfaces}}
    delete: {module: openstack.cloud.router, arguments: {name: $router_id, interfaces: []}}
    is_looked_up: true
    identified_by: [router_id, subnet_id]
    unshown: [interfaces]

  # Each of `sub_ports` has `port`, `segmentation_type` and `segmentation_id`.
  openstack.nodes.Trunk:
    noun: trunk
    is_optional: true
    list:
      name: trunks
      call:
        module: openstack.cloud.resources
        result: resources
        arguments: &trunk {service: network, type: trunk}
        fields:
          sub_ports: {each: [sub_ports], keep: {port: port_id, segmentation_type: segmentation_type, segmentation_id: segmentation_id}}
    create: {module: openstack.cloud.trunk, result: trunk, arguments: {name: $name, port: $port_id, sub_ports: $sub_ports}}
    update:
      - properties: [name]
        call: {<<: *resource, arguments: {<<: *trunk, attributes: {id: $id, name: $name}}}
      # The module does not notice a subport's new segment, so such a one is first taken out.
      - properties: [sub_ports]
        call: {module: openstack.cloud.trunk, arguments: {name: $id, port: $port_id, sub_ports: $kept}}
      - properties: [sub_ports]
        call: {module: openstack.cloud.trunk, arguments: {name: $id, port: $port_id, sub_ports: $sub_ports}}
    delete: {<<: *resource, arguments: {<<: [*trunk, *absent]}}
    identified_by: [port_id]
    claim: {property: name, is_rechecked: true}
    observed: {name: name, sub_ports: sub_ports}

  # Its `size` is in GiB.
  openstack.nodes.Volume:
    noun: volume
    is_optional: true
    list: &volumes
      name: volumes
      call:
        module: openstack.cloud.resources
        result: resources
        arguments: &volume {service: block_storage, type: volume}
        fields: {server_id: attachments.0.server_id}
    create: {<<: *resource, arguments: {<<: [*volume, *new]}}
    update:
      - properties: [name]
        call: {<<: *resource, arguments: {<<: *volume, attributes: {id: $id, name: $name}}}
      - properties: [size]
        call: {module: openstack.cloud.volume, arguments: {name: $id, size: $size}}
    delete: {<<: *resource, arguments: {<<: [*volume, *absent]}}
    mark: description
    claim: {property: name}
    observed: {name: name, size: size}
    readiness: {field: status, ready: [available, in-use], failed: [error, error_extending]}

  # Its `id` is the volume's.
  openstack.nodes.VolumeAttachment:
    noun: volume
    is_optional: true
    list: *volumes
    create:
      module: openstack.cloud.server_volume
      result: volume
      arguments: {server: $server_id, volume: $id, device: $device}
    delete: {module: openstack.cloud.server_volume, arguments: {server: $server_id, volume: $id, state: absent}}
    identified_by: [id, server_id]
    claim: {property: id, while_set: server_id}
    attributes: {device: attachments.0.device}

  openstack.nodes.ServerGroup:
    noun: server group
    is_optional: true
    list:
      name: server groups
      call: {module: openstack.cloud.resources, result: resources, arguments: {service: compute, type: server_group}}
    create: {module: openstack.cloud.server_group, result: server_group, arguments: $properties}
    delete: {module: openstack.cloud.server_group, arguments: {name: $id, state: absent}}
    identified_by: [name, policy]
    claim: {property: name}

  # Its properties are the arguments of its module.
  openstack.nodes.Image:
    noun: image
    list: *images
    create: {module: openstack.cloud.image, result: image, arguments: $properties}
    delete: {<<: *resource, arguments: {<<: [{service: image, type: image}, *absent]}}
    mark: properties.clouni
    claim: {property: name, is_rechecked: true}
