#!/bin/sh
# Stands in for PBS's commands. Like them, it gets nowhere without pbs_iff.
set -e
/opt/stand-in/sbin/pbs_iff

case ${0##*/} in
qalter) echo "$(id -un) $*" >>/var/lib/qstream/alters ;;
qmgr) printf '%s\n' 'Server pbs1' '    job_sort_formula = -jobs_running' 'Queue workq' '    started = True' ;;
esac
