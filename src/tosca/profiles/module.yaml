# What the types that are generated from Ansible's modules build on.
tosca_definitions_version: tosca_simple_yaml_1_3

data_types:
  module.datatypes.List:
    description: A list, for which a single value may stand, as in Ansible
    derived_from: list
  module.datatypes.Map:
    description: A map, in which an entry that is named like a secret is one
    derived_from: map
  module.datatypes.Any:
    description: Any value, in which an entry that is named like a secret is one
    derived_from: any

node_types:
  module.nodes.Root:
    description: A resource that an Ansible module manages, on its host or else on the orchestrator
    derived_from: tosca.nodes.Root
    attributes:
      returned: { type: map, description: "All that the module returned, documented or not" }
    requirements:
      - host:
          capability: tosca.capabilities.Compute
          relationship: tosca.relationships.HostedOn
          occurrences: [0, 1]
