- name: Make folders
  ansible.builtin.file: {path: "{{ folder }}/{{ item }}", state: directory, mode: "0755"}
  loop: [etc, data, log]
- name: Render the settings
  ansible.builtin.template: {src: settings.j2, dest: "{{ folder }}/etc/settings", mode: "0644"}
  notify: Reload
- name: Add a block
  ansible.builtin.blockinfile: {path: "{{ folder }}/etc/settings", block: "log = {{ folder }}/log"}
- name: Copy a large file
  ansible.builtin.copy: {src: "{{ folder }}/../../large", dest: "{{ folder }}/data/large"}
- name: Look at it as root
  ansible.builtin.stat: {path: "{{ folder }}/data/large", get_checksum: false}
  become: true
  register: large
- name: Write the result
  ansible.builtin.shell: grep -q ^log etc/settings && printf 'copied\nadded in %s\n' "$PWD" >result
  args: {chdir: "{{ folder }}"}
  when: large.stat.size > 1000000
