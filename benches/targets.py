"""What clouni aims for. These numbers are written nowhere else."""

# By case, figure and peer: how many times as fast clouni is, at least.
SPEEDUPS = {
    ("local", "deploy, s", "plain"): 8,
    ("local", "deploy, s", "xopera"): 12,
    ("local", "deploy, s", "mitogen"): 2.5,
    ("chain", "deploy, s", "mitogen"): 2,
    ("redeploy", "unchanged redeploy, s", "opentofu"): 2,
    ("ssh", "deploy, s", "mitogen"): 1.5,
    ("ssh-group", "deploy, s", "mitogen"): 1.5,
    ("openstack", "deploy, s", "opentofu"): 2,
    ("openstack", "unchanged redeploy, s", "opentofu"): 1,
    ("openstack10", "deploy, s", "opentofu"): 1.5,
    ("openstack10", "unchanged redeploy, s", "opentofu"): 1,
    ("validate", "validate, s", "xopera"): 50,
    ("validate", "validate, s", "tosca_parser"): 50,
}

# By case and figure: clouni's own value, at most.
LIMITS = {
    ("local", "peak PSS, MB"): 600,
    ("plan", "chain of 10,000, s"): 2,
    ("plan", "chain of 10,000, times that of 1,000"): 15,
    ("plan", "chain of 10,000, peak PSS, MB"): 300,
    ("plan", "fan of 10,000, s"): 2,
    ("plan", "fan of 10,000, times that of 1,000"): 15,
    ("plan", "fan of 10,000, peak PSS, MB"): 300,
    ("scale", "1,000 nodes, times that of 100"): 12,
    ("scale", "1,000 nodes, peak PSS, MB"): 600,
}
