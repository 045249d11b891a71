- name: Remove the site
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/srv/site, /run/site.pid]
