tosca_definitions_version: tosca_simple_yaml_1_3

description: A web server as a Deployment with a Service, and a step that runs once it is ready.

topology_template:
  inputs:
    replicas:
      type: integer
      default: 2

  node_templates:
    app:
      type: kubernetes.nodes.Application
      properties:
        image: nginx:1.27
      capabilities:
        endpoint:
          properties:
            port: 80
        scalable:
          properties:
            max_instances: 10
            default_instances: {get_input: replicas}

    # It is hosted on nothing, so its tasks run on the machine that runs clouni.
    announcement:
      type: tosca.nodes.Root
      requirements:
        - dependency: app
      interfaces:
        Standard:
          operations:
            start:
              implementation: announce.yaml
              inputs:
                address: {get_attribute: [app, cluster_ip]}

  outputs:
    address:
      description: The Service, as pods reach it.
      value: {get_attribute: [app, cluster_ip]}
