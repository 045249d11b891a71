# Objects of an Automation Controller (AWX, AAP). They go beside the nodes of any provider.
tosca_definitions_version: tosca_simple_yaml_1_3

capability_types:
  controller.capabilities.Inventory: { derived_from: tosca.capabilities.Root }
  controller.capabilities.Group: { derived_from: tosca.capabilities.Root }

node_types:
  controller.nodes.Root:
    description: Something in the Automation Controller that the environment names
    derived_from: tosca.nodes.Root
    attributes:
      id: { type: string }
      url: { type: string, description: Where the Controller's API has it }

  controller.nodes.Inventory:
    description: An inventory in an Automation Controller
    derived_from: controller.nodes.Root
    properties:
      name: &name { type: string, required: false, description: "By default, the node's name" }
      organization: &organization
        type: string
        required: false
        description: A name or an id. By default, the organization with the id 1
      description: &description { type: string, required: false }
      variables: &variables { type: module.datatypes.Map, required: false }
    capabilities:
      inventory: controller.capabilities.Inventory

  controller.nodes.ClusterInventory:
    description: An inventory of all the cluster's machines, with a group for each node on them
    derived_from: controller.nodes.Inventory
    properties:
      name: { type: string, required: false, description: "By default, the cluster's name" }
      address:
        type: string
        required: false
        description: Which address is `ansible_host`. By default, the one that clouni connects to
        constraints: [valid_values: [public, private]]
      group_variables:
        type: map
        entry_schema: { type: module.datatypes.Map }
        required: false
        description: Variables, by the name of the group
    attributes:
      hosts: { type: map, description: "Each machine's variables, by its name" }

  controller.nodes.ExistingInventory:
    description: An inventory that is there already. It is read at each deploy, and never changed or deleted
    derived_from: controller.nodes.Root
    properties:
      name: { type: string }
      organization:
        type: string
        required: false
        description: A name or an id. It is needed only if several have an inventory of this name
    attributes:
      description: { type: string }
      variables: { type: map }
      hosts: { type: map, description: "Each host's variables, by its name" }
      groups: { type: map, description: "The `hosts`, `children` and `variables` of each group, by its name" }
    capabilities:
      inventory: controller.capabilities.Inventory

  controller.nodes.Member:
    description: What hosts and groups have in common
    derived_from: controller.nodes.Root
    properties:
      name: *name
      description: *description
      variables: *variables
    requirements:
      - inventory:
          capability: controller.capabilities.Inventory
          relationship: tosca.relationships.DependsOn
          occurrences: [1, 1]
      - group:
          capability: controller.capabilities.Group
          relationship: tosca.relationships.DependsOn
          occurrences: [0, UNBOUNDED]

  controller.nodes.Group:
    description: A group in a Controller's inventory. It is a child of each `group` that it requires
    derived_from: controller.nodes.Member
    capabilities:
      group: controller.capabilities.Group

  controller.nodes.Host:
    description: A host in a Controller's inventory. It is in each `group` that it requires
    derived_from: controller.nodes.Member
    properties:
      enabled: { type: boolean, default: true }

  controller.nodes.Job:
    description: A run of a job template, which is waited for. It runs again when what it reads changes
    derived_from: controller.nodes.Root
    properties:
      job_template: { type: string, description: A name or an id }
      organization:
        type: string
        required: false
        description: It is needed only if several have a job template of this name
      extra_vars: *variables
      limit: { type: string, required: false }
      tags: &tags { type: list, entry_schema: { type: string }, required: false }
      skip_tags: *tags
      triggers: { type: map, required: false, description: Values whose change runs it again. They are not sent }
      timeout:
        type: integer
        default: 1800
        description: How many seconds it is waited for
        constraints: [in_range: [1, 3500]]
    attributes:
      status: { type: string }
      artifacts: { type: map, description: What its playbook passed to `set_stats` }
    requirements:
      - inventory:
          capability: controller.capabilities.Inventory
          relationship: tosca.relationships.DependsOn
          occurrences: [0, 1]
