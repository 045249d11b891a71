- name: Write the page
  ansible.builtin.copy:
    content: |
      <!doctype html>
      <meta charset="utf-8">
      <h1>{{ title | e }}</h1>
      {% if link %}<a href="{{ link | e }}">See also</a>{% endif %}
    dest: "{{ folder | expanduser }}/site/index.html"
    mode: "0644"
