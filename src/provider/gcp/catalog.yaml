# Properties have the names of the modules' arguments. google.cloud makes and deletes everything. Its
# modules find an object by `name`, where the API takes an id too, so a delete never meets a namesake.
# A create would alter one, so claims are checked again just before. Listings of all regions and
# changes in place are clouni's own modules, each of which says why. `link` is an object's URL.

account: {module: clouni.clouni.gcp_identity, arguments: {}, result: identity}

owner_fields: {}

facts:
  - name: images
    call:
      module: clouni.clouni.gcp_offers
      result: resources
      arguments:
        kind: images
        publishers: [ubuntu-os-cloud, debian-cloud, rocky-linux-cloud, almalinux-cloud, rhel-cloud, centos-cloud]
  # Those for general use that take persistent disks. Any other has to be named.
  - name: flavors
    call: {module: clouni.clouni.gcp_offers, result: resources, arguments: {kind: flavors, pattern: (e2|n2|t2a)-.*}}
  - name: zones
    call: {module: clouni.clouni.gcp_offers, result: resources, arguments: {kind: zones}}

kinds:
  gcp.nodes.Network:
    noun: network
    list:
      name: networks
      call: {module: google.cloud.gcp_compute_network_info, result: resources, arguments: {}}
    create:
      module: google.cloud.gcp_compute_network
      arguments: {name: $name, description: $description, auto_create_subnetworks: false}
    delete: {module: google.cloud.gcp_compute_network, arguments: {name: $id, state: absent}}
    mark: description
    claim: {property: name}
    attributes: {link: selfLink}

  gcp.nodes.Subnetwork:
    noun: subnetwork
    list:
      name: subnetworks
      call: {module: clouni.clouni.gcp_objects, result: resources, arguments: {kind: subnetworks}}
    create:
      module: google.cloud.gcp_compute_subnetwork
      arguments:
        <<: &subnetwork {region: $region, ip_cidr_range: $ip_cidr_range, network: {selfLink: $network}}
        name: $name
        description: $description
    delete: {module: google.cloud.gcp_compute_subnetwork, arguments: {<<: *subnetwork, name: $id, state: absent}}
    mark: description
    claim: &regional {property: name, within: region, is_rechecked: true}
    attributes: {link: selfLink}
    observed: {region: region, network: network}

  # One rule. `allowed` is `protocol` and `ports` again, in the form in which they are read back.
  gcp.nodes.Firewall:
    noun: firewall rule
    list:
      name: firewall rules
      call: {module: google.cloud.gcp_compute_firewall_info, result: resources, arguments: {}}
    create:
      module: google.cloud.gcp_compute_firewall
      arguments:
        name: $name
        description: $description
        network: {selfLink: $network}
        direction: $direction
        allowed: [{ip_protocol: $protocol, ports: $ports}]
        source_ranges: $source_ranges
        source_tags: $source_tags
        destination_ranges: $destination_ranges
        target_tags: $target_tags
    update:
      - properties: [allowed, source_ranges, source_tags, destination_ranges, target_tags, disabled]
        call:
          module: clouni.clouni.gcp_change
          arguments:
            id: $id
            part: firewall
            value:
              allowed: $allowed
              sourceRanges: $source_ranges
              sourceTags: $source_tags
              destinationRanges: $destination_ranges
              targetTags: $target_tags
              disabled: $disabled
    delete: {module: google.cloud.gcp_compute_firewall, arguments: {name: $id, state: absent}}
    mark: description
    claim: {property: name, is_rechecked: true}
    observed:
      network: network
      allowed: allowed
      source_ranges: sourceRanges
      source_tags: sourceTags
      destination_ranges: destinationRanges
      target_tags: targetTags
      disabled: disabled
    unshown: [network, direction, protocol, ports]

  # An instance's addresses, private and public, are reserved, so that they outlive its replacement.
  gcp.nodes.Address:
    noun: address
    list:
      name: addresses
      call: {module: clouni.clouni.gcp_objects, result: resources, arguments: {kind: addresses}}
    create:
      module: google.cloud.gcp_compute_address
      arguments:
        name: $name
        description: $description
        region: $region
        address_type: $address_type
        address: $address
        subnetwork: {selfLink: $subnetwork}
    delete: {module: google.cloud.gcp_compute_address, arguments: {name: $id, region: $region, state: absent}}
    mark: description
    claim: *regional
    attributes: {address: address}
    observed: {region: region, subnetwork: subnetwork}
    readiness: {field: status, ready: [RESERVED, IN_USE], failed: [], is_remembered: true}

  # `access_configs` is `public_address` again, in the form that the module takes.
  gcp.nodes.Instance:
    noun: instance
    list:
      name: instances
      call: {module: clouni.clouni.gcp_objects, result: resources, arguments: {kind: instances}}
    create:
      module: google.cloud.gcp_compute_instance
      arguments:
        name: $name
        zone: $zone
        machine_type: $machine_type
        labels: $labels
        metadata: $metadata
        tags: {tag_values: $tags}
        disks:
          - boot: true
            auto_delete: true
            initialize_params: {source_image: $image_id, disk_name: $disk_name, disk_size_gb: $disk_size_gb, disk_type: $disk_type}
        network_interfaces:
          - {subnetwork: {selfLink: $subnetwork}, network_ip: $network_ip, access_configs: $access_configs}
    update:
      - properties: [labels]
        call: {module: clouni.clouni.gcp_change, arguments: {<<: &it {id: $id, zone: $zone}, part: labels, value: $labels, dropped: $dropped}}
      - properties: [tags]
        call: {module: clouni.clouni.gcp_change, arguments: {<<: *it, part: tags, value: $tags}}
      - properties: [public_address, access_configs]
        call: {module: clouni.clouni.gcp_change, arguments: {<<: *it, part: public_address, value: $public_address}}
    delete: {module: google.cloud.gcp_compute_instance, arguments: {name: $id, zone: $zone, state: absent}}
    # The module sends no description, and a label cannot hold a mark.
    mark: metadata.clouni
    claim: &zonal {property: name, within: zone, is_rechecked: true}
    attributes: {link: selfLink}
    observed:
      zone: zone
      labels: labels
      tags: tags.items
      subnetwork: networkInterfaces.0.subnetwork
      network_ip: networkInterfaces.0.networkIP
      public_address: networkInterfaces.0.accessConfigs.0.natIP
    unshown: [public_key, metadata, access_configs, disk_name]
    readiness: {field: status, ready: [RUNNING], failed: [TERMINATED], cause: statusMessage}

  gcp.nodes.Volume:
    noun: disk
    is_optional: true
    list: &disks
      name: volumes
      call: {module: clouni.clouni.gcp_objects, result: resources, arguments: {kind: disks}}
    create:
      module: google.cloud.gcp_compute_disk
      arguments:
        name: $name
        description: $description
        zone: $zone
        size_gb: $size_gb
        type: pd-balanced
        source_snapshot: {selfLink: $snapshot}
    update:
      - properties: [size_gb]
        call: {module: clouni.clouni.gcp_change, arguments: {<<: *it, part: disk_size, value: $size_gb}}
    delete: {module: google.cloud.gcp_compute_disk, arguments: {name: $id, zone: $zone, state: absent}}
    mark: description
    claim: *zonal
    observed: {zone: zone, size_gb: sizeGb}
    readiness: {field: status, ready: [READY], failed: [FAILED]}

  # Its `id` is the disk's.
  gcp.nodes.VolumeAttachment:
    noun: disk
    is_optional: true
    list: *disks
    create: {module: clouni.clouni.gcp_attachment, arguments: {disk: $id, instance: $server_id, device: $device}}
    delete: {module: clouni.clouni.gcp_attachment, arguments: {disk: $id, instance: $server_id, state: absent}}
    identified_by: [id, server_id]
    claim: {property: id, while_set: server_id}
    attributes: {device: device}

  # A label cannot hold a mark. One that holds objects is not deleted.
  gcp.nodes.Bucket:
    noun: bucket
    is_optional: true
    list:
      name: buckets
      call: {module: clouni.clouni.gcp_objects, result: resources, arguments: {kind: buckets}}
    before_create: {module: clouni.clouni.gcp_bucket_vacant, arguments: {name: $name}}
    create:
      module: google.cloud.gcp_storage_bucket
      arguments:
        name: $name
        location: $location
        storage_class: $storage_class
        iam_configuration: {uniform_bucket_level_access: {enabled: true}}
    update:
      - properties: [storage_class]
        call: {module: clouni.clouni.gcp_change, arguments: {id: $id, part: bucket, value: {storageClass: $storage_class}}}
    delete: {module: google.cloud.gcp_storage_bucket, arguments: {name: $id, state: absent}}
    identified_by: [name]
    claim: {property: name, is_rechecked: true}
    observed: {location: location, storage_class: storageClass}
