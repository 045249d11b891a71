# The `awx.awx` modules write the objects. They take over whatever has the wanted name, and a
# `name` that is a number may be an id, which is how they are told exactly which object is meant.
controller.nodes.Inventory:
  noun: inventory
  list:
    name: controller inventories
    call: &objects {module: clouni.clouni.controller_objects, arguments: {}, result: inventories}
  before_create:
    module: clouni.clouni.controller_vacant
    arguments: &inventory {kind: inventories, name: $name, within: $organization, mark: $mark}
  create:
    module: awx.awx.inventory
    arguments: &inventory_fields
      name: $name
      organization: $organization
      description: &marked {$join: [$description, $mark]}
      variables: $variables
  after_create: {module: clouni.clouni.controller_place, arguments: *inventory, result: object}
  update:
    - properties: [name, description, variables]
      call:
        module: awx.awx.inventory
        arguments: {<<: *inventory_fields, name: $id, new_name: $name}
  before_delete:
    module: clouni.clouni.controller_release
    arguments: {kind: inventories, id: $id, within: $organization}
  delete:
    module: awx.awx.inventory
    arguments: {state: absent, name: $id, organization: $organization}
  mark: mark
  claim: {property: name, within: organization}
  attributes: {url: url}
  observed: {name: name, description: description, variables: variables, organization: organization}
  exact: [variables]
  is_optional: true
  # The Controller deletes an inventory in the background.
  readiness: {field: status, ready: [ready], failed: []}
  is_foundation: true

controller.nodes.Group:
  noun: group
  list: {name: controller groups, call: {<<: *objects, result: groups}}
  before_create:
    module: clouni.clouni.controller_vacant
    arguments: &group {kind: groups, name: $name, within: $inventory, mark: $mark}
  create:
    module: awx.awx.group
    arguments: &group_fields
      {name: $name, inventory: $inventory, description: *marked, variables: $variables}
  # `awx.awx.group` sets a group's whole list of members, so two that join at once would undo each
  # other, and it cannot empty the list.
  after_create: &place_group
    {module: clouni.clouni.controller_place, arguments: {<<: *group, groups: $groups}, result: object}
  update:
    - properties: [name, description, variables]
      call: {module: awx.awx.group, arguments: {<<: *group_fields, name: $id, new_name: $name}}
    - {properties: [groups], call: *place_group}
  before_delete:
    module: clouni.clouni.controller_release
    arguments: {kind: groups, id: $id, within: $inventory}
  delete: {module: awx.awx.group, arguments: {state: absent, name: $id, inventory: $inventory}}
  mark: mark
  claim: &in_inventory {property: name, within: inventory}
  attributes: {url: url}
  observed: &member
    {name: name, description: description, variables: variables, inventory: inventory, groups: groups}
  exact: [variables]
  is_optional: true

controller.nodes.Host:
  noun: host
  list: {name: controller hosts, call: {<<: *objects, result: hosts}}
  before_create:
    module: clouni.clouni.controller_vacant
    arguments: &host {kind: hosts, name: $name, within: $inventory, mark: $mark}
  create:
    module: awx.awx.host
    arguments: &host_fields {<<: *group_fields, enabled: $enabled}
  after_create: &place_host
    {module: clouni.clouni.controller_place, arguments: {<<: *host, groups: $groups}, result: object}
  update:
    - properties: [name, description, variables, enabled]
      call: {module: awx.awx.host, arguments: {<<: *host_fields, name: $id, new_name: $name}}
    - {properties: [groups], call: *place_host}
  before_delete:
    module: clouni.clouni.controller_release
    arguments: {kind: hosts, id: $id, within: $inventory}
  delete: {module: awx.awx.host, arguments: {state: absent, name: $id, inventory: $inventory}}
  mark: mark
  claim: *in_inventory
  attributes: {url: url}
  observed: {<<: *member, enabled: enabled}
  exact: [variables]
  is_optional: true

# Nothing lists it: a Controller purges old jobs, which is no reason to run one again.
controller.nodes.Job:
  noun: job
  list: {name: controller jobs, call: {module: "", arguments: {}}}
  create: {module: clouni.clouni.controller_job, arguments: {$merge: [$properties, {}]}}
  delete: {module: "", arguments: {}}
  attributes: {returned: returned}
  unsent: [triggers, inventory_contents]
  unshown: [inventory_contents]
  probe:
    has_check_mode: false
    can_delete: false
    only_reads: true
    is_identity_guessed: false
    omit_on_delete: []
