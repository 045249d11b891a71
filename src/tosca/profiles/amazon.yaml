# Python Clouni's types for AWS. What each property and requirement becomes is in the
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
  amazon.artifacts.File: { derived_from: provider.artifacts.File }
  amazon.artifacts.Deployment.Image: { derived_from: tosca.artifacts.Deployment.Image }

capability_types:
  amazon.capabilities.Root: { derived_from: tosca.capabilities.Root }
  amazon.capabilities.Node: { derived_from: provider.capabilities.Node }
  amazon.capabilities.Container: { derived_from: tosca.capabilities.Container }
  amazon.capabilities.Attachment: { derived_from: tosca.capabilities.Attachment }
  amazon.capabilities.network.Bindable: { derived_from: tosca.capabilities.network.Bindable }
  amazon.capabilities.network.Linkable: { derived_from: tosca.capabilities.network.Linkable }

relationship_types:
  amazon.relationships.DependsOn: { derived_from: provider.relationships.DependsOn }
  amazon.relationships.HostedOn: { derived_from: provider.relationships.HostedOn }
  amazon.relationships.ConnectsTo: { derived_from: provider.relationships.ConnectsTo }
  amazon.relationships.network.LinksTo: { derived_from: provider.relationships.network.LinksTo }
  amazon.relationships.network.BindsTo: { derived_from: provider.relationships.network.BindsTo }
  amazon.relationships.AttachesTo: { derived_from: provider.relationships.AttachesTo }

data_types:
  # Python Clouni spells it so.
  amazon.datatypes.ElasticNeworkInterface:
    derived_from: tosca.datatypes.Root
    properties:
      assign_public_ip: *flag
      private_ip_address: *text
      private_ip_addresses: *list
      ipv6_addresses: *list
      source_dest_check: *flag
      description: *text
      delete_on_termination: *flag
      device_index: *number
      interfaces: *list
      groups: *list
      subnet_id: *text
  amazon.datatypes.Image:
    derived_from: tosca.datatypes.Root
    properties: { id: *text, ramdisk: *text, kernel: *text }
  amazon.datatypes.SecurityGroupRule:
    derived_from: tosca.datatypes.Root
    properties:
      proto: *any
      ports: *list
      from_port: *number
      to_port: *number
      cidr_ip: *text
      cidr_ipv6: *text
      group_id: *text

node_types:
  amazon.nodes.Root: { derived_from: provider.nodes.Root }

  amazon.nodes.Instance:
    derived_from: provider.nodes.Server
    properties:
      name: *text
      tags: *map
      network: { type: amazon.datatypes.ElasticNeworkInterface, required: false }
      image: { type: amazon.datatypes.Image, required: false }
      vpc_subnet_id: *text
      instance_id: *text
      public_ip_address: *text
    capabilities:
      bind: amazon.capabilities.network.Bindable
    requirements:
      - instance_type: { <<: *one, node: amazon.nodes.instanceType }
      - image_id: { <<: *one, node: amazon.nodes.Ami }
      - key_name: { <<: *one, node: amazon.nodes.Key }
      - vpc_subnet_id: &subnet { <<: *one, node: amazon.nodes.VpcSubnet }
      - network: { <<: *many, node: amazon.nodes.Eni }
      - security_groups: &groups { <<: *many, node: amazon.nodes.Group }

  amazon.nodes.Key:
    derived_from: amazon.nodes.Root
    properties: { name: *string, key_material: *text, key_type: *text, profile: *text }

  amazon.nodes.Group:
    derived_from: amazon.nodes.Root
    properties:
      name: *string
      description: *text
      group_id: *text
      rules: &rules { <<: *list, entry_schema: amazon.datatypes.SecurityGroupRule }
      rules_egress: *rules
    requirements:
      - vpc_id: &vpc { <<: *one, node: amazon.nodes.VpcNet }

  amazon.nodes.VpcNet:
    derived_from: amazon.nodes.Root
    properties:
      name: *string
      cidr_block: { type: string }
      tags: *map
      vpc_id: *text
      is_default: *flag
      internet_gateway: *flag

  amazon.nodes.VpcSubnet:
    derived_from: amazon.nodes.Root
    properties: { cidr: *text, map_public: *flag, subnet_id: *text, tags: *map }
    requirements:
      - vpc_id: *vpc

  amazon.nodes.Eni:
    derived_from: amazon.nodes.Root
    properties: { private_ip_address: *text, eni_id: *text, mac_address: *text, interfaces: *list }
    capabilities:
      bind: amazon.capabilities.network.Bindable
    requirements:
      - subnet_id: *subnet
      - security_groups: *groups

  amazon.nodes.Eip:
    derived_from: amazon.nodes.Root
    properties: { public_ip: *text, private_ip_address: *text }
    requirements:
      - device_id: *one

  amazon.nodes.Ami:
    derived_from: amazon.nodes.Root
    properties:
      name: *text
      image_id: *text
      description: *text
      architecture: *text
      instance_id: *text
      kernel_id: *text
      ramdisk_id: *text
      creation_date: *text
      hypervisor: *text
      root_device_name: *text
      virtualization_type: *text

  amazon.nodes.instanceType:
    derived_from: amazon.nodes.Root
    properties: { apiname: *string, name: *text, vcpus: *number, memory: *size, storage: *size }
