# Properties have the names of the modules' arguments. The cluster's mark is a tag, sent in the create
# request. These modules alter whatever has the wanted name or address, so each is either told not
# to look, or its claim is checked again just before it runs.

account: {module: clouni.clouni.aws_identity, arguments: {}, result: identity}

owner_fields: {}

facts:
  # Anyone can publish an image under any name, so only these owners' count: Canonical, Debian,
  # Amazon, Red Hat, Rocky and AlmaLinux. Each has many thousands, hence the names.
  - name: images
    call: &images
      module: amazon.aws.ec2_ami_info
      result: images
      arguments:
        owners: ["099720109477", "136693071363", "137112412989", "309956199498", "792107900819", "764336703387"]
        filters:
          name:
            - ubuntu/images/hvm-ssd*/ubuntu-*-server-*
            - debian-??-amd64-*
            - debian-??-arm64-*
            - al2023-ami-2*
            - amzn2-ami-kernel-*
            - RHEL-*_HVM*-Hourly2-*
            - Rocky-*-EC2-Base-*
            - AlmaLinux OS *
      fields: {id: image_id, status: state, created_at: creation_date, min_disk: block_device_mappings.0.ebs.volume_size}
  - &own_images
    name: own images
    call: {<<: *images, arguments: {owners: [self]}}
  # Those for general use. Any other has to be named.
  - name: flavors
    call:
      module: amazon.aws.ec2_instance_type_info
      result: instance_types
      arguments: {filters: {instance-type: [t3.*, t4g.*, c6i.*, c6g.*, m6i.*, m6g.*, r6i.*, r6g.*]}}
      fields:
        id: instance_type
        name: instance_type
        vcpus: v_cpu_info.default_v_cpus
        ram: memory_info.size_in_mi_b
        architectures: processor_info.supported_architectures
  - name: zones
    call:
      module: amazon.aws.aws_az_info
      result: availability_zones
      arguments: {filters: {zone-type: availability-zone}}
      fields: {id: zone_id, name: zone_name}

