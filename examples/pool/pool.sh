#!/bin/sh
# pool.sh up|down FOLDER: starts or stops a pool of three nodes, whose homes are in FOLDER.
set -eu

usage() {
  echo "usage: $0 up|down FOLDER" >&2
  exit 2
}

[ $# -eq 2 ] || usage
pool=$2

# on NODE VERB...: runs a command as if on that node's machine.
on() (
  export KETTLE_HOME="$pool/$1"
  shift
  kettle "$@"
)

# invite ROLE NODE: an invitation is a secret, so only its owner may read it.
invite() (
  umask 077
  [ -s "$pool/$2.invitation" ] || on manager invite --role "$1" >"$pool/$2.invitation"
)

case $1 in
  up)
    mkdir -p "$pool"
    cp "$(dirname "$0")"/*.toml "$pool"
    on manager up --config "$pool/manager.toml"
    invite submit submit
    invite execute worker
    on submit up --config "$pool/submit.toml"
    on worker up --config "$pool/worker.toml"
    ;;
  down)
    for node in worker submit manager; do on "$node" down; done
    ;;
  *) usage ;;
esac
