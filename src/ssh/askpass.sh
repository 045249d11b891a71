#!/bin/sh
# Gives `ssh` the login password from the environment. It answers no other question, and no other
# `ssh`, such as that of a jump host.
[ "$PPID" = "${CLOUNI_SSH_PID:-}" ] && [ -n "${CLOUNI_SSH_PASSWORD:-}" ] || exit 1
case $1 in
*[Pp]assword*) printf '%s\n' "$CLOUNI_SSH_PASSWORD" ;;
*) exit 1 ;;
esac
