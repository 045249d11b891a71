- name: Remove the service's folder
  ansible.builtin.file:
    path: "{{ folder | expanduser }}"
    state: absent

# `rmdir` refuses while another service, or anything of the user's, is still there.
- name: Remove the application's directory once it is empty
  ansible.builtin.command:
    argv: [rmdir, "{{ folder | expanduser | dirname }}"]
  register: removed
  changed_when: removed.rc == 0 and not ansible_check_mode
  failed_when: false
