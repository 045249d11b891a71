# Python Clouni's types for OpenStack. What each property and requirement becomes is in the
# provider's mapping.
tosca_definitions_version: tosca_simple_yaml_1_3

dsl_definitions:
  string: &string { type: string }
  text: &text { type: string, required: false }
  flag: &flag { type: boolean, required: false }
  number: &number { type: integer, required: false }
  size: &size { type: scalar-unit.size, required: false }
  list: &list { type: list, required: false }
  map: &map { type: map, required: false }
  any: &any { type: any, required: false }
  one: &one { capability: provider.capabilities.Node, occurrences: [0, 1] }
  many: &many { capability: provider.capabilities.Node, occurrences: [0, UNBOUNDED] }

artifact_types:
  openstack.artifacts.File: { derived_from: provider.artifacts.File }
  openstack.artifacts.Deployment.Image: { derived_from: tosca.artifacts.Deployment.Image }

capability_types:
  openstack.capabilities.Root: { derived_from: tosca.capabilities.Root }
  openstack.capabilities.Node: { derived_from: provider.capabilities.Node }
  openstack.capabilities.Container: { derived_from: tosca.capabilities.Container }
  openstack.capabilities.Attachment: { derived_from: tosca.capabilities.Attachment }
  openstack.capabilities.network.Bindable: { derived_from: tosca.capabilities.network.Bindable }
  openstack.capabilities.network.Linkable: { derived_from: tosca.capabilities.network.Linkable }

relationship_types:
  openstack.relationships.DependsOn: { derived_from: provider.relationships.DependsOn }
  openstack.relationships.HostedOn: { derived_from: provider.relationships.HostedOn }
  openstack.relationships.ConnectsTo: { derived_from: provider.relationships.ConnectsTo }
  openstack.relationships.network.LinksTo: { derived_from: provider.relationships.network.LinksTo }
  openstack.relationships.network.BindsTo: { derived_from: provider.relationships.network.BindsTo }
  openstack.relationships.AttachesTo:
    derived_from: provider.relationships.AttachesTo
    properties: { device: *text }

data_types:
  openstack.datatypes.SubPort:
    derived_from: tosca.datatypes.Root
    properties:
      port_id: *string
      segmentation_id: *any
      segmentation_type: { type: string, default: inherit }

