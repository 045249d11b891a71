namespace: clouni
name: clouni
version: 0.1.0
readme: README.md
authors:
  - The clouni contributors
description: The plugins that clouni's generated playbooks use
license:
  - GPL-3.0-or-later
tags:
  - tosca
