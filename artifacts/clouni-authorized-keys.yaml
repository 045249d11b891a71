# Keeps a Compute's `authorized_keys` between two marks, so that the cloud's own key is never touched.
- name: Authorize the template's keys
  ansible.builtin.blockinfile:
    path: ~/.ssh/authorized_keys
    marker: "# {mark} keys that clouni manages"
    block: "{{ authorized_keys | join('\n') }}"
    create: true
    mode: "0600"
  become: false
