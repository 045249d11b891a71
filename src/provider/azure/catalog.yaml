# Properties have the names of the modules' arguments. The cluster's mark is a tag, sent in the create
# request. On Azure a create is an update of whatever has the name, so every claim is checked again
# just before it. A `path` is an id in lower case, as Azure's names ignore case.

account: {module: clouni.clouni.azure_identity, arguments: {}, result: identity}

owner_fields: {}

facts:
  # The Marketplace cannot be searched, so these are the distributions' own offers, which have no
  # terms to accept. Among equals the greatest `created_at` wins.
  - name: images
    call:
      module: clouni.clouni.azure_offers
      result: objects
      arguments:
        images:
          - &noble {name: "Canonical:ubuntu-24_04-lts:server:latest", os_distro: ubuntu, os_version: "24.04", created_at: "2024", architecture: x86_64, min_disk: 30, os_admin_user: azureuser}
          - {<<: *noble, name: "Canonical:ubuntu-24_04-lts:server-arm64:latest", architecture: arm64}
          - &jammy {<<: *noble, name: "Canonical:0001-com-ubuntu-server-jammy:22_04-lts-gen2:latest", os_version: "22.04", created_at: "2022"}
          - {<<: *jammy, name: "Canonical:0001-com-ubuntu-server-jammy:22_04-lts-arm64:latest", architecture: arm64}
          - &trixie {<<: *noble, name: "Debian:debian-13:13-gen2:latest", os_distro: debian, os_version: "13", created_at: "2025"}
          - {<<: *trixie, name: "Debian:debian-13:13-arm64:latest", architecture: arm64}
          - &bookworm {<<: *trixie, name: "Debian:debian-12:12-gen2:latest", os_version: "12", created_at: "2023"}
          - {<<: *bookworm, name: "Debian:debian-12:12-arm64:latest", architecture: arm64}
          - {<<: *noble, name: "almalinux:almalinux-x86_64:9-gen2:latest", os_distro: almalinux, os_version: "9", created_at: "2022"}
          - {<<: *noble, name: "RedHat:RHEL:9-lvm-gen2:latest", os_distro: rhel, os_version: "9", created_at: "2022", min_disk: 64}
  # Those for general use that boot all of these images. Any other has to be named.
  - name: flavors
    call:
      module: clouni.clouni.azure_offers
      result: objects
      arguments: {sizes: ['Standard_B\d+[a-z]*(_v2)?', 'Standard_[DE]\d+[ap]?l?s_v5']}

