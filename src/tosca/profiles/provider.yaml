# What the types of all providers build on.
tosca_definitions_version: tosca_simple_yaml_1_3

artifact_types:
  provider.artifacts.File: { derived_from: tosca.artifacts.File }

interface_types:
  provider.interfaces.relationships.Target: { derived_from: tosca.interfaces.Root }

capability_types:
  provider.capabilities.Node: { derived_from: tosca.capabilities.Node }

relationship_types:
  provider.relationships.Root: { derived_from: tosca.relationships.Root }
  provider.relationships.DependsOn: { derived_from: tosca.relationships.DependsOn }
  provider.relationships.HostedOn: { derived_from: tosca.relationships.HostedOn }
  provider.relationships.ConnectsTo: { derived_from: tosca.relationships.ConnectsTo }
  provider.relationships.AttachesTo: { derived_from: tosca.relationships.DependsOn }
  provider.relationships.network.LinksTo: { derived_from: tosca.relationships.DependsOn }
  provider.relationships.network.BindsTo: { derived_from: tosca.relationships.DependsOn }

node_types:
  provider.nodes.Root:
    derived_from: tosca.nodes.Root
    properties:
      # Sent to the cloud as they are, for what the type has no property.
      arguments: &arguments { type: map, required: false }
    attributes: &identity
      id: { type: string }
      name: { type: string }
    capabilities:
      feature: provider.capabilities.Node
      scalable: tosca.capabilities.Scalable

  # It is a Compute, so that whatever can be hosted on one can be hosted on it.
  provider.nodes.Server:
    derived_from: tosca.nodes.Compute
    properties:
      arguments: *arguments
    attributes: *identity
    capabilities:
      feature: provider.capabilities.Node

  # A resource of a kind that has no type of its own.
  provider.nodes.Resource:
    derived_from: provider.nodes.Root
    properties:
      kind: { type: string }
