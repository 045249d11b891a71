# `openstack.cloud.resource` is used wherever it works, because it can send the cluster's mark in the
# create request, and can address an object by id. It takes over an object that has the wanted
# name; with no `updateable_attributes` it at least changes nothing, and the result shows it.

account: {module: clouni.clouni.openstack_identity, arguments: {}, result: identity}

owner_fields: {project_id: project_id}

facts:
  - name: images
    call: {module: openstack.cloud.resources, result: resources, arguments: {service: image, type: image}}
  - name: flavors
    call: {module: openstack.cloud.resources, result: resources, arguments: {service: compute, type: flavor}}
  - name: networks
    call: {module: openstack.cloud.resources, result: resources, arguments: {service: network, type: network}}
  - name: subnets
    call: {module: openstack.cloud.resources, result: resources, arguments: {service: network, type: subnet}}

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
    # The module takes no id. The mark in the description tells the rule from any other.
    delete: {module: openstack.cloud.security_group_rule, arguments: {<<: *rule, state: absent}}
    mark: description
    unshown: [direction, ether_type, protocol, port_range_min, port_range_max, remote_ip_prefix]

  # A server's ports are resources of their own, so that its addresses outlive its replacement,
  # and so that a floating IP is attached while it boots.
  openstack.nodes.Port:
    noun: port
    list:
      name: ports
      call: {module: openstack.cloud.resources, result: resources, arguments: &port {service: network, type: port}}
    create: {<<: *resource, arguments: {<<: [*port, *new]}}
    update:
      - properties: [name, security_group_ids]
        call: {<<: *resource, arguments: {<<: [*port, *changed]}}
    delete: {<<: *resource, arguments: {<<: [*port, *absent]}}
    mark: description
    claim: {property: name}
    attributes: {fixed_ips: fixed_ips, address: fixed_ips.0.ip_address, mac_address: mac_address}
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
    unshown: [public_key, has_config_drive]
    readiness: {field: status, ready: [ACTIVE], failed: [ERROR], cause: fault.message}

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
