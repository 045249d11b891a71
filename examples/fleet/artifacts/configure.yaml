- name: Write the banner
  ansible.builtin.lineinfile:
    path: "{{ banner_path }}"
    regexp: "^This is "
    line: "This is {{ inventory_hostname }}, in rack {{ rack }}. Ask {{ contact }}."
    create: true
    mode: "0644"
