"""The cases, by the names that the command line and the targets use."""

from . import local, openstack, plan, redeploy, scale, ssh, validate

CASES = {
    "local": local.INDEPENDENT,
    "chain": local.CHAIN,
    "redeploy": redeploy.CASE,
    "ssh": ssh.CASE,
    "openstack": openstack.case(servers=3),
    "openstack10": openstack.case(servers=10),
    "validate": validate.CASE,
    "plan": plan.CASE,
    "scale": scale.CASE,
}
