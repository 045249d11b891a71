- name: Write the greeting
  ansible.builtin.copy:
    content: "{{ greeting }}\n"
    dest: $HOME/clouni-greeting.txt
    mode: "0644"
