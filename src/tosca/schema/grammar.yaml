# The grammar of TOSCA 1.0 to 1.3 as JSON Schema. `mod.rs` adds what comes from the built-in types.
# As in clouni's own reader, a key with no value counts as absent, and any scalar may be text.
$schema: http://json-schema.org/draft-07/schema#
title: TOSCA Simple Profile 1.0 to 1.3, as clouni reads it
type: object
required: [tosca_definitions_version]
additionalProperties: false
properties:
  tosca_definitions_version:
    anyOf:
      - enum: [tosca_simple_yaml_1_3, tosca_simple_yaml_1_2, tosca_simple_yaml_1_1, tosca_simple_yaml_1_0]
      - {type: string, pattern: "^http://docs.oasis-open.org/tosca/ns/simple/yaml/"}
  namespace: &text {type: [string, number, boolean, "null"]}
  description: *text
  metadata: &map {type: [object, "null"]}
  dsl_definitions: {description: A place for YAML anchors.}
  repositories: *map
  imports: &list {type: [array, "null"]}
  artifact_types: {$ref: "#/definitions/artifact_types"}
  capability_types: {$ref: "#/definitions/capability_types"}
  data_types: {$ref: "#/definitions/data_types"}
  group_types: {$ref: "#/definitions/group_types"}
  interface_types: {<<: *map, additionalProperties: *map}
  node_types: {$ref: "#/definitions/node_types"}
  policy_types: {$ref: "#/definitions/policy_types"}
  relationship_types: {$ref: "#/definitions/relationship_types"}
  topology_template: {$ref: "#/definitions/topology"}

