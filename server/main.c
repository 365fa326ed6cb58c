#include "lib/base/version.h"
#include "server/http/access.h"
#include "server/http/listener.h"
#include "server/http/server.h"
#include "server/log.h"
#include "server/ops/op.h"
#include "server/settings.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static bool list_devices(Error *error) {
    DeviceInfo devices[MAX_DEVICES];
    const int count = devices_list(devices);
    for (int i = 0; i < count; i++) {
        printf("%d  %s  %s, %s (%s)\n", i, devices[i].is_gpu ? "gpu" : "cpu", devices[i].name,
               format_bytes(devices[i].memory_bytes).text, devices[i].platform_name);
    }
    const char *advice = count > 0 ? devices_hidden_gpu_advice() : NULL;
    if (advice) {
        fprintf(stderr, "%s\n", advice);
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
    const char *advice = device->is_gpu ? NULL : devices_hidden_gpu_advice();
    if (advice) {
        log_line("warning: %s", advice);
    }
    for (int i = 0; i < settings->roots.count; i++) {
        log_line("data root %s", settings->roots.paths[i]);
    }
}

// Blocked before any thread starts, so that all inherit it and only sigwait sees them.
static sigset_t block_stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    // These are blocked rather than ignored because PoCL's compiler installs handlers for them.
    sigset_t harmless;
    sigemptyset(&harmless);
    sigaddset(&harmless, SIGPIPE);
    sigaddset(&harmless, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &harmless, NULL);
    return signals;
}

// Not /tmp, which is often in memory.
static const char *scratch_folder(const Settings *settings) {
    const char *usual = getenv("TMPDIR");
    if (strcmp(settings->scratch_dir.text, "auto") != 0) {
        return settings->scratch_dir.text;
    }
    return usual && usual[0] ? usual : "/var/tmp";
}

static bool serve(const Settings *settings, const char *token, Error *error) {
    const sigset_t stop_signals = block_stop_signals();
    Listener listener;
    if (!listener_open(&listener, settings->listen.text, !token, error)) {
        return false;
    }
    const ServiceOptions options = {
        .device = {settings->device.text, settings->device_memory, settings->kernels,
                   settings->fft},
        .roots = &settings->roots,
        .scratch_folder = scratch_folder(settings),
        .host_memory = settings->host_memory,
        .longest_queue = settings->max_queue,
        .longest_history = settings->max_history,
        .sync_outputs = settings->sync_outputs,
    };
    const HttpOptions http = {listener.socket, token, settings->max_body, settings->max_connections,
                              settings->idle_seconds};
    Service *service = service_open(&options, error);
    HttpServer *server = service ? http_start(service, &http, error) : NULL;
    if (server) {
        log_start(service, settings);
        printf("listening on %s\n", listener.url.text);
        fflush(stdout);
        int number = 0;
        sigwait(&stop_signals, &number);
        log_line("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
        jobs_stop(service->jobs);
        http_stop(server);
    }
    service_close(service);
    return server != NULL;
}

static bool run(Command command, const Settings *settings, Error *error) {
    switch (command) {
    case COMMAND_HELP:
        settings_print_help(stdout);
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
    const char *token_file = settings->token_file.text;
    char *token = token_file[0] ? access_read_token(token_file, error) : NULL;
    const bool ok = (token || !token_file[0]) && serve(settings, token, error);
    free(token);
    return ok;
}

int main(int argc, char **argv) {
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
    settings_release(&settings);
    return status;
}
