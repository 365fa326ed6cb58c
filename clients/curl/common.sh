# shellcheck shell=sh
# For the scripts beside it. They need curl and jq, and read these variables:
#   TOMOD_URL         the daemon; by default http://127.0.0.1:8470
#   TOMOD_TOKEN       its bearer token, or else
#   TOMOD_TOKEN_FILE  a file that holds the token
#   TOMOD_CA_FILE     the certificates to trust for https
#   TOMOD_RESTART_SECONDS  how long to wait for a daemon with a journal to come back; by default 600

TOMOD_URL=${TOMOD_URL:-http://127.0.0.1:8470}

# request PATH [CURL_OPTION]...: the token goes in on stdin, where ps does not show it.
request() (
    path=$1
    shift
    token=${TOMOD_TOKEN:-}
    if [ -z "$token" ] && [ -n "${TOMOD_TOKEN_FILE:-}" ]; then
        token=$(tr -d '[:space:]' <"$TOMOD_TOKEN_FILE") || exit 1
    fi
    [ -z "${TOMOD_CA_FILE:-}" ] || set -- --cacert "$TOMOD_CA_FILE" "$@"
    # Without --globoff, curl takes brackets and braces in a file's name for a pattern.
    { [ -z "$token" ] || printf 'Authorization: Bearer %s\n' "$token"; } |
        curl --silent --show-error --globoff --header @- "$@" "${TOMOD_URL%/}$path"
)

# request_json PATH [CURL_OPTION]...: prints the reply, or its error on stderr.
request_json() (
    reply=$(request "$@") || exit
    printf '%s' "$reply" | jq --raw-input --slurp --compact-output --arg url "$TOMOD_URL" '
        (fromjson? | objects | select(.error | type != "string")) //
            {error: {message: "What answers at \($url) is not tomod."}} |
        if .error and (.state | not) then "error: \(.error.message)\n" | halt_error(1) else . end'
)

# await_journaled ID: prints the job once it has ended, even if the daemon restarts meanwhile.
await_journaled() (
    patience=${TOMOD_RESTART_SECONDS:-600}
    away_since=
    while :; do
        reply=$(request "/v1/jobs/$1?wait=30" --max-time 90 2>/dev/null) || reply=
        case $(printf '%s' "$reply" | jq --raw-output '.state // .error.code // ""' 2>/dev/null) in
        done | failed | cancelled)
            printf '%s' "$reply"
            exit
            ;;
        queued | running) away_since= ;;
        '' | stopping | device_lost | too_many_connections)
            if [ -z "$away_since" ]; then
                away_since=$(date +%s)
                echo "warning: The daemon is away. The job $1 is in its journal, so this waits" \
                    "up to $patience s for it to come back." >&2
            fi
            if [ $(($(date +%s) - away_since)) -ge "${patience%.*}" ]; then
                echo "error: The daemon has been away for $patience s. When it is back, the job" \
                    "goes on. Follow it at ${TOMOD_URL%/}/v1/jobs/$1?wait=600" >&2
                exit 1
            fi
            ;;
        *)
            printf '%s' "$reply" | jq --raw-output '"error: \(.error.message)"' >&2
            exit 1
            ;;
        esac
        sleep 1 # A daemon that is stopping answers a wait at once.
    done
)

# cancel_job ID
cancel_job() {
    request "/v1/jobs/$1" --request DELETE --fail --max-time 10 --output /dev/null ||
        echo "error: The job $1 could not be cancelled." >&2
}

# run_op OP PARAMETERS: waits for the job and prints its result; warnings and errors go to stderr.
# Ctrl-C cancels the job.
run_op() (
    job=$(request_json "/v1/ops/$1" --data-raw "$2") || exit
    id=$(printf '%s' "$job" | jq --raw-output .id)
    trap 'cancel_job "$id"; exit 130' INT
    if [ "$(printf '%s' "$job" | jq .journaled)" = true ]; then
        job=$(await_journaled "$id") || exit
    else
        job=$(request_json "/v1/jobs/$id?wait=1000000") || exit
    fi
    printf '%s' "$job" | jq --raw-output '"warning: " + .warnings[]?' >&2
    printf '%s' "$job" | jq --compact-output 'if .state == "done" then .result else
        "error: \(.error.message // "the job is \(.state)")\n" | halt_error(1) end'
)

# run_on_files OP INPUT OUTPUT [MORE_PARAMETERS]: from one of the daemon's files to another.
run_on_files() (
    more=${4:-"{}"}
    if ! printf '%s' "$more" | jq --exit-status 'type == "object"' >/dev/null 2>&1; then
        echo "error: The parameters must be one JSON object, such as '{\"size\": 512}'." >&2
        exit 2
    fi
    run_op "$1" "$(jq --null-input --arg input "$2" --arg output "$3" --argjson more "$more" \
        '{input: {file: $input}, output: {file: $output}} * $more')"
)

# free_array NAME
free_array() {
    request "/v1/arrays/$1" --request DELETE --output /dev/null
}
