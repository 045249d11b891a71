# Uses most of the grammar, so that mutating it reaches most of the front end.
tosca_definitions_version: tosca_simple_yaml_1_3
metadata: { template_name: everything, template_version: 1.0 }
repositories: { shelf: { url: files } }
data_types:
  Limits:
    properties:
      memory: { type: scalar-unit.size, default: 1 GB, constraints: [in_range: [1 MB, 2 GB]] }
      ports: { type: range, default: [1, UNBOUNDED] }
      since: { type: timestamp, default: 2024-01-01 }
      tags: { type: map, entry_schema: string, key_schema: string, required: false }
interface_types:
  Backup: { inputs: { level: { type: integer, default: 1 } }, operations: { dump: {} } }
capability_types:
  Api: { derived_from: Endpoint, valid_source_types: [App] }
relationship_types:
  Uses:
    derived_from: ConnectsTo
    attributes: { session: { type: string } }
    interfaces:
      Configure:
        add_target:
          implementation: { primary: link.sh, operation_host: TARGET, timeout: 5 }
          inputs: { port: { get_attribute: [TARGET, api, port] } }
          outputs: { id: [SELF, session] }
node_types:
  App:
    derived_from: SoftwareComponent
    properties:
      limits: { type: Limits, default: {} }
      label: { type: string, default: app, constraints: [pattern: "[a-z0-9:]+"] }
    attributes: { url: { type: string } }
    capabilities: { api: { type: Api, properties: { port: 80 } } }
    requirements: [peer: { capability: Api, relationship: Uses, occurrences: [0, 2] }]
    artifacts: { tool: { type: File, file: tool.sh, repository: shelf } }
    interfaces:
      Standard: { operations: { create: tool } }
      backup: { type: Backup, dump: dump.sh }
policy_types:
  Nightly: { targets: [App], properties: { level: { type: integer, default: 2 } } }
topology_template:
  inputs:
    names: { type: list, entry_schema: string, default: [one, two] }
    password: { type: string, default: secret }
  substitution_mappings:
    node_type: App
    attributes: { url: [address] }
    capabilities: { api: [front, api] }
    requirements: { peer: [back, peer] }
  relationship_templates:
    uses: { type: Uses, properties: { credential: { token: { get_input: password } } } }
  node_templates:
    server: { type: Compute, capabilities: { host: { properties: { num_cpus: 2 } } } }
    back:
      type: App
      properties: { label: { get_input: [names, 0] } }
      requirements:
        - host: { node_filter: { capabilities: [host: { properties: [num_cpus: { equal: 2 }] }] } }
    front:
      copy: back
      properties: { label: { join: [[get_property: [back, label], x], ":"] } }
      attributes: { url: { concat: [http, get_attribute: [HOST, public_address]] } }
      requirements: [peer: { node: back, relationship: uses }]
      interfaces:
        Standard:
          create:
            inputs:
              memory: { get_property: [SELF, peer, limits, memory] }
              file: { get_artifact: [back, tool] }
              result: { get_operation_output: [back, Standard, create, result] }
              part: { token: [get_property: [SELF, label], ":", 1] }
  groups: { apps: { type: Root, members: [front, back] } }
  policies:
    - nightly:
        type: Nightly
        targets: [apps]
        triggers:
          midnight: { event: tick, target_filter: { node: App }, action: [inline: save] }
  workflows:
    save:
      preconditions: [{ target: server, condition: [not: [state: [equal: error]]] }]
      steps:
        dump: { target: apps, activities: [call_operation: backup.dump], on_success: [done] }
        done: { target: front, target_relationship: peer, activities: [set_state: started] }
  outputs:
    address: { value: { get_attribute: [front, url] } }
    sessions: { value: [get_attribute: [uses, session], get_nodes_of_type: App] }
    all: { type: list, value: { get_attribute: [server, ALL, private_address] } }