node_types:
  openstack.nodes.Root:
    derived_from: provider.nodes.Root
    attributes: { created_at: *string, updated_at: *string }

  openstack.nodes.Server:
    derived_from: provider.nodes.Server
    properties:
      name: *string
      auto_ip: *flag
      boot_from_volume: *flag
      reuse_ips: *flag
      config_drive: { type: boolean, default: true }
      floating_ip_pools: *text
      floating_ips: *list
      meta: *any
      nics: *list
      scheduler_hints: *map
      userdata: *text
      id: *text
      created_at: *text
      vm_state: *text
    attributes:
      addresses: { type: map }
      adminPass: *string
      created_at: *string
      updated_at: *string
      launched_at: *string
      private_v4: *string
      public_v4: *string
    capabilities:
      bind: openstack.capabilities.network.Bindable
    requirements:
      - flavor: { <<: *one, node: openstack.nodes.Flavor }
      - image: { <<: *one, node: openstack.nodes.Image }
      - network: &network { <<: *one, node: openstack.nodes.Network }
      - key_name: { <<: *one, node: openstack.nodes.Keypair }
      - boot_volume: &volume { <<: *one, node: openstack.nodes.Volume }
      - nics: *many
      - security_groups: &groups { <<: *many, node: openstack.nodes.SecurityGroup }
      - volumes: { <<: *many, node: openstack.nodes.Volume }

  openstack.nodes.Keypair:
    derived_from: openstack.nodes.Root
    properties: { name: *string, public_key: *text, private_key: *text }
    attributes: { fingerprint: *string, public_key: *string, private_key: *string, type: *string }

  openstack.nodes.FloatingIp:
    derived_from: openstack.nodes.Root
    properties: { floating_ip_address: *text, fixed_address: *text, nat_destination: *text }
    attributes:
      floating_ip_address: *string
      fixed_ip_address: *string
      network: *string
      port: *string
      port_details: { type: map }
    requirements:
      - server: { <<: *one, node: openstack.nodes.Server }
      - port: &port { <<: *one, node: openstack.nodes.Port }
      - network: *network

  openstack.nodes.SecurityGroup:
    derived_from: openstack.nodes.Root
    properties: { name: *string, description: *text }
    capabilities:
      host: openstack.capabilities.Container

  openstack.nodes.SecurityGroupRule:
    derived_from: openstack.nodes.Root
    properties:
      direction: { type: string, default: ingress }
      ethertype: { type: string, default: IPv4 }
      protocol: *any
      port_range_min: *any
      port_range_max: *any
      remote_ip_prefix: *text
      id: *text
    attributes: { security_group_id: *string }
    requirements:
      - security_group: &group { <<: *one, node: openstack.nodes.SecurityGroup }
      - remote_group: *group

  openstack.nodes.Network:
    derived_from: openstack.nodes.Root
    properties:
      name: *string
      admin_state_up: *flag
      external: *flag
      shared: *flag
      port_security_enabled: *flag
      provider_network_type: *text
      provider_physical_network: *text
      provider_segmentation_id: *any
      id: *text
    attributes:
      dns_domain: *string
      mtu: { type: integer }
      "provider:segmentation_id": { type: integer }
      "provider:network_type": *string
      "provider:physical_network": *string
    capabilities:
      link: openstack.capabilities.network.Linkable

  openstack.nodes.Subnet:
    derived_from: openstack.nodes.Root
    properties:
      name: *string
      cidr: *text
      ip_version: { type: integer, default: 4 }
      enable_dhcp: *flag
      gateway_ip: *text
      no_gateway_ip: *flag
      allocation_pool_start: *text
      allocation_pool_end: *text
      dns_nameservers: *list
      host_routes: *list
      ipv6_address_mode: *text
      ipv6_ra_mode: *text
      use_default_subnetpool: *flag
      extra_specs: *map
      project: *text
      id: *text
    attributes:
      allocation_pools: { type: list }
      cidr: *string
      gateway_ip: *string
      network_id: *string
      segment_id: *string
    requirements:
      - network_name: *network

  openstack.nodes.Port:
    derived_from: openstack.nodes.Root
    properties:
      name: *text
      fixed_ips: *list
      admin_state_up: *flag
      port_security_enabled: *flag
      vnic_type: *text
      mac_address: *text
      ip_address: *text
      allowed_address_pairs: *list
      device_id: *text
      device_owner: *text
      dns_name: *text
      dns_assignment: *list
      extra_dhcp_opts: *list
      "binding:host_id": *text
      "binding:profile": *map
      "binding:vif_details": *map
      "binding:vif_type": *map
      id: *text
    attributes:
      ip_address: *string
      fixed_ips: { type: list }
      mac_address: *string
      network_id: *string
      dns_name: *string
      dns_assignment: { type: list }
      extra_dhcp_opts: { type: list }
    requirements:
      # Python Clouni names a subnet here, for its network.
      - network: *one
      - security_groups: *groups

  openstack.nodes.Trunk:
    derived_from: openstack.nodes.Root
    properties:
      name: *text
      id: *text
      sub_ports: { <<: *list, entry_schema: openstack.datatypes.SubPort }
      add_sub_port: &sub_port { type: openstack.datatypes.SubPort, required: false }
      del_sub_port: *sub_port
    requirements:
      - port: *port

  openstack.nodes.Router:
    derived_from: openstack.nodes.Root
    properties:
      name: *string
      admin_state_up: *flag
      enable_snat: *flag
      external_fixed_ips: *list
      ip_address: *text
      project: *text
    requirements:
      - network: *network
      - interfaces: { <<: *many, node: openstack.nodes.Subnet }

  openstack.nodes.Volume:
    derived_from: openstack.nodes.Root
    properties:
      display_name: *string
      display_description: *text
      size: *size
      volume_type: *text
      metadata: *any
      scheduler_hints: *any
    capabilities:
      attachment: openstack.capabilities.Attachment
    requirements:
      - image: { <<: *one, node: openstack.nodes.Image }
      - snapshot_id: *volume
      - volume: *volume

  openstack.nodes.Image:
    derived_from: openstack.nodes.Root
    properties:
      name: *string
      container_format: *text
      disk_format: *text
      checksum: *text
      kernel: *text
      ramdisk: *text
      is_public: *flag
      protected: *flag
      min_disk: *size
      min_ram: *size
      size: *size
      owner: *text
      properties: *map
      id: *text
      created_at: *text
      updated_at: *text

  openstack.nodes.Flavor:
    derived_from: openstack.nodes.Root
    properties:
      name: *string
      vcpus: *number
      ram: *size
      disk: *size
      ephemeral: *size
      swap: *size
      is_public: *flag
      extra_specs: *map
      id: *text
