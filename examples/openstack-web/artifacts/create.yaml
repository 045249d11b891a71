- name: Make the site's folder
  ansible.builtin.file:
    path: /srv/site
    state: directory
    mode: "0755"
