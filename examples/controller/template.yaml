tosca_definitions_version: tosca_simple_yaml_1_3

description: >-
  Machines that an Automation Controller knows of, and hardens whenever they change. On a cloud they
  are servers; with `--inventory`, they are its group `web`.

topology_template:
  inputs:
    servers: {type: integer, default: 2}
    job_template:
      type: string
      description: It must prompt on launch for the inventory and for variables.
      default: Harden

  node_templates:
    web:
      type: tosca.nodes.Compute
      capabilities:
        os:
          properties: {distribution: ubuntu}
        scalable:
          properties:
            min_instances: 0
            max_instances: 20
            default_instances: {get_input: servers}

    datacenter:
      type: controller.nodes.ExistingInventory
      properties:
        name: Datacenter

    published:
      type: controller.nodes.ClusterInventory
      properties:
        variables:
          ntp: {get_attribute: [datacenter, variables, ntp]}
        group_variables:
          web: {http_port: 8080}

    harden:
      type: controller.nodes.Job
      properties:
        job_template: {get_input: job_template}
        extra_vars: {profile: baseline}
      requirements:
        - inventory: published

  outputs:
    inventory: {value: {get_attribute: [published, url]}}
    job: {value: {get_attribute: [harden, id]}}
    job_results: {value: {get_attribute: [harden, artifacts]}}
    routers: {value: {get_attribute: [datacenter, groups, routers, hosts]}}
