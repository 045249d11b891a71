# What the `amazon.nodes.*` types are made of. Each type comes after those that it builds on.

amazon.nodes.instanceType:
  noun: instance type
  listings: [flavors, named flavors]
  direct: [id, name, apiname]
  filters: {apiname: name, memory: ram}
  # Python Clouni's filters give memory in GiB.
  minimums: {vcpus: 1, memory: 1048576}
  scales: {memory: 1024}
  example: "{name: t3.small}"

amazon.nodes.Ami:
  kind: amazon.nodes.Ami
  role: image
  noun: image
  listings: [images, own images, named images]
  is_image: true
  direct: [id]
  describes_without: [instance_id, arguments]
  properties:
    name: {form: name}
    description:
    architecture:
    instance_id:
    kernel_id:
    ramdisk_id:
    root_device_name:
    virtualization_type:
  example: "{distribution: ubuntu}"

amazon.nodes.Key:
  kind: amazon.nodes.Key
  role: key
  noun: key pair
  properties: {name: {form: name}, key_material: {form: public_key}}

amazon.nodes.VpcNet:
  kind: amazon.nodes.VpcNet
  role: vpc_net
  noun: VPC
  properties:
    name: {form: name}
    cidr_block:
    tags:
    is_default: {only: false}
    internet_gateway: {only: false}

amazon.nodes.VpcSubnet:
  kind: amazon.nodes.VpcSubnet
  role: vpc_subnet
  noun: subnet
  properties: {cidr: , map_public: , tags: }
  requirements:
    vpc_id: {target: amazon.nodes.VpcNet}
  needs: [[vpc_id], [cidr]]

amazon.nodes.Group:
  kind: amazon.nodes.Group
  role: group
  noun: security group
  properties:
    name: {form: name}
    description: {form: mark}
    rules: {form: rules}
    rules_egress: {form: rules}
  requirements:
    vpc_id: {target: amazon.nodes.VpcNet}

amazon.nodes.Eni:
  kind: amazon.nodes.Eni
  role: eni
  noun: network interface
  properties: {private_ip_address: {is_first_only: true}}
  requirements:
    subnet_id: {target: amazon.nodes.VpcSubnet}
    security_groups: {target: amazon.nodes.Group, is_list: true}
  needs: [[subnet_id]]
  attributes: {private_ip_address: address, mac_address: mac_address}

amazon.nodes.Instance:
  kind: amazon.nodes.Instance
  role: instance
  noun: instance
  properties:
    name: {form: name}
    tags:
    vpc_subnet_id:
    image.id: {to: image_id}
    network.assign_public_ip: {to: network_interfaces.0.assign_public_ip}
    network.private_ip_address: {to: network_interfaces.0.private_ip_address, is_first_only: true}
    network.ipv6_addresses: {to: network_interfaces.0.ipv6_addresses}
    network.description: {to: network_interfaces.0.description}
    network.delete_on_termination: {to: network_interfaces.0.delete_on_termination}
    network.groups: {to: network_interfaces.0.groups}
    network.subnet_id: {to: vpc_subnet_id}
    network.interfaces: {to: network_interfaces_ids}
  requirements:
    instance_type: {target: amazon.nodes.instanceType}
    image_id: {target: amazon.nodes.Ami}
    key_name: {target: amazon.nodes.Key, take: name, copies: {public_key: key_material}}
    vpc_subnet_id: {target: amazon.nodes.VpcSubnet}
    network: {to: network_interfaces_ids, target: amazon.nodes.Eni, is_list: true, wrap: id, position: device_index, is_paired: true}
    security_groups: {target: amazon.nodes.Group, is_list: true}
  needs: [[instance_type], [image_id, image]]
  attributes: {private_address: private_ip_address, public_address: public_ip_address, public_ip_address: public_ip_address}
  assembly: instance

amazon.nodes.Eip:
  kind: amazon.nodes.Eip
  role: eip
  noun: Elastic IP
  properties: {public_ip: {is_first_only: true}, private_ip_address: {is_first_only: true}}
  requirements:
    device_id: {target: amazon.nodes.Eni, is_paired: true, through: {amazon.nodes.Instance: id}}
  needs: [[device_id]]
  attributes: {public_ip: address}
  public_address: {property: public_ip, held: amazon.nodes.EipAssociation, device: [device_id, interface_id]}
