#include "lib/parser/zygote.h"

#include "lib/parser/confine.h"
#include "lib/parser/socket.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pid_t process;
    int socket;
    ParserOptions options;
} zygote;

// An inherited descriptor may lead to the token, or to a pipe whose reader waits for its end.
static void keep_only(int kept) {
    const int nothing = open("/dev/null", O_RDWR);
    for (int standard = 0; standard < (IS_SANITIZED ? 2 : 3); standard++) {
        if (standard != kept) {
            dup2(nothing, standard);
        }
    }
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > 2 && descriptor != kept && descriptor != dirfd(listing)) {
            close(descriptor);
        }
    }
    if (listing) {
        closedir(listing);
    }
}

bool zygote_start(const ParserOptions *options, Error *error) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        return FAIL_ERRNO(error, errno, "Cannot start the process that reads files");
    }
    zygote.options = *options;
    zygote.socket = pair[0];
    zygote.process = fork();
    if (zygote.process == 0) {
        close(pair[0]);
        keep_only(pair[1]);
        prctl(PR_SET_NAME, "tomod-zygote");
        // A damaged file must not fill a disk with core dumps.
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        supervisor_run(pair[1], &zygote.options);
    }
    const bool ok =
        zygote.process > 0 || FAIL_ERRNO(error, errno, "Cannot start the process that reads files");
    close(pair[1]);
    if (!ok) {
        close(pair[0]);
    }
    return ok;
}

void zygote_stop(void) {
    if (zygote.process > 0) {
        kill(zygote.process, SIGKILL);
        waitpid(zygote.process, NULL, 0);
        close(zygote.socket);
        zygote.process = 0;
    }
}

bool zygote_check(Error *error) {
    return poll(&(struct pollfd){zygote.socket, POLLIN, 0}, 1, 0) <= 0 ||
           FAIL(error, ERROR_STOPPING,
                "The process tomod-zygote was killed, and no file can be read without it.");
}

const ParserOptions *zygote_options(void) {
    return &zygote.options;
}

int zygote_fork(void) {
    return socket_offer(zygote.socket);
}
