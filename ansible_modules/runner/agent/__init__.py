# SPDX-License-Identifier: GPL-3.0-or-later
"""A fork server that runs Ansible's modules on a host. Standard library only; Python 3.8+."""
