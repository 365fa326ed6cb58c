#include "lib/base/version.h"
#include "lib/file/temporary.h"
#include "lib/format/remote/answers.h"
#include "lib/parser/confine.h"
#include "lib/parser/zygote.h"
#include "server/common/log.h"
#include "server/common/supervisor.h"
#include "server/http/listener.h"
#include "server/http/server.h"
#include "server/jobs/resume.h"
#include "server/ops/table.h"
#include "server/settings.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, TICKS_A_SECOND = 10 };
// After the device is lost, clients get time to learn why. Then clean-up gets a time limit, because
// the driver may hang.
enum { GRACE_SECONDS = 2, CLEAN_UP_SECONDS = 10 };

static bool list_devices(Error *error) {
    DeviceInfo devices[MAX_DEVICES];
    const int count = devices_list(devices);
    for (int i = 0; i < count; i++) {
        printf("%d  %s  %s, %s (%s)\n", i, devices[i].is_gpu ? "gpu" : "cpu", devices[i].name,
               format_bytes(devices[i].memory_bytes).text, devices[i].platform_name);
    }
    return devices_choose("auto", &devices[0], error);
}

static bool list_ops(Error *error) {
    cJSON *ops = ops_describe();
    char *text = json_print(ops);
    const bool ok = (text && puts(text) >= 0) || FAIL_ERRNO(error, errno, "Cannot print the ops");
    free(text);
    cJSON_Delete(ops);
    return ok;
}

static void log_start(const Service *service, const Settings *settings) {
    const DeviceInfo *device = &service->pipeline.device->info;
    log_line("tomod %s on %s (%s), with %s of device memory and %s of host memory", TOMOD_VERSION,
             device->name, device->is_gpu ? "GPU" : "CPU",
             format_bytes(service_device_memory(service).budget).text,
             format_bytes(service_host_memory(service).budget).text);
    for (int i = 0; i < settings->roots.count; i++) {
        log_line("data root %s", settings->roots.paths[i]);
    }
    log_line("parsers are %sconfined by Landlock", can_confine() ? "" : "not ");
}

// Call this before any thread starts, so that all threads inherit the mask and only await_stop sees
// the signals.
static sigset_t block_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    // These are blocked rather than ignored because PoCL's compiler installs handlers for them.
    sigset_t blocked = signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return signals;
}

// The default is not /tmp, which is often in memory.
static const char *scratch_folder(const Settings *settings) {
    const char *usual = getenv("TMPDIR");
    if (strcmp(settings->scratch_dir.text, "auto") != 0) {
        return settings->scratch_dir.text;
    }
    return usual && usual[0] ? usual : "/var/tmp";
}

// `parent` is 0, or the process without which the daemon stops.
static bool await_stop(const Service *service, const sigset_t *signals, pid_t parent,
                       Error *error) {
    bool was_healthy = true;
    for (int64_t tick = 0; jobs_are_sound(service->jobs, error) && zygote_check(error); tick++) {
        jobs_tick(service->jobs);
        const bool is_healthy = jobs_are_healthy(service->jobs, error);
        if (is_healthy != was_healthy) {
            log_line("%s", is_healthy ? "the device works again" : error->message);
        }
        if (is_healthy && tick % (TICKS_A_SECOND / 2) == 0) {
            supervisor_tell("WATCHDOG=1");
        }
        was_healthy = is_healthy;
        const int number =
            sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 1000000000 / TICKS_A_SECOND});
        if (number > 0) {
            log_line("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
            return true;
        }
        if (parent && getppid() != parent) {
            log_line("stopping, because the program that started the daemon has ended");
            return true;
        }
    }
    alarm(GRACE_SECONDS + CLEAN_UP_SECONDS);
    sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = GRACE_SECONDS});
    return false;
}

static bool serve(const Settings *settings, const Credentials *credentials, Error *error) {
    const sigset_t stop_signals = block_stop_signals();
    const pid_t parent = settings->stops_with_parent ? getppid() : 0;
    Listener listener;
    if (!listener_open(&listener, settings->listen.text, !credentials->token, error)) {
        return false;
    }
    const ServiceOptions options = {
        .device = {settings->device.text, settings->device_memory, settings->kernels,
                   settings->fft},
        .roots = &settings->roots,
        .scratch_folder = scratch_folder(settings),
        .state_folder = settings->state_dir.text,
        .host_memory = settings->host_memory,
        .limits = settings->limits,
        .sync_outputs = settings->sync_outputs,
    };
    temporaries_clear_under(&settings->roots);
    Service *service = service_open(&options, error);
    HttpServer *server = service && resume_jobs(service, error)
                             ? http_start(service, listener.socket, credentials,
                                          settings->local_users == LOCAL_USERS_ALL, error)
                             : NULL;
    bool ok = server && jobs_begin(service->jobs, error);
    if (ok) {
        log_start(service, settings);
        printf("listening on %s://%s\n", credentials->certificate ? "https" : "http",
               listener.address.text);
        fflush(stdout);
        supervisor_tell("READY=1");
        ok = await_stop(service, &stop_signals, parent, error);
        supervisor_tell("STOPPING=1");
    }
    if (service && !jobs_stop(service->jobs)) {
        log_line("leaving a job that does not stop%s%s", ok ? "" : ": ", ok ? "" : error->message);
        _exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (server) {
        http_stop(server);
    }
    service_close(service);
    return ok;
}

static bool run(Command command, const Settings *settings, Error *error) {
    switch (command) {
    case COMMAND_HELP:
        settings_print_help();
        return true;
    case COMMAND_VERSION:
        puts("tomod " TOMOD_VERSION);
        return true;
    case COMMAND_LIST_OPS:
        return list_ops(error);
    case COMMAND_LIST_DEVICES:
        return list_devices(error);
    case COMMAND_SERVE:
        break;
    }
    const ParserOptions parsers = {&FORMATS_PROGRAM, &settings->roots,
                                   settings->limits.parser_seconds, settings->limits.parser_memory};
    if (!zygote_start(&parsers, error)) {
        return false;
    }
    Credentials credentials;
    const bool ok =
        credentials_read(&credentials, settings->token_file.text, settings->tls_certificate.text,
                         settings->tls_key.text, error) &&
        serve(settings, &credentials, error);
    credentials_release(&credentials);
    zygote_stop();
    return ok;
}

int main(int argc, char **argv) {
    mallopt(M_ARENA_MAX,
            2); // Each arena keeps what was freed in it, and every job has a new thread.
    Settings settings;
    Command command = COMMAND_SERVE;
    Error error;
    int status = EXIT_USAGE;
    if (settings_read(&settings, &command, argc, argv, &error)) {
        status = run(command, &settings, &error) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (status != EXIT_SUCCESS) {
        fprintf(stderr, "tomod: %s\n", error.message);
    }
    data_roots_clear(&settings.roots);
    return status;
}
