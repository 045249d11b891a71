# The normative types of TOSCA Simple Profile 1.0 to 1.3 (sections 5 and 8.5), under their 1.3
# names, as one set that admits what any of those versions admits.
# `status: clouni` marks what Clouni added to them.
tosca_definitions_version: tosca_simple_yaml_1_3

dsl_definitions:
  text: &text { type: string, required: false }
  added_text: &added_text { type: string, required: false, status: clouni }
  added_flag: &added_flag { type: boolean, required: false, status: clouni }
  added_texts: &added_texts { type: list, entry_schema: string, required: false, status: clouni }
  identity: &identity
    tosca_id: { type: string }
    tosca_name: { type: string }
    state: { type: string }

data_types:
  tosca.datatypes.Root:
  tosca.datatypes.json: { derived_from: string }
  tosca.datatypes.xml: { derived_from: string }
  tosca.datatypes.Credential:
    derived_from: tosca.datatypes.Root
    properties:
      protocol: *text
      token_type: { type: string, default: password }
      token: { type: string, metadata: { sensitive: true } }
      keys: { type: map, entry_schema: string, required: false, metadata: { sensitive: true } }
      user: *text
  tosca.datatypes.TimeInterval:
    derived_from: tosca.datatypes.Root
    properties:
      start_time: { type: timestamp }
      end_time: { type: timestamp }
  tosca.datatypes.network.NetworkInfo:
    derived_from: tosca.datatypes.Root
    properties:
      network_name: *text
      network_id: *text
      addresses: { type: list, entry_schema: string, required: false }
  tosca.datatypes.network.PortInfo:
    derived_from: tosca.datatypes.Root
    properties:
      port_name: *text
      port_id: *text
      network_id: *text
      mac_address: *text
      addresses: { type: list, entry_schema: string, required: false }
  tosca.datatypes.network.SegmentInterfaceInfo:
    derived_from: tosca.datatypes.network.PortInfo
    properties:
      segmentation_id: { type: integer, status: clouni }
  tosca.datatypes.network.PortDef:
    derived_from: integer
    constraints:
      - in_range: [1, 65535]
  tosca.datatypes.network.PortSpec:
    derived_from: tosca.datatypes.Root
    properties:
      protocol:
        type: string
        default: tcp
        constraints:
          - valid_values: [udp, tcp, igmp, icmp]
      source: &port { type: tosca.datatypes.network.PortDef, required: false }
      source_range: &port_range
        type: range
        required: false
        constraints:
          - in_range: [1, 65535]
      target: *port
      target_range: *port_range

artifact_types:
  tosca.artifacts.Root:
  tosca.artifacts.File: { derived_from: tosca.artifacts.Root }
  tosca.artifacts.Deployment: { derived_from: tosca.artifacts.Root }
  tosca.artifacts.Deployment.Image: { derived_from: tosca.artifacts.Deployment }
  # Not normative, but the standard's own examples use it (9.1.1).
  tosca.artifacts.Deployment.Image.Container.Docker: { derived_from: tosca.artifacts.Deployment.Image }
  tosca.artifacts.Deployment.Image.VM: { derived_from: tosca.artifacts.Deployment.Image }
  tosca.artifacts.Implementation: { derived_from: tosca.artifacts.Root }
  tosca.artifacts.Implementation.Bash: { derived_from: tosca.artifacts.Implementation }
  tosca.artifacts.Implementation.Python: { derived_from: tosca.artifacts.Implementation }
  tosca.artifacts.template: { derived_from: tosca.artifacts.Root }

interface_types:
  tosca.interfaces.Root:
  tosca.interfaces.node.lifecycle.Standard:
    derived_from: tosca.interfaces.Root
    operations:
      create:
      configure:
      start:
      stop:
      delete:
  tosca.interfaces.relationship.Configure:
    derived_from: tosca.interfaces.Root
    operations:
      pre_configure_source:
      pre_configure_target:
      post_configure_source:
      post_configure_target:
      add_target:
      add_source:
      target_changed:
      remove_target:
      remove_source:

