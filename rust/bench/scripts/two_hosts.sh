#!/usr/bin/env bash
# two_hosts.sh GAME FOLDER OPTION...: runs the Ray script on a cluster of two network namespaces, and
# kills a runner on the second once training is under way. It needs root, and ends with a line of JSON.
set -euo pipefail
game=$1 folder=$2
hosts=("knack-$$-head" "knack-$$-worker")
addresses=(10.77.0.1 10.77.0.2)
ray=${KNACK_PYTHON%/*}/ray
export RAY_USAGE_STATS_ENABLED=0 PYTHONUNBUFFERED=1

clean_up() {
  for host in "${hosts[@]}"; do
    ip netns pids "$host" 2>/dev/null | xargs --no-run-if-empty kill -KILL 2>/dev/null || true
    ip netns delete "$host" 2>/dev/null || true
  done
}
trap clean_up EXIT

on() { ip netns exec "${hosts[$1]}" "${@:2}"; }

# on_worker PATTERN: the processes of the second host whose command lines match.
on_worker() { ip netns pids "${hosts[1]}" | grep --fixed-strings --line-regexp --file <(pgrep -f "$1") || true; }

for host in "${hosts[@]}"; do ip netns add "$host"; done
ip link add wire netns "${hosts[0]}" type veth peer name wire netns "${hosts[1]}"
for index in 0 1; do
  on "$index" ip address add "${addresses[index]}/24" dev wire
  on "$index" ip link set lo up
  on "$index" ip link set wire up
  # Ray finds its own address by the default route. This one leads no further than the other host.
  on "$index" ip route add default via "${addresses[1 - index]}"
done

# The head has no core for a runner, so all that the runners send crosses the wire.
small=(--object-store-memory 300000000 --disable-usage-stats)
on 0 "$ray" start --head --node-ip-address "${addresses[0]}" --num-cpus 0 --include-dashboard false \
  --temp-dir "$folder/ray" "${small[@]}" >&2
# Ray keeps a host's address in that folder, so the second host needs one of its own.
# shellcheck disable=SC2016
on 1 bash -c 'mount -t tmpfs ray "$0" && "$@"' "$folder/ray" \
  "$ray" start --address "${addresses[0]}:6379" --node-ip-address "${addresses[1]}" --num-cpus 2 "${small[@]}" >&2
on 0 "$KNACK_PYTHON" "$KNACK_ROOT/integrations/rllib/train_on_ray.py" "$game" \
  --address "${addresses[0]}:6379" --runners 2 "${@:3}" >"$folder/ray.log" 2>&1 &
training=$!

# await WHAT COMMAND...
await() {
  until "${@:2}"; do
    kill -0 "$training" 2>/dev/null || { cat "$folder/ray.log" >&2 && echo "it ended before $1" >&2 && exit 1; }
    sleep 0.2
  done
}
has_trained() { (($(grep --count ' steps' "$folder/ray.log") >= 3)); }
has_two_games() { [[ $(on_worker "^$game" | grep --count --invert-match --line-regexp "${first_games// /\\|}") -ge 1 && $(on_worker "^$game" | wc -l) -eq 2 ]]; }

await "its third update" has_trained
first_games=$(on_worker "^$game" | xargs)
kill -KILL "$(on_worker '^ray::GameRunner' | head -1)"
await "the runner was replaced" has_two_games
wait "$training" || { cat "$folder/ray.log" >&2 && exit 1; }
echo "{\"games_at_first\": $(wc -w <<<"$first_games"), \"games_left_behind\": $(on_worker "^$game" | wc -l)}"
