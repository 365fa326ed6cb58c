# shellcheck shell=sh
# For the scripts beside it. They need curl and jq, and read TOMOD_URL and TOMOD_TOKEN.

TOMOD_URL=${TOMOD_URL:-http://127.0.0.1:8470}

# request PATH [CURL_OPTION]...: the token goes in on stdin, where ps does not show it.
request() {
    path=$1
    shift
    { [ -z "${TOMOD_TOKEN:-}" ] || echo "Authorization: Bearer $TOMOD_TOKEN"; } |
        curl --silent --show-error --header @- "$@" "$TOMOD_URL$path"
}

# run_op OP PARAMETERS: waits for the job and prints its result; warnings and errors go to stderr.
run_op() {
    job=$(request "/v1/ops/$1?wait=1000000" --data-binary "$2") || return
    printf '%s' "$job" | jq --raw-output '"warning: " + .warnings[]?' >&2
    printf '%s' "$job" | jq --compact-output 'if .state == "done" then .result else
        "error: \(.error.message // "the job is \(.state)")\n" | halt_error(1) end'
}
