#include "clients/common/process.h"

#include "lib/base/system.h"
#include "lib/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

Path process_self(void) {
    Path self;
    return realpath("/proc/self/exe", self.text) ? self : (Path){"tomo"};
}

Path process_tomod(void) {
    Path beside = path_folder(process_self().text);
    text_append(beside.text, sizeof beside.text, "/tomod");
    return access(beside.text, X_OK) == 0 ? beside : (Path){"tomod"};
}

// Returns only if the program cannot be run.
static void become(const char *const *words, const int descriptors[3], pid_t parent) {
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent || setpgid(0, 0) != 0) {
        return;
    }
    for (int i = 0; i < 3; i++) {
        const int from =
            descriptors[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : descriptors[i];
        if (dup2(from, i) < 0) {
            return;
        }
    }
    execvp(words[0], (char *const *)words);
}

pid_t process_start(const char *const *words, int input, int output, int messages, Error *error) {
    int report[2]; // closed by a successful exec
    if (pipe2(report, O_CLOEXEC) != 0) {
        error_set_errno(error, errno, "Cannot run %s", words[0]);
        return -1;
    }
    const pid_t parent = getpid();
    const pid_t child = fork();
    int number = errno;
    if (child == 0) {
        become(words, (int[]){input, output, messages}, parent);
        number = errno;
        _exit(write(report[1], &number, sizeof number) < 0 ? 126 : 127);
    }
    close(report[1]);
    const bool started = child > 0 && read(report[0], &number, sizeof number) == 0;
    close(report[0]);
    if (started) {
        return child;
    }
    if (child > 0) {
        process_wait(child);
    }
    error_set(error, ERROR_STOPPING, "", "Cannot run %s: %s.", words[0], strerror(number));
    return -1;
}

int process_wait(pid_t process) {
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int memory_file(Error *error) {
    const int descriptor = memfd_create("tomo", MFD_CLOEXEC);
    if (descriptor < 0) {
        error_set_errno(error, errno, "Cannot make a file in memory");
    }
    return descriptor;
}

char *read_whole(int descriptor, Error *error) {
    struct stat status = {0};
    char *text = fstat(descriptor, &status) == 0 ? allocate(status.st_size + 1, 1, error) : NULL;
    if (!text || pread(descriptor, text, (size_t)status.st_size, 0) < 0) {
        error_set_errno(error, errno, "Cannot read a file");
        free(text);
        return NULL;
    }
    for (size_t end = strlen(text); end > 0 && text[end - 1] == '\n'; end--) {
        text[end - 1] = '\0';
    }
    return text;
}

char *process_output(const char *const *words, Error *error) {
    const int output = memory_file(error);
    const int messages = output < 0 ? -1 : memory_file(error);
    const pid_t child = messages < 0 ? -1 : process_start(words, -1, output, messages, error);
    const int status = child < 0 ? 0 : process_wait(child);
    char *text = child < 0 ? NULL : read_whole(status ? messages : output, error);
    if (text && status) {
        error_set(error, ERROR_IO, "", "%s failed with status %d: %s", words[0], status, text);
        free(text);
        text = NULL;
    }
    close(messages);
    close(output);
    return text;
}

static volatile sig_atomic_t was_interrupted;

static void note_interrupt(int number) {
    (void)number;
    was_interrupted = 1;
}

void interrupts_catch(void) {
    const struct sigaction action = {.sa_handler = note_interrupt,
                                     .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool interrupted(void) {
    return was_interrupted;
}
