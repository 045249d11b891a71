tosca_definitions_version: tosca_simple_yaml_1_3

description: Stands in for each `WebTier`. In the tier `shop`, the node `page` is `shop/page`.

imports:
  - types.yaml

topology_template:
  substitution_mappings:
    node_type: example.nodes.WebTier
    properties:
      title: [title]
      folder: [folder]
      link: [link]
    attributes:
      url: [url]

  inputs:
    title:
      type: string
    folder:
      type: string
    link:
      type: string

  node_templates:
    machine:
      type: tosca.nodes.Compute
      attributes:
        public_address: localhost

    server:
      type: tosca.nodes.WebServer
      requirements:
        - host: machine
      interfaces:
        Standard:
          inputs:
            folder: {get_input: folder}
          operations:
            create: create.yaml
            start: start.yaml
            stop: stop.yaml
            delete: delete.yaml

    page:
      type: tosca.nodes.WebApplication
      requirements:
        - host: server
      interfaces:
        Standard:
          operations:
            configure:
              implementation: page.yaml
              inputs:
                folder: {get_input: folder}
                title: {get_input: title}
                link: {get_input: link}

  outputs:
    url:
      value: {get_operation_output: [server, Standard, start, url]}
