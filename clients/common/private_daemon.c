#include "clients/common/private_daemon.h"

#include "clients/common/process.h"
#include "clients/common/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUOTED_LOG_BYTES 600

// Gives a file that holds it, for the daemon's standard input.
static int make_token(PrivateDaemon *daemon, Error *error) {
    uint64_t random[3];
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        error_set_errno(error, errno, "Cannot make a token");
        return -1;
    }
    for (int i = 0; i < 3; i++) {
        text_append(daemon->token.text, sizeof daemon->token.text, "%016" PRIx64, random[i]);
    }
    const int file = memory_file(error);
    if (file >= 0) {
        fchmod(file, S_IRUSR); // a memfd starts open to all, which the daemon refuses
        dprintf(file, "%s\n", daemon->token.text);
    }
    return file;
}

static bool read_address(PrivateDaemon *daemon, int output) {
    ShortText line = {""};
    for (size_t length = 0; !strchr(line.text, '\n') && length < sizeof line.text - 1; length++) {
        if (read(output, line.text + length, 1) != 1) {
            return false;
        }
    }
    return sscanf(line.text, "listening on %199s", daemon->url.text) == 1;
}

static void pass_on_warnings(const PrivateDaemon *daemon) {
    static const char MARK[] = " warning: ";
    Error unused;
    char *log = read_whole(daemon->log, &unused);
    char *rest = log;
    for (const char *line = NULL; (line = strsep(&rest, "\n"));) {
        if (strstr(line, MARK)) {
            report_warning("%s", strstr(line, MARK) + strlen(MARK));
        }
    }
    free(log);
}

bool private_daemon_start(PrivateDaemon *daemon, const Options *options, Error *error) {
    *daemon = (PrivateDaemon){.log = memory_file(error)};
    const Path tomod = process_tomod();
    const char *words[MOST_DAEMON_WORDS + 8] = {tomod.text, "--listen=127.0.0.1:0", "--data-root=/",
                                                "--token-file=/dev/stdin"};
    memcpy(words + 4, options->daemon_words, sizeof options->daemon_words);
    const int token = daemon->log < 0 ? -1 : make_token(daemon, error);
    int output[2] = {-1, -1};
    if (token >= 0 &&
        (pipe2(output, O_CLOEXEC) == 0 || FAIL_ERRNO(error, errno, "Cannot make a pipe"))) {
        daemon->process = process_start(words, token, output[1], daemon->log, error);
    }
    close(output[1]);
    const bool ok = daemon->process > 0 &&
                    (read_address(daemon, output[0]) || private_daemon_explain(daemon, error));
    close(output[0]);
    close(token);
    if (ok) {
        pass_on_warnings(daemon);
    }
    return ok;
}

static int end_process(PrivateDaemon *daemon) {
    const pid_t process = daemon->process;
    daemon->process = 0;
    return process > 0 && kill(process, SIGTERM) == 0 ? process_wait(process) : 0;
}

void private_daemon_stop(PrivateDaemon *daemon) {
    end_process(daemon);
    if (daemon->log > 0) {
        close(daemon->log);
    }
}

bool private_daemon_explain(PrivateDaemon *daemon, Error *error) {
    const int status = end_process(daemon);
    char *log = read_whole(daemon->log, error);
    if (log) {
        const size_t length = strlen(log);
        const char *end = log + (length > QUOTED_LOG_BYTES ? length - QUOTED_LOG_BYTES : 0);
        error_set(error, status == 2 ? ERROR_MALFORMED_VALUE : ERROR_STOPPING, "",
                  "The private daemon ended with status %d%s. It said:\n%s", status,
                  status == 128 + SIGKILL ? ", killed, perhaps for want of memory" : "", end);
    }
    free(log);
    return false;
}
