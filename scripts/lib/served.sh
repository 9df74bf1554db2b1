# Sourced by the checks that need a scripted model and a fresh server on it. Both end with the script. The caller has
# set $brocket.
tools=${BROCKET_SHARED:-../shared}/tools

need_shared() {
  [ -f "$tools/$1" ] && return
  echo "There is no $tools/$1. Set BROCKET_SHARED to the folder that holds tools/." >&2
  exit 1
}

work=$(mktemp -d)
children=()
finish() {
  [ $? = 0 ] || tail -n 40 "$work"/*.log >&2
  kill "${children[@]}" 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap finish EXIT

# Runs a command in the background, and sets $address to where it says that it listens.
listen() {
  local log=$work/${#children[@]}.log
  : >"$log"
  "$@" >"$log" 2>&1 &
  children+=($!)
  for _ in $(seq 600); do
    address=$(grep -om 1 'listening on .*' "$log" | grep -o '127\.0\.0\.1:[0-9]*') && return
    kill -0 "${children[-1]}" || break
    sleep 0.1
  done
  return 1
}

start_model() {
  listen "$@"
  model=$address
}

# Sets $url and $token.
start_server() {
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo 'sandbox: {idle_seconds: 2, grace_seconds: 30}' >"$work/config.yaml"
  listen env -i PATH="${server_path:-$PATH}" HOME="$work" BROCKET_ADMIN_TOKEN="$token" BROCKET_SANDBOX=process BROCKET_EGRESS=none \
    BROCKET_EMBEDDINGS=off BROCKET_MODEL=scripted OPENAI_API_KEY=unused OPENAI_BASE_URL="http://$model/v1" \
    "$brocket" serve --port 0 --data-dir "$work/data-${#children[@]}" --config "$work/config.yaml"
  url=http://$address/api/langgraph
}
