# SPDX-License-Identifier: GPL-3.0-or-later
"""The warm mode's changes to Ansible. Everything here depends on Ansible's internals."""
