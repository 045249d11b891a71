# The operation that every contender runs. Its last file is right only if each task before ran.
- name: Make a folder
  ansible.builtin.file: {path: "{{ folder }}", state: directory, mode: "0755"}
- name: Write a file
  ansible.builtin.copy: {dest: "{{ folder }}/draft", content: "copied\n", mode: "0644"}
- name: Add a line
  ansible.builtin.lineinfile: {path: "{{ folder }}/draft", line: "added in {{ folder }}"}
- name: Run a command
  ansible.builtin.command: {argv: [cp, "{{ folder }}/draft", "{{ folder }}/result"]}
- name: Set a fact
  ansible.builtin.set_fact: {finished: true}
