- name: Write the page
  ansible.builtin.template:
    src: index.html.j2
    dest: /srv/site/index.html
    mode: "0644"