kinds:
  azure.nodes.ResourceGroup:
    noun: resource group
    list:
      name: resource groups
      call: &info {module: clouni.clouni.azure_info, result: objects, arguments: {kind: resource_groups}}
    create: {module: azure.azcollection.azure_rm_resourcegroup, arguments: {name: $name, location: $location, tags: $tags}}
    before_delete: &vacant {module: clouni.clouni.azure_vacant, arguments: {id: $id}}
    delete: {module: azure.azcollection.azure_rm_resourcegroup, arguments: {name: $name, state: absent, force_delete_nonempty: false}}
    <<: &usual
      mark: tags.clouni
      id_is_name: true
      is_looked_up: true
      claim: {property: path, is_rechecked: true}
      attributes: {resource_id: resource_id}
      observed: &place {path: path, name: name, resource_group: resource_group}
      unshown: [path]
      readiness: &provisioned {field: state, ready: [Succeeded], failed: [Failed, Canceled], is_remembered: true}

  azure.nodes.VirtualNetwork:
    <<: *usual
    noun: virtual network
    is_optional: true
    list: {name: virtual networks, call: {<<: *info, arguments: {kind: networks}}}
    create: &network
      module: azure.azcollection.azure_rm_virtualnetwork
      arguments:
        <<: &new {name: $name, resource_group: $resource_group, location: $location, tags: $tags}
        address_prefixes_cidr: [$cidr]
        dns_servers: $dns_servers
        purge_dns_servers: $purge_dns_servers
    update: [{properties: [dns_servers, purge_dns_servers], call: *network}]
    before_delete: *vacant
    delete:
      module: azure.azcollection.azure_rm_virtualnetwork
      arguments: &absent {name: $name, resource_group: $resource_group, state: absent}
    attributes: &serial {resource_id: resource_id, serial: serial}
    observed: {<<: *place, dns_servers: dns_servers}
    unshown: [path, purge_dns_servers]

  # It has no tags, and is ours while its network is.
  azure.nodes.Subnet:
    noun: subnet
    list: {name: subnets, call: {<<: *info, arguments: {kind: subnets}}}
    create:
      module: azure.azcollection.azure_rm_subnet
      arguments:
        <<: &subnet {name: $name, resource_group: $resource_group, virtual_network_name: $network_name}
        address_prefix_cidr: $cidr
    delete: {module: azure.azcollection.azure_rm_subnet, arguments: {<<: *subnet, state: absent}}
    identified_by: [path, network_serial]
    is_looked_up: true
    claim: {property: path, is_rechecked: true}
    attributes: {resource_id: resource_id, name: subnet_name}
    observed: {<<: *place, name: subnet_name, network_name: network_name, cidr: cidrs.0}
    unshown: [path, network_serial]
    readiness: *provisioned

  # A rule is read back, and so has to be written, without the module's defaults of "*".
  azure.nodes.SecurityGroup:
    <<: *usual
    noun: security group
    list: {name: security groups, call: {<<: *info, arguments: {kind: security_groups}}}
    create: &rules
      module: azure.azcollection.azure_rm_securitygroup
      arguments: {<<: *new, rules: $rules, purge_rules: true}
    update: [{properties: [rules], call: *rules}]
    delete: {module: azure.azcollection.azure_rm_securitygroup, arguments: *absent}
    observed: {<<: *place, rules: rules}

  azure.nodes.ApplicationSecurityGroup:
    <<: *usual
    noun: application security group
    list: {name: application security groups, call: {<<: *info, arguments: {kind: application_groups}}}
    create: {module: azure.azcollection.azure_rm_applicationsecuritygroup, arguments: *new}
    delete: {module: azure.azcollection.azure_rm_applicationsecuritygroup, arguments: *absent}

  # A machine's interfaces are resources of their own, so that its addresses outlive its replacement.
  azure.nodes.NetworkInterface:
    <<: *usual
    noun: network interface
    list: {name: network interfaces, call: {<<: *info, arguments: {kind: interfaces}}}
    create:
      module: azure.azcollection.azure_rm_networkinterface
      arguments:
        <<: *new
        # Of a subnet's id, the module reads the network.
        virtual_network: $subnet_id
        subnet_name: $subnet_name
        # Given no group, the module would make one that admits anyone to SSH.
        create_with_security_group: $is_guarded
        security_group: $security_group_id
        ip_configurations:
          - name: primary
            private_ip_address: $private_ip_address
            private_ip_allocation_method: $private_ip_allocation_method
            application_security_groups: $application_group_ids
    update:
      - properties: [is_guarded, security_group_id, application_group_ids]
        call:
          module: clouni.clouni.azure_interface
          arguments: {id: $id, groups: {security: $security_group_id, application: $application_group_ids}}
    delete: {module: azure.azcollection.azure_rm_networkinterface, arguments: *absent}
    attributes: {<<: *serial, address: private_ip_address, mac_address: mac_address}
    observed: {<<: *place, subnet_id: subnet_id, security_group_id: security_group_id, application_group_ids: application_group_ids}
    unshown: [path, is_guarded, subnet_name, private_ip_allocation_method]

  azure.nodes.PublicIp:
    <<: *usual
    noun: public IP
    list: {name: public IPs, call: {<<: *info, arguments: {kind: public_ips}}}
    create:
      module: azure.azcollection.azure_rm_publicipaddress
      arguments: {<<: *new, sku: standard, allocation_method: static}
    delete: {module: azure.azcollection.azure_rm_publicipaddress, arguments: *absent}
    attributes: {resource_id: resource_id, address: address}

  # Its `id` is that of the public IP, which may be the cluster's or one that the subscription holds.
  azure.nodes.PublicIpAttachment:
    noun: public IP
    list: {name: public IP attachments, call: {<<: *info, arguments: {kind: public_ip_attachments}}}
    create: {module: clouni.clouni.azure_interface, result: attachment, arguments: {id: $interface_id, attach: $id}}
    delete: {module: clouni.clouni.azure_interface, arguments: {id: $interface_id, detach: $id}}
    identified_by: [id, interface_id, interface_serial]
    claim: {property: id, while_set: interface_id}
    attributes: {address: address}
    unshown: [interface_serial]

  # Its id is its `vmId`, which its replacement does not share.
  azure.nodes.VirtualMachine:
    noun: virtual machine
    list: {name: virtual machines, call: {<<: *info, arguments: {kind: machines}}}
    create:
      module: azure.azcollection.azure_rm_virtualmachine
      arguments:
        <<: *new
        vm_size: $vm_size
        image: $image
        zones: [$zone]
        # Given none, the module would make an interface, a public IP and a security group.
        network_interface_names: $network_interface_ids
        short_hostname: $short_hostname
        admin_username: $admin_username
        ssh_password_enabled: false
        ssh_public_keys: [{path: $key_path, key_data: $public_key}]
        custom_data: $user_data
        managed_disk_type: StandardSSD_LRS
        os_disk_name: $os_disk_name
        os_disk_size_gb: $os_disk_size_gb
        os_disk_delete_option: Delete
        remove_on_absent: []
    update:
      - properties: [tags]
        call: {module: azure.azcollection.azure_rm_tags, arguments: {scope: $path, operation: Delete, tags: $dropped}}
      - properties: [tags]
        call: {module: azure.azcollection.azure_rm_tags, arguments: {scope: $path, operation: Merge, tags: $tags}}
    # By default the module also deletes the machine's interfaces, their public IPs and all its disks.
    delete: {module: azure.azcollection.azure_rm_virtualmachine, arguments: {<<: *absent, remove_on_absent: []}}
    # Azure gives the system disk the same tags, and that must not pass for a volume of the cluster's.
    mark: tags.clouni-vm
    is_looked_up: true
    claim: {property: path, is_rechecked: true}
    attributes: {resource_id: resource_id}
    observed: {<<: *place, tags: tags, admin_username: admin_username, key_path: key_path}
    unshown: [path, image, public_key, key_path, user_data, short_hostname, os_disk_name]
    # Its tags may be secrets.
    readiness: {<<: *provisioned, is_remembered: false}

  azure.nodes.Volume:
    <<: *usual
    noun: disk
    is_optional: true
    list: &disks {name: volumes, call: {<<: *info, arguments: {kind: disks}}}
    create:
      module: azure.azcollection.azure_rm_manageddisk
      arguments:
        <<: &disk {<<: *new, disk_size_gb: $disk_size_gb}
        storage_account_type: StandardSSD_LRS
        zone: $zone
        create_option: $create_option
        source_resource_id: $source_resource_id
    update:
      - properties: [disk_size_gb]
        call: {module: azure.azcollection.azure_rm_manageddisk, arguments: *disk}
    delete: {module: azure.azcollection.azure_rm_manageddisk, arguments: *absent}
    observed: {<<: *place, disk_size_gb: size}

  # Its `id` is the disk's, and its `device` the disk's number on the machine.
  azure.nodes.VolumeAttachment:
    noun: disk
    is_optional: true
    list: *disks
    create: {module: clouni.clouni.azure_disk_attachment, arguments: {id: $id, vm_id: $server_id, lun: $device}}
    delete: {module: clouni.clouni.azure_disk_attachment, arguments: {id: $id, vm_id: $server_id, state: absent}}
    identified_by: [id, server_id]
    claim: {property: id, while_set: server_id}
