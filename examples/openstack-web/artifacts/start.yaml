- name: Start the web server
  ansible.builtin.command: >-
    start-stop-daemon --start {{ '--test' if ansible_check_mode else '' }}
    --pidfile /run/site.pid --user www-data --name python3
    --make-pidfile --background --chuid www-data --chdir /srv/site
    --startas /usr/bin/python3 -- -m http.server {{ site_port | int }}
  check_mode: false # `--test` only looks.
  register: started
  changed_when: started.rc == 0
  failed_when: started.rc not in [0, 1] # 1: it already runs.

- name: Wait until it answers
  ansible.builtin.uri:
    url: http://127.0.0.1:{{ site_port | int }}/
    use_proxy: false
  register: answer
  until: answer is succeeded
  retries: 30
  delay: 0.2
  when: not ansible_check_mode
