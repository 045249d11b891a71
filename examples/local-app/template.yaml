tosca_definitions_version: tosca_simple_yaml_1_3

description: >-
  A page that counts its visitors, in three tiers on this machine: the front page calls an API,
  which calls a store that keeps the visits in SQLite. All listen on 127.0.0.1 only.

node_types:
  example.nodes.Service:
    derived_from: tosca.nodes.SoftwareComponent
    description: One of the programs in artifacts/programs, running in a folder of its own.
    properties:
      program:
        type: string
    attributes:
      url:
        type: string
        description: Where it answers. `start` sets it.
    interfaces:
      Standard:
        inputs:
          program:
            type: string
            value: {get_property: [SELF, program]}
          folder:
            type: string
            value: {concat: [{get_input: directory}, /local-app-, {get_property: [SELF, program]}]}
        operations:
          create: create.yaml
          configure:
            implementation: configure.yaml
            # An input of this operation alone, so that a new setting does not rerun `create`.
            inputs:
              settings:
                type: map
                default: {}
          start: start.yaml
          stop: stop.yaml
          delete: delete.yaml

topology_template:
  inputs:
    port:
      type: integer
      description: The front page's port; 0 takes a free one, as the other tiers always do.
      default: 8420
      constraints:
        - in_range: [0, 65535]
    greeting:
      type: string
      description: The page's heading.
      default: Hello from clouni
    directory:
      type: string
      description: Holds the programs and their data. Delete the cluster before you change it.
      default: ~/clouni-example
      constraints:
        - pattern: "[~/].*"

  node_templates:
    machine:
      type: tosca.nodes.Compute
      attributes:
        public_address: localhost

    store:
      type: example.nodes.Service
      properties:
        program: store
      requirements:
        - host: machine

    api:
      type: example.nodes.Service
      properties:
        program: api
      requirements:
        - host: machine
        - dependency: store
      interfaces:
        Standard:
          operations:
            configure:
              inputs:
                settings:
                  store: {get_attribute: [store, url]}

    front:
      type: example.nodes.Service
      properties:
        program: front
      requirements:
        - host: machine
        - dependency: api
      interfaces:
        Standard:
          operations:
            configure:
              inputs:
                settings:
                  api: {get_attribute: [api, url]}
                  port: {get_input: port}
                  greeting: {get_input: greeting}

  outputs:
    url:
      description: The front page. `/api/visits` under it gives the count as JSON.
      value: {get_attribute: [front, url]}
