#include "lib/parser/supervisor.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"
#include "lib/parser/confine.h"
#include "lib/parser/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_PARSERS 4096
#define CHECK_SECONDS 0.05
// The time limit applies once more for each of these in hand. The slowest codecs need a second.
#define BYTES_PER_TIME_LIMIT (16.0 * MIB)
// Data in hand may be held as stored, between two filters, decoded, converted and in a window.
#define COPIES_IN_HAND 6

typedef struct {
    pid_t process;
    int socket; // the parser's own end, which the zygote keeps to see it shut and to send the end
    Heartbeat *heartbeat;
    uint64_t beats;
    double seconds_at_beat, most_in_hand;
    bool is_killed;
    EndCause cause;
} Child;

typedef struct {
    const ParserOptions *options;
    DataRoots libraries;
    int daemon, count;
    Child children[MOST_PARSERS];
    struct pollfd polled[MOST_PARSERS + 1];
} Supervisor;

static void send_end(int socket, ParserEnd end) {
    send(socket, &end, sizeof end, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(socket);
}

// If the machine runs out of memory, the kernel should kill a parser and not the daemon.
static void volunteer_for_killing(void) {
    const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0) {
        const ssize_t unused = write(score, "1000", 4);
        (void)unused;
        close(score);
    }
}

_Noreturn static void become_parser(const Supervisor *self, const Child *own, pid_t zygote) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != zygote) {
        _exit(ESRCH);
    }
    prctl(PR_SET_NAME, "tomod-parser");
    close(self->daemon);
    for (const Child *other = self->children; other < own; other++) {
        close(other->socket);
        munmap(other->heartbeat, sizeof(Heartbeat));
    }
    heartbeat_attach(own->heartbeat);
    volunteer_for_killing();
    // Each parser is confined anew, because a root may have been mounted again since the last.
    if (!confine(self->options->roots, &self->libraries)) {
        _exit(ENOSYS);
    }
    child_serve(own->socket, self->options->program, self->options->roots);
}

static void start_child(Supervisor *self, int socket) {
    Heartbeat *shared =
        self->count == MOST_PARSERS
            ? MAP_FAILED
            : mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        send_end(socket, (ParserEnd){END_BY_ERRNO, ENOMEM});
        return;
    }
    const pid_t zygote = getpid();
    Child *child = &self->children[self->count];
    *child = (Child){fork(), socket, .heartbeat = shared};
    if (child->process == 0) {
        become_parser(self, child, zygote);
    }
    if (child->process < 0) {
        send_end(socket, (ParserEnd){END_BY_ERRNO, errno});
        munmap(shared, sizeof *shared);
    }
    self->count += child->process > 0;
}

static void kill_child(Child *child, EndCause cause) {
    kill(child->process, SIGKILL);
    child->is_killed = true;
    child->cause = cause;
}

static void reap_children(Supervisor *self) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (Child *child = self->children; child < self->children + self->count; child++) {
            if (child->process == ended) {
                send_end(child->socket, WIFEXITED(status)
                                            ? (ParserEnd){END_BY_ERRNO, WEXITSTATUS(status)}
                                            : (ParserEnd){child->cause, WTERMSIG(status)});
                munmap(child->heartbeat, sizeof(Heartbeat));
                *child = self->children[--self->count];
                break;
            }
        }
    }
}

static double processor_seconds(pid_t process) {
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid(process, &clock) == 0) {
        clock_gettime(clock, &used);
    }
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static double resident_bytes(pid_t process) {
    char pages[64] = ""; // the size, and then what is resident
    const int file = open(short_text("/proc/%d/statm", process).text, O_RDONLY | O_CLOEXEC);
    const char *resident = read(file, pages, sizeof pages - 1) > 0 ? strchr(pages, ' ') : NULL;
    if (file >= 0) {
        close(file);
    }
    return resident ? strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

// Waiting for a slow file system takes no processor time, so it never counts as a hang.
static void enforce_limits(const ParserOptions *options, Child *child) {
    const double seconds = processor_seconds(child->process);
    const uint64_t beats = child->heartbeat->beats;
    const double in_hand = fmax((double)child->heartbeat->bytes_in_hand, 0);
    child->seconds_at_beat = beats == child->beats ? child->seconds_at_beat : seconds;
    child->beats = beats;
    child->most_in_hand = fmax(child->most_in_hand, in_hand);
    if (seconds - child->seconds_at_beat >
        (double)options->seconds * (1 + in_hand / BYTES_PER_TIME_LIMIT)) {
        kill_child(child, END_BY_TIME);
    } else if (resident_bytes(child->process) >
               (double)options->memory + COPIES_IN_HAND * child->most_in_hand) {
        kill_child(child, END_BY_MEMORY);
    }
}

static void only_interrupt(int number) {
    (void)number;
}

// Waits for the daemon, for a child's end or for the next check. False once the daemon is gone.
static bool handle_events(Supervisor *self) {
    const int count = self->count;
    for (int i = 0; i < count; i++) {
        const Child *child = &self->children[i];
        self->polled[i] = (struct pollfd){child->is_killed ? -1 : child->socket, POLLRDHUP, 0};
    }
    self->polled[count] = (struct pollfd){self->daemon, POLLIN, 0};
    sigset_t waiting;
    sigprocmask(SIG_BLOCK, NULL, &waiting);
    sigdelset(&waiting, SIGCHLD);
    const struct timespec check = {.tv_nsec = (long)(CHECK_SECONDS * 1e9)};
    if (ppoll(self->polled, (nfds_t)count + 1, count > 0 ? &check : NULL, &waiting) <= 0) {
        return true;
    }
    for (int i = 0; i < count; i++) {
        if (self->polled[i].revents) {
            kill_child(&self->children[i], END_BY_SIGNAL);
        }
    }
    int socket = -1;
    if (self->polled[count].revents && !socket_accept(self->daemon, &socket)) {
        return false;
    }
    if (socket >= 0) {
        start_child(self, socket);
    }
    return true;
}

_Noreturn void supervisor_run(int daemon, const ParserOptions *options) {
    static Supervisor self;
    self.options = options;
    self.daemon = daemon;
    add_library_folders(&self.libraries);
    options->program->prepare(&self.libraries);
    // A stop signal that goes to the whole group is for the daemon, which then ends its jobs.
    sigset_t blocked;
    sigemptyset(&blocked);
    const int numbers[] = {SIGTERM, SIGINT, SIGPIPE, SIGXFSZ, SIGCHLD};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sigaddset(&blocked, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = only_interrupt}, NULL);
    for (double checked = system_seconds(); handle_events(&self);) {
        reap_children(&self);
        if (system_seconds() - checked >= CHECK_SECONDS) {
            checked = system_seconds();
            for (int i = 0; i < self.count; i++) {
                if (!self.children[i].is_killed) {
                    enforce_limits(options, &self.children[i]);
                }
            }
        }
    }
    _exit(0); // The kernel kills the children.
}