kinds:
  amazon.nodes.Key:
    noun: key pair
    list:
      name: key pairs
      call: {module: amazon.aws.ec2_key_info, result: keypairs, arguments: {}, fields: {id: key_pair_id, name: key_name}}
    create:
      module: amazon.aws.ec2_key
      result: key
      arguments: {name: $name, key_material: $key_material, key_type: $key_type, tags: $tags, force: false, purge_tags: false}
    delete: {module: amazon.aws.ec2_key, arguments: {name: $name, state: absent}}
    mark: tags.clouni
    claim: {property: name, is_rechecked: true}
    unshown: [key_material]

  # A rule is read back, and so has to be written, as `proto`, `from_port` and `to_port` (none for the
  # protocol "-1"), with one `cidr_ip`, `cidr_ipv6` or `group_id`.
  amazon.nodes.Group:
    noun: security group
    list:
      name: security groups
      call:
        module: amazon.aws.ec2_security_group_info
        result: security_groups
        arguments: {}
        fields:
          id: group_id
          name: group_name
          rules:
            each: [ip_permissions.ip_ranges, ip_permissions.ipv6_ranges, ip_permissions.user_id_group_pairs, ip_permissions.prefix_list_ids]
            keep: {proto: ip_protocol, from_port: from_port, to_port: to_port, cidr_ip: cidr_ip, cidr_ipv6: cidr_ipv6, group_id: group_id}
    create:
      module: amazon.aws.ec2_security_group
      arguments:
        <<: &group {name: $name, description: $description, vpc_id: $vpc_id, rules: $rules, rules_egress: $rules_egress}
        purge_rules: false
      fields: {id: group_id}
    update:
      - properties: [rules, rules_egress]
        call: {module: amazon.aws.ec2_security_group, arguments: {<<: *group, group_id: $id}}
    delete: {module: amazon.aws.ec2_security_group, arguments: {group_id: $id, state: absent}}
    mark: description
    claim: {property: name, within: vpc_id, is_rechecked: true}
    observed: {name: name, rules: rules}
    unshown: [rules_egress]

  amazon.nodes.VpcNet:
    noun: VPC
    list:
      name: VPCs
      call: {module: amazon.aws.ec2_vpc_net_info, result: vpcs, arguments: {}, fields: &named {name: tags.Name}}
    create:
      module: amazon.aws.ec2_vpc_net
      result: vpc
      arguments: {name: $name, cidr_block: $cidr_block, tags: $tags, multi_ok: true}
    update:
      - &rename
        properties: [name]
        call: {module: amazon.aws.ec2_tag, arguments: {resource: $id, tags: {Name: $name}}}
      - &untag
        properties: [tags]
        call: {module: amazon.aws.ec2_tag, arguments: {resource: $id, tags: $dropped, state: absent}}
      - &tag
        properties: [tags]
        call: {module: amazon.aws.ec2_tag, arguments: {resource: $id, tags: $tags}}
    delete: {module: amazon.aws.ec2_vpc_net, arguments: {vpc_id: $id, state: absent}}
    mark: tags.clouni
    claim: {property: name}
    observed: {name: name, tags: tags}

  amazon.nodes.VpcSubnet:
    noun: subnet
    list:
      name: subnets
      call: {module: amazon.aws.ec2_vpc_subnet_info, result: subnets, arguments: {}, fields: {<<: *named, cidr: cidr_block}}
    create: {module: amazon.aws.ec2_vpc_subnet, result: subnet, arguments: $properties}
    update: [*untag, *tag]
    # The module takes no id, but no two subnets of a VPC have one CIDR.
    delete: {module: amazon.aws.ec2_vpc_subnet, arguments: {vpc_id: $vpc_id, cidr: $cidr, state: absent}}
    mark: tags.clouni
    claim: {property: cidr, within: vpc_id, is_rechecked: true}
    attributes: {availability_zone: availability_zone, vpc_id: vpc_id}
    observed: {tags: tags, vpc_id: vpc_id, cidr: cidr}

  amazon.nodes.VpcIgw:
    noun: internet gateway
    is_optional: true
    list:
      name: internet gateways
      call:
        module: amazon.aws.ec2_vpc_igw_info
        result: internet_gateways
        arguments: {}
        fields: {<<: *named, id: internet_gateway_id, vpc_id: attachments.0.vpc_id}
    create: {module: amazon.aws.ec2_vpc_igw, arguments: $properties, fields: {id: gateway_id}}
    update: [*untag, *tag]
    delete: {module: amazon.aws.ec2_vpc_igw, arguments: {internet_gateway_id: $id, state: absent}}
    mark: tags.clouni
    claim: {property: vpc_id, is_rechecked: true}
    observed: {vpc_id: vpc_id}

  # The module finds a table by all its tags, the mark among them.
  amazon.nodes.VpcRouteTable:
    noun: route table
    is_optional: true
    list:
      name: route tables
      call:
        module: amazon.aws.ec2_vpc_route_table_info
        result: route_tables
        arguments: {}
        fields: {<<: *named, subnets: {each: [associations], keep: subnet_id}}
    create: {module: amazon.aws.ec2_vpc_route_table, result: route_table, arguments: $properties}
    update:
      - *untag
      - *tag
      - properties: [routes, subnets]
        call:
          module: amazon.aws.ec2_vpc_route_table
          arguments: {<<: &table {lookup: id, route_table_id: $id, vpc_id: $vpc_id}, routes: $routes, subnets: $subnets, purge_routes: false}
    delete: {module: amazon.aws.ec2_vpc_route_table, arguments: {<<: *table, state: absent}}
    mark: tags.clouni
    observed: {subnets: subnets}

  # An instance's interfaces are resources of their own, so that its addresses outlive its
  # replacement. `security_groups` are ids.
  amazon.nodes.Eni:
    noun: network interface
    list:
      name: network interfaces
      call:
        module: amazon.aws.ec2_eni_info
        result: network_interfaces
        arguments: {}
        fields: {security_groups: {each: [groups], keep: group_id}}
    create: {module: amazon.aws.ec2_eni, result: interface, arguments: $properties}
    update:
      - *untag
      - *tag
      - properties: [security_groups]
        call: {module: amazon.aws.ec2_eni, arguments: {eni_id: $id, security_groups: $security_groups}}
    delete: {module: amazon.aws.ec2_eni, arguments: {eni_id: $id, state: absent}}
    mark: tags.clouni
    claim: {property: private_ip_address, within: subnet_id, is_rechecked: true}
    attributes: {address: private_ip_address, mac_address: mac_address}
    observed: {tags: tags, subnet_id: subnet_id, security_groups: security_groups}

  amazon.nodes.Instance:
    noun: instance
    list:
      name: instances
      call:
        module: amazon.aws.ec2_instance_info
        result: instances
        # A terminated instance stays listed for about an hour.
        arguments: {filters: {instance-state-name: [pending, running, shutting-down, stopping, stopped]}}
        fields: {<<: *named, id: instance_id}
    create:
      module: amazon.aws.ec2_instance
      result: instances.0
      fields: {id: instance_id}
      arguments:
        state: running
        # With no filter it matches no instance, and so makes one.
        filters: {}
        name: $name
        tags: $tags
        image_id: $image_id
        image: $image
        instance_type: $instance_type
        key_name: $key_name
        user_data: $user_data
        volumes: $volumes
        vpc_subnet_id: $vpc_subnet_id
        security_groups: $security_groups
        network_interfaces: $network_interfaces
        network_interfaces_ids: $network_interfaces_ids
    update: [*rename, *untag, *tag]
    delete: {module: amazon.aws.ec2_instance, arguments: {instance_ids: [$id], state: absent}}
    # The module gives the root volume the same tags, and that must not pass for a volume of the cluster's.
    mark: tags.clouni-instance
    claim: {property: name}
    attributes: {private_ip_address: private_ip_address, public_ip_address: public_ip_address}
    observed: {name: name, tags: tags}
    # An instance takes its key only when it is made.
    unsent: [public_key]
    unshown: [public_key, user_data]
    readiness: {field: state.name, ready: [running], failed: [shutting-down], cause: state_reason.message}

  # Its id is its address, which is all that the module can find it by. `device_id` is a network
  # interface's, or an instance's.
  amazon.nodes.Eip:
    noun: Elastic IP
    list: &addresses
      name: Elastic IPs
      call:
        module: amazon.aws.ec2_eip_info
        result: addresses
        arguments: {}
        fields: {<<: *named, id: public_ip, interface_id: network_interface_id}
    create:
      module: amazon.aws.ec2_eip
      arguments: {<<: &attached {in_vpc: true, device_id: $device_id, private_ip_address: $private_ip_address}, tags: $tags}
      fields: {id: public_ip}
    update:
      - *untag
      - *tag
      - properties: [device_id]
        call: {module: amazon.aws.ec2_eip, arguments: {<<: *attached, public_ip: $id, allow_reassociation: true}}
    delete:
      module: amazon.aws.ec2_eip
      arguments: {<<: *attached, public_ip: $id, release_on_disassociation: true, state: absent}
    # Given a device that the address is no longer on, the module releases nothing.
    sweep: {module: amazon.aws.ec2_eip, arguments: {public_ip: $id, state: absent}}
    mark: tags.clouni
    attributes: {address: public_ip}
    observed: {device_id: interface_id}

  # The use of an address that the account already holds: it is attached and detached, never released.
  amazon.nodes.EipAssociation:
    noun: Elastic IP
    list: *addresses
    create:
      module: amazon.aws.ec2_eip
      arguments: &association {in_vpc: true, public_ip: $id, device_id: $interface_id}
      fields: {id: public_ip}
    delete: {module: amazon.aws.ec2_eip, arguments: {<<: *association, state: absent}}
    identified_by: [id, interface_id]
    claim: {property: id, while_set: interface_id}
    attributes: {address: public_ip}

  # Its `volume_size` is in GiB.
  amazon.nodes.Volume:
    noun: volume
    is_optional: true
    list: &volumes
      name: volumes
      call:
        module: amazon.aws.ec2_vol_info
        result: volumes
        arguments: {filters: {status: [creating, available, in-use, error]}}
        fields: {<<: *named, server_id: attachment_set.0.instance_id}
    create: {module: amazon.aws.ec2_vol, result: volume, arguments: $properties}
    update:
      - *untag
      - *tag
      - properties: [volume_size]
        call:
          module: amazon.aws.ec2_vol
          arguments: {id: $id, zone: $zone, volume_size: $volume_size, volume_type: $volume_type, modify_volume: true}
    delete: {module: amazon.aws.ec2_vol, arguments: {id: $id, state: absent}}
    mark: tags.clouni
    observed: {tags: tags, volume_size: size, zone: zone, volume_type: type}

  # Its `id` is the volume's.
  amazon.nodes.VolumeAttachment:
    noun: volume
    is_optional: true
    list: *volumes
    create: {module: amazon.aws.ec2_vol, result: volume, arguments: {id: $id, instance: $server_id, device_name: $device}}
    delete: {module: amazon.aws.ec2_vol, arguments: {id: $id, instance: ""}}
    identified_by: [id, server_id]
    claim: {property: id, while_set: server_id}
    attributes: {device: attachment_set.0.device}

  # The create request of a bucket takes no tags. One that holds objects is not deleted.
  amazon.nodes.Bucket:
    noun: bucket
    is_optional: true
    list:
      name: buckets
      call: {module: amazon.aws.s3_bucket_info, result: buckets, arguments: {}, fields: {id: name}}
    create: {module: amazon.aws.s3_bucket, arguments: {name: $name}, fields: {id: name}}
    delete: {module: amazon.aws.s3_bucket, arguments: {name: $id, state: absent}}
    identified_by: [name]
    claim: {property: name, is_rechecked: true}

  amazon.nodes.Ami:
    noun: image
    list: *own_images
    create: {module: amazon.aws.ec2_ami, arguments: $properties, fields: {id: image_id}}
    delete: {module: amazon.aws.ec2_ami, arguments: {image_id: $id, delete_snapshot: true, state: absent}}
    mark: tags.clouni
    claim: {property: name}
    readiness: {field: state, ready: [available], failed: [failed, error, invalid]}