definitions:
  topology:
    <<: &fields {type: [object, "null"], additionalProperties: false}
    properties:
      description: *text
      inputs: &definitions {$ref: "#/definitions/definitions"}
      node_templates: {<<: *map, additionalProperties: {$ref: "#/definitions/node"}}
      relationship_templates: {<<: *map, additionalProperties: {$ref: "#/definitions/relationship"}}
      groups: {<<: *map, additionalProperties: {$ref: "#/definitions/group"}}
      policies: {<<: *list, items: {type: object, additionalProperties: {$ref: "#/definitions/policy"}}}
      outputs: *definitions
      workflows: {<<: *map, additionalProperties: {$ref: "#/definitions/workflow"}}
      substitution_mappings:
        <<: *fields
        properties:
          node_type: &node_type {$ref: "#/definitions/node_type_name"}
          substitution_filter: *map
          properties: *map
          attributes: *map
          capabilities: *map
          requirements: {}
          interfaces: *map

  node:
    <<: *fields
    properties:
      type: *node_type
      description: *text
      metadata: &node_metadata {$ref: "#/definitions/node_metadata"}
      directives: *list
      properties: &values {<<: *map, additionalProperties: {$ref: "#/definitions/value"}}
      attributes: *values
      requirements: &requirements {$ref: "#/definitions/requirements"}
      capabilities:
        <<: *map
        additionalProperties:
          <<: *fields
          properties: {properties: *values, attributes: *values, occurrences: {}}
      interfaces: &interfaces {$ref: "#/definitions/interfaces"}
      artifacts: &artifacts {$ref: "#/definitions/artifacts"}
      node_filter: *map
      copy: {<<: *text, description: A node template to start from.}

  node_metadata:
    <<: *map
    properties:
      become: {description: Run all of the node's operations as root., examples: [true]}
      become_user: {description: Run all of the node's operations as this user.}
      batch: {description: How many instances run an operation at a time.}
      deletion_policy:
        description: What happens when the node is removed, or the cluster deleted.
        enum: [delete, orphan, protect]
      rerun:
        description: "`changed` lets `create` run again unasked. `always` also runs `configure` and `start` on every deploy."
        enum: [changed, always]
      renamed_from: {description: The name that the node had at the last deploy.}
      provider: {description: "`hosts` marks a Compute that exists already.", examples: [hosts]}
      ready_timeout: {description: How long the node's resources may take to be ready., examples: [10m]}
      jump: {description: "The node, or `[user@]host[:port]`, through which this Compute is reached."}
      ssh_port: {description: The port of this Compute's SSH server.}
      ssh_user: {description: The login on this Compute.}

  requirements:
    <<: *list
    items:
      type: object
      maxProperties: 1
      additionalProperties:
        <<: &short_or_fields {type: [object, string, number, boolean, "null"], additionalProperties: false}
        properties:
          node: *text
          capability: *text
          relationship: {$ref: "#/definitions/relationship"}
          occurrences: {}
          node_filter: *map
          description: *text

  relationship:
    <<: *short_or_fields
    properties:
      type: &relationship_type {$ref: "#/definitions/relationship_type_name"}
      description: *text
      metadata: *map
      properties: *values
      attributes: *values
      interfaces: *interfaces
      copy: *text

  group:
    <<: *fields
    properties:
      type: {$ref: "#/definitions/group_type_name"}
      description: *text
      metadata: *map
      properties: *values
      attributes: *values
      members: *list
      interfaces: *interfaces

  policy:
    <<: *fields
    properties:
      type: {$ref: "#/definitions/policy_type_name"}
      description: *text
      metadata: *map
      properties: *values
      targets: *list
      triggers: *map

  workflow:
    <<: *fields
    properties:
      description: *text
      metadata: *map
      inputs: *definitions
      preconditions: *list
      implementation: {}
      outputs: *map
      steps:
        <<: *map
        additionalProperties:
          <<: *fields
          properties:
            description: *text
            target: *text
            target_relationship: *text
            operation_host: *text
            filter: *list
            on_success: {}
            on_failure: {}
            activities:
              <<: *list
              items:
                <<: *fields
                properties: {call_operation: {}, delegate: {}, inline: {}, set_state: *text}

  interfaces:
    <<: *map
    additionalProperties: {$ref: "#/definitions/interface"}

  # Before 1.3, operations stand beside these keys.
  interface:
    <<: *map
    properties:
      type: {$ref: "#/definitions/interface_type_name"}
      description: *text
      inputs: *values
      operations: &operations {<<: *map, additionalProperties: {$ref: "#/definitions/operation"}}
      notifications: *operations
    additionalProperties: {$ref: "#/definitions/operation"}

  operation:
    description: A task list, role, playbook or script; or the same as `implementation`, with `inputs`.
    additionalProperties: false
    properties:
      description: *text
      inputs: *values
      outputs: {<<: *map, description: "For each result, the attribute that takes it, such as `[SELF, url]`."}
      implementation:
        additionalProperties: false
        properties:
          primary: {}
          dependencies: {<<: *list, description: Files that are copied to the operation's folder.}
          timeout: {description: In seconds. The default is an hour.}
          operation_host: {<<: *text, examples: [SELF, HOST, SOURCE, TARGET, ORCHESTRATOR]}
          description: *text

  artifacts:
    <<: *map
    additionalProperties:
      <<: *short_or_fields
      properties:
        type: {$ref: "#/definitions/artifact_type_name"}
        file: *text
        repository: *text
        description: *text
        deploy_path: {}
        artifact_version: *text
        checksum: *text
        checksum_algorithm: *text
        properties: *values

  call:
    type: object
    minProperties: 1
    maxProperties: 1
    additionalProperties: false
    properties:
      get_input: {description: "`NAME`, or `[NAME, KEY_OR_INDEX, ...]`"}
      get_property: {description: "`[NODE, PROPERTY]`, or a longer path"}
      get_attribute: {description: "`[NODE, ATTRIBUTE]`; `[NODE, ALL, ATTRIBUTE]` lists it for every instance"}
      get_operation_output: {description: "`[NODE, INTERFACE, OPERATION, OUTPUT]`"}
      get_artifact: {description: "`[NODE, ARTIFACT]`"}
      get_nodes_of_type: {description: "`NODE_TYPE`"}
      concat: {description: "`[TEXT, ...]`"}
      join: {description: "`[[TEXT, ...], DELIMITER]`"}
      token: {description: "`[TEXT, SEPARATORS, INDEX]`"}

  # It admits anything. The first branch is for an editor to suggest from.
  value:
    anyOf: [{$ref: "#/definitions/call"}, {}]

  # A refinement or an output may be a bare value, so only a map with `type` is held to the keys.
  definitions:
    <<: *map
    additionalProperties:
      properties:
        type: &data_type {$ref: "#/definitions/data_type_name"}
        description: *text
        required: {examples: [false]}
        default: {}
        value: {$ref: "#/definitions/value"}
        status: {examples: [supported, unsupported, experimental, deprecated]}
        constraints: &constraints {$ref: "#/definitions/constraints"}
        key_schema: {}
        entry_schema: {}
        external-schema: {}
        metadata:
          properties:
            sensitive: {description: Mask the value in all output and encrypt it in state., examples: [true]}
      if: {type: object, required: [type]}
      then:
        propertyNames:
          enum: [type, description, required, default, value, status, constraints, key_schema, entry_schema, external-schema, metadata]

  constraints:
    <<: *list
    items:
      <<: *fields
      properties:
        equal: {}
        greater_than: {}
        greater_or_equal: {}
        less_than: {}
        less_or_equal: {}
        in_range: {type: array, minItems: 2, maxItems: 2}
        valid_values: {type: array}
        length: {}
        min_length: {}
        max_length: {}
        pattern: *text
        schema: {}

  node_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: &common {version: *text, description: *text, metadata: *map, properties: *definitions}
        derived_from: *node_type
        attributes: *definitions
        requirements: *requirements
        capabilities: *map
        interfaces: *interfaces
        artifacts: *artifacts

  relationship_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: *common
        derived_from: *relationship_type
        attributes: *definitions
        interfaces: *interfaces
        valid_target_types: *list

  capability_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: *common
        derived_from: {$ref: "#/definitions/capability_type_name"}
        attributes: *definitions
        valid_source_types: *list

  data_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: *common
        derived_from: *data_type
        constraints: *constraints
        key_schema: {}
        entry_schema: {}

  artifact_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: *common
        derived_from: {$ref: "#/definitions/artifact_type_name"}
        mime_type: *text
        file_ext: *list

  group_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: *common
        derived_from: {$ref: "#/definitions/group_type_name"}
        attributes: *definitions
        members: *list
        requirements: *requirements
        capabilities: *map
        interfaces: *interfaces

  policy_types:
    <<: *map
    additionalProperties:
      <<: *fields
      properties:
        <<: *common
        derived_from: {$ref: "#/definitions/policy_type_name"}
        targets: *list
        triggers: *map
