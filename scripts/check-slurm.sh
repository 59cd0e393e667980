#!/usr/bin/env bash
# Starts a one-node Slurm that only this script can reach, and runs examples/on_slurm.py on it.
# It needs root, Debian's slurmctld, slurmd, slurm-client, munge and iproute2, and a python3 with
# pulsegate and dask-jobqueue.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    for tool in slurmctld slurmd sbatch munged mungekey ip unshare pulsegate; do
        command -v "$tool" >/dev/null || { echo "$tool is not installed" >&2 && exit 2; }
    done
    python3 -c 'import dask_jobqueue, pulsegate.dask'
    # The new network has only loopback, and no process outlives this one.
    exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside
fi

example=$(cd "$(dirname "$0")/.." && pwd)/examples/on_slurm.py
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# munged insists that everyone can reach its socket.
chmod 755 "$work"
cd "$work"

ip link set lo up
# Names do not resolve on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost

mkdir state spool
export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket
TaskPlugin=task/none
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=main Nodes=localhost Default=YES
CONF

await() {
    for _ in {1..120}; do
        "$@" && return
        sleep 0.5
    done
    tail ./*.log >&2
    return 1
}
is_idle() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; }

mungekey --create --keyfile munge.key
munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" 2>munge.log &
await test -S munge.socket
slurmctld -D 2>slurmctld.log &
slurmd -D 2>slurmd.log &
await is_idle

pulsegate events hcal --count 3000 --raw -o sample
inputs=(sample/events.raw sample/digis.csv)
timeout 600 python3 "$example" hcal "${inputs[@]}" --conditions sample/conditions --host 127.0.0.1
pulsegate crosscheck hcal "${inputs[@]}" --conditions sample/conditions --json alone.json >/dev/null
cmp check.json alone.json
scontrol --oneliner show jobs | cut -d' ' -f1,2
echo "Slurm's workers gave the result of one machine."