capability_types:
  tosca.capabilities.Root:
  tosca.capabilities.Node: { derived_from: tosca.capabilities.Root }
  # These properties moved down to Compute in 1.1.
  tosca.capabilities.Container:
    derived_from: tosca.capabilities.Root
    properties:
      num_cpus:
        type: integer
        required: false
        constraints:
          - greater_or_equal: 1
      cpu_frequency:
        type: scalar-unit.frequency
        required: false
        constraints:
          - greater_or_equal: 0.1 GHz
      disk_size: &size
        type: scalar-unit.size
        required: false
        constraints:
          - greater_or_equal: 0 MB
      mem_size: *size
  tosca.capabilities.Compute:
    derived_from: tosca.capabilities.Container
    properties: { name: *text }
  tosca.capabilities.Network:
    derived_from: tosca.capabilities.Root
    properties: { name: *text }
  tosca.capabilities.Storage:
    derived_from: tosca.capabilities.Root
    properties: { name: *text }
  tosca.capabilities.Endpoint:
    derived_from: tosca.capabilities.Root
    properties:
      protocol: { type: string, default: tcp }
      port: *port
      secure: { type: boolean, required: false, default: false }
      url_path: *text
      port_name: *text
      network_name: { type: string, required: false, default: PRIVATE }
      initiator:
        type: string
        required: false
        default: source
        constraints:
          - valid_values: [source, target, peer]
      ports:
        type: map
        entry_schema: tosca.datatypes.network.PortSpec
        required: false
        constraints:
          - min_length: 1
      # The addresses that the firewall admits, whereas the attribute is the endpoint's own.
      ip_address: *added_text
    attributes:
      ip_address: { type: string }
  tosca.capabilities.Endpoint.Public:
    derived_from: tosca.capabilities.Endpoint
    properties:
      network_name:
        default: PUBLIC
        constraints:
          - equal: PUBLIC
      floating: { type: boolean, default: false }
      dns_name: *text
  tosca.capabilities.Endpoint.Admin:
    derived_from: tosca.capabilities.Endpoint
    properties:
      secure:
        default: true
        constraints:
          - equal: true
  tosca.capabilities.Endpoint.Database: { derived_from: tosca.capabilities.Endpoint }
  tosca.capabilities.Attachment: { derived_from: tosca.capabilities.Root }
  tosca.capabilities.OperatingSystem:
    derived_from: tosca.capabilities.Root
    properties:
      architecture: *text
      type: *text
      distribution: *text
      version: { type: version, required: false }
  tosca.capabilities.Scalable:
    derived_from: tosca.capabilities.Root
    properties:
      min_instances: { type: integer, default: 1 }
      max_instances: { type: integer, default: 1 }
      default_instances: { type: integer, required: false }
  tosca.capabilities.network.Bindable: { derived_from: tosca.capabilities.Node }
  tosca.capabilities.network.Linkable: { derived_from: tosca.capabilities.Node }

relationship_types:
  tosca.relationships.Root:
    properties:
      tosca_name: *added_text
    attributes: *identity
    interfaces:
      Configure: { type: tosca.interfaces.relationship.Configure }
  tosca.relationships.DependsOn:
    derived_from: tosca.relationships.Root
    valid_target_types: [tosca.capabilities.Node]
  tosca.relationships.HostedOn:
    derived_from: tosca.relationships.Root
    valid_target_types: [tosca.capabilities.Container]
  tosca.relationships.ConnectsTo:
    derived_from: tosca.relationships.Root
    valid_target_types: [tosca.capabilities.Endpoint]
    properties:
      credential: &credential { type: tosca.datatypes.Credential, required: false }
  tosca.relationships.AttachesTo:
    derived_from: tosca.relationships.Root
    valid_target_types: [tosca.capabilities.Attachment]
    properties:
      location:
        type: string
        constraints:
          - min_length: 1
      device: *text
    attributes:
      device: { type: string }
  tosca.relationships.RoutesTo: { derived_from: tosca.relationships.ConnectsTo }
  tosca.relationships.network.LinksTo:
    derived_from: tosca.relationships.DependsOn
    valid_target_types: [tosca.capabilities.network.Linkable]
  tosca.relationships.network.BindsTo:
    derived_from: tosca.relationships.DependsOn
    valid_target_types: [tosca.capabilities.network.Bindable]

