"""The cases, by the names that the command line and the targets use."""

from . import commands, local, openstack, plan, redeploy, scale, ssh, validate

CASES = {
    "local": local.INDEPENDENT,
    "chain": local.CHAIN,
    "varied": local.VARIED,
    "redeploy": redeploy.CASE,
    "ssh": ssh.CASE,
    "ssh-group": ssh.GROUP,
    "openstack": openstack.case(servers=3),
    "openstack10": openstack.case(servers=10),
    "validate": validate.CASE,
    "plan": plan.CASE,
    "scale": scale.CASE,
    "on-24": commands.local(24),
    "on-1000": commands.local(1_000),
    "on-executor": commands.EXECUTOR,
    "on-openstack": commands.cloud("openstack", "openstack"),
    "on-amazon": commands.cloud("amazon", "aws"),
    "on-kubernetes": commands.cloud("kubernetes", "kubernetes", "kubernetes-shop"),
}
