- name: Start the program
  ansible.builtin.command: >-
    start-stop-daemon --start {{ '--test' if ansible_check_mode else '' }}
    --pidfile /run/{{ program }}.pid --user www-data --name python3
    --make-pidfile --background --chuid www-data --chdir /var/lib/{{ program }}
    --startas /usr/bin/python3 -- /usr/local/lib/{{ program }}.py
    {{ program }} {{ listen }} {{ upstream_port }} {{ upstreams | join(' ') }}
  check_mode: false # `--test` only looks.
  register: started
  changed_when: started.rc == 0
  failed_when: started.rc not in [0, 1] # 1: it already runs.

- name: Wait until it listens
  ansible.builtin.wait_for:
    port: "{{ listen }}"
    timeout: 60
  when: not ansible_check_mode
