banner_path: /etc/motd.clouni
