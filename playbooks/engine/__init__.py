"""Running and growing a playbook. Models are reached through the Protocols in `contracts`."""