node_types:
  tosca.nodes.Root:
    properties:
      tosca_name: *added_text
    attributes: *identity
    capabilities:
      feature: tosca.capabilities.Node
    requirements:
      - dependency:
          capability: tosca.capabilities.Node
          node: tosca.nodes.Root
          relationship: tosca.relationships.DependsOn
          occurrences: [0, UNBOUNDED]
    interfaces:
      Standard: { type: tosca.interfaces.node.lifecycle.Standard }

  tosca.nodes.Abstract.Compute:
    derived_from: tosca.nodes.Root
    capabilities:
      host: tosca.capabilities.Compute
  tosca.nodes.Compute:
    derived_from: tosca.nodes.Abstract.Compute
    properties:
      meta: *added_text
      private_address: *added_text
      public_address: *added_text
      networks: { type: map, entry_schema: NetworkInfo, required: false, status: clouni }
      ports: { type: map, entry_schema: PortInfo, required: false, status: clouni }
      flavor: *added_text
      image: *added_text
      availability_zone: *added_text
      labels: { type: map, entry_schema: string, required: false, status: clouni }
      authorized_keys: *added_texts
      user_data: *added_text
      anti_affinity: *added_flag
      boot_from_volume: *added_flag
      floating_network: *added_text
    attributes:
      private_address: { type: string }
      public_address: { type: string }
      networks: { type: map, entry_schema: NetworkInfo }
      ports: { type: map, entry_schema: PortInfo }
    capabilities:
      os: tosca.capabilities.OperatingSystem
      endpoint: tosca.capabilities.Endpoint.Admin
      scalable: tosca.capabilities.Scalable
      binding: tosca.capabilities.network.Bindable
    requirements:
      - local_storage:
          capability: tosca.capabilities.Attachment
          node: tosca.nodes.Storage.BlockStorage
          relationship: tosca.relationships.AttachesTo
          occurrences: [0, UNBOUNDED]

  tosca.nodes.SoftwareComponent:
    derived_from: tosca.nodes.Root
    properties:
      component_version: { type: version, required: false }
      admin_credential: *credential
    requirements:
      - host: &hosted
          capability: tosca.capabilities.Compute
          node: tosca.nodes.Compute
          relationship: tosca.relationships.HostedOn
  tosca.nodes.WebServer:
    derived_from: tosca.nodes.SoftwareComponent
    capabilities:
      data_endpoint: tosca.capabilities.Endpoint
      admin_endpoint: tosca.capabilities.Endpoint.Admin
      host: tosca.capabilities.Compute
  # Clouni derives this from SoftwareComponent, where the standard has Root.
  tosca.nodes.WebApplication:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      context_root: *text
    capabilities:
      app_endpoint: tosca.capabilities.Endpoint
    requirements:
      - host: { <<: *hosted, node: tosca.nodes.WebServer }
  tosca.nodes.DBMS:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      root_password: *text
      port: { type: integer, required: false }
    capabilities:
      host: tosca.capabilities.Compute
  tosca.nodes.Database:
    derived_from: tosca.nodes.Root
    properties:
      name: { type: string }
      port: { type: integer, required: false }
      user: *text
      password: *text
    capabilities:
      database_endpoint: tosca.capabilities.Endpoint.Database
    requirements:
      - host: { <<: *hosted, node: tosca.nodes.DBMS }

  tosca.nodes.Abstract.Storage:
    derived_from: tosca.nodes.Root
    properties:
      name: { type: string }
      size: *size
  tosca.nodes.Storage.ObjectStorage:
    derived_from: tosca.nodes.Abstract.Storage
    properties:
      maxsize: *size
      location: *added_text
      storage_class: *added_text
    capabilities:
      storage_endpoint: tosca.capabilities.Endpoint
  tosca.nodes.Storage.BlockStorage:
    derived_from: tosca.nodes.Abstract.Storage
    properties:
      size:
        default: 1 MB
        constraints:
          - greater_or_equal: 1 MB
      volume_id: *text
      snapshot_id: *text
    capabilities:
      attachment: tosca.capabilities.Attachment

  tosca.nodes.Container.Runtime:
    derived_from: tosca.nodes.SoftwareComponent
    capabilities:
      host: tosca.capabilities.Compute
      scalable: tosca.capabilities.Scalable
  tosca.nodes.Container.Application:
    derived_from: tosca.nodes.Root
    requirements:
      - host: { <<: *hosted, node: tosca.nodes.Container.Runtime }
      - storage: { capability: tosca.capabilities.Storage, occurrences: [0, UNBOUNDED] }
      - network: { capability: tosca.capabilities.Endpoint, occurrences: [0, UNBOUNDED] }
  tosca.nodes.LoadBalancer:
    derived_from: tosca.nodes.Root
    properties:
      algorithm: *text
    capabilities:
      client: { type: tosca.capabilities.Endpoint.Public, occurrences: [0, UNBOUNDED] }
    requirements:
      - application:
          capability: tosca.capabilities.Endpoint
          relationship: tosca.relationships.RoutesTo
          occurrences: [0, UNBOUNDED]

  tosca.nodes.network.Network:
    derived_from: tosca.nodes.Root
    properties:
      ip_version:
        type: integer
        required: false
        default: 4
        constraints:
          - valid_values: [4, 6]
      cidr: *text
      start_ip: *text
      end_ip: *text
      gateway_ip: *text
      network_name: *text
      network_id: *text
      segmentation_id: *text
      network_type: *text
      physical_network: *text
      dhcp_enabled: { type: boolean, required: false, default: true }
      dns_nameservers: *added_texts
      routed: *added_flag
      floating_network: *added_text
    attributes:
      segmentation_id: { type: string }
    capabilities:
      link: tosca.capabilities.network.Linkable
  tosca.nodes.network.Port:
    derived_from: tosca.nodes.Root
    properties:
      ip_address: *text
      order:
        type: integer
        default: 0
        constraints:
          - greater_or_equal: 0
      is_default: { type: boolean, required: false, default: false }
      ip_range_start: *text
      ip_range_end: *text
    attributes:
      ip_address: { type: string }
    # Clouni lets both be left out.
    requirements:
      - link:
          capability: tosca.capabilities.network.Linkable
          relationship: tosca.relationships.network.LinksTo
          occurrences: [0, 1]
      - binding:
          capability: tosca.capabilities.network.Bindable
          relationship: tosca.relationships.network.BindsTo
          occurrences: [0, 1]
  tosca.nodes.network.Trunk:
    derived_from: tosca.nodes.network.Port
    properties:
      segmentations: { type: map, entry_schema: SegmentInterfaceInfo, required: false, status: clouni }

group_types:
  tosca.groups.Root:
    interfaces:
      Standard: { type: tosca.interfaces.node.lifecycle.Standard }

policy_types:
  tosca.policies.Root:
  tosca.policies.Placement: { derived_from: tosca.policies.Root }
  tosca.policies.Scaling: { derived_from: tosca.policies.Root }
  tosca.policies.Update: { derived_from: tosca.policies.Root }
  tosca.policies.Performance: { derived_from: tosca.policies.Root }
