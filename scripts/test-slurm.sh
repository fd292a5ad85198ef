#!/usr/bin/env bash
# Tests --executor slurm on a one-node cluster of its own, on loopback. Needs Debian, and root.
set -euo pipefail
cd "$(dirname "$0")/.."

[ "$(id -u)" = 0 ] || { echo "slurmd needs root: run this in a container or a virtual machine" >&2; exit 2; }
if ! hash slurmctld slurmd sbatch munged 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends slurmctld slurmd slurm-client munge
fi
cargo test --locked --test it --no-run

cluster=$(mktemp -d)
export SLURM_CONF=$cluster/slurm.conf
daemons=()
stop() {
    [ $? = 0 ] || tail -n 20 "$cluster"/*.log >&2 || true
    timeout 10 scancel --me || true
    for _ in {1..20}; do
        [ -n "$(timeout 2 squeue --noheader)" ] || break
        sleep 0.5
    done
    kill "${daemons[@]}" || true
    wait
    rm -rf "$cluster"
}

chmod 755 "$cluster"
mkdir "$cluster"/{state,spool,run}
touch "$cluster"/gpu{0,1}
echo "Name=gpu File=$cluster/gpu[0-1]" >"$cluster/gres.conf"
sed "s|@DIR@|$cluster|; s|@HOST@|$(hostname -s)|" tests/fixtures/slurm/slurm.conf >"$SLURM_CONF"
mungekey --create --keyfile="$cluster/munge.key"
trap stop EXIT

await() {
    for _ in {1..120}; do
        "$@" && return
        sleep 0.5
    done
    echo "the cluster did not start" >&2
    return 1
}
is_idle() { [ "$(sinfo --noheader --partition=main --format=%T)" = idle ]; }

munged --foreground --force --key-file="$cluster/munge.key" --socket="$cluster/run/munge.sock" \
    --pid-file="$cluster/run/munge.pid" --seed-file="$cluster/munge.seed" 2>"$cluster/munged.log" &
daemons+=($!)
await test -S "$cluster/run/munge.sock"
for daemon in slurmctld slurmd; do
    $daemon -D >/dev/null 2>&1 &
    daemons+=($!)
done
await is_idle

CATCHWISE_TEST_SLURM=1 cargo test --locked --test it -- --ignored --test-threads 1 slurm::
