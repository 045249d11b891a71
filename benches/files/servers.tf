terraform {
  required_providers {
    # The name under which conda-forge packages it.
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "servers" { type = number }

resource "openstack_compute_keypair_v2" "bench" {
  name       = "bench"
  public_key = file("key.pub")
}

resource "openstack_networking_secgroup_v2" "bench" {
  name = "bench"
}

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.bench.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_compute_instance_v2" "bench" {
  count           = var.servers
  name            = "bench-${count.index + 1}"
  image_name      = "ubuntu-22.04"
  flavor_name     = "c1.small"
  key_pair        = openstack_compute_keypair_v2.bench.name
  security_groups = [openstack_networking_secgroup_v2.bench.name]
  network { name = "sandbox_net" }
}

resource "openstack_networking_floatingip_v2" "bench" {
  count = var.servers
  pool  = "ispras"
}

resource "openstack_compute_floatingip_associate_v2" "bench" {
  count       = var.servers
  floating_ip = openstack_networking_floatingip_v2.bench[count.index].address
  instance_id = openstack_compute_instance_v2.bench[count.index].id
}

output "addresses" {
  value = openstack_networking_floatingip_v2.bench[*].address
}
