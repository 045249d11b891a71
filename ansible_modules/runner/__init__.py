# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs one Ansible playbook for each step that clouni asks for. See docs/runner.md."""
