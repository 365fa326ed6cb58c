#include "clients/slurm/scheduler.h"

#include "clients/common/process.h"
#include "clients/common/whole_file.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWN_WORDS 20

// The arguments reach tomo as they are, so no name is ever quoted for a shell. The parts have
// daemons of their own whatever the submitter's environment says.
static const char SCRIPT[] = "#!/bin/sh\nunset TOMOD_URL\nexec \"$@\"\n";

bool scheduler_check_options(Words words, Error *error) {
    static const char *const OURS[] = {"-a",     "--array",     "--wrap", "-W",
                                       "--wait", "--test-only", "-M",     "--clusters"};
    for (int i = 0; i < words.count; i++) {
        for (size_t k = 0; k < COUNT_OF(OURS); k++) {
            const char *word = words.items[i];
            const size_t length = strlen(OURS[k]);
            if (text_starts_with(word, OURS[k]) &&
                (length == 2 || !word[length] || word[length] == '=')) {
                return FAIL(error, ERROR_MALFORMED_VALUE, "sbatch's %s does not go with --slurm.%s",
                            OURS[k], k + 2 >= COUNT_OF(OURS) ? " Set SLURM_CLUSTERS instead." : "");
            }
        }
    }
    return words.count == 0 || words.items[0][0] == '-' ||
           FAIL(error, ERROR_MALFORMED_VALUE,
                "After -- come options for sbatch, and \"%.200s\" is none.", words.items[0]);
}

// SQUEUE_PARTITION and its like would hide our jobs from squeue and scancel. The two variables of
// sbatch stand for options that do not go with --slurm.
static bool is_in_the_way(const char *variable) {
    return text_starts_with(variable, "SQUEUE_") || text_starts_with(variable, "SCANCEL_") ||
           text_starts_with(variable, "SBATCH_ARRAY_INX=") ||
           text_starts_with(variable, "SBATCH_WAIT=");
}

bool scheduler_prepare_environment(Error *error) {
    char **kept = environ;
    for (char **variable = environ; *variable; variable++) {
        if (!is_in_the_way(*variable)) {
            *kept++ = *variable;
        }
    }
    *kept = NULL;
    const char *cluster = getenv("SBATCH_CLUSTERS");
    const char *watched = getenv("SLURM_CLUSTERS");
    return !cluster || !cluster[0] || (watched && strcmp(cluster, watched) == 0) ||
           FAIL(error, ERROR_MALFORMED_VALUE,
                "SBATCH_CLUSTERS would send the jobs where squeue does not look. Set "
                "SLURM_CLUSTERS instead.");
}

static ShortText name_option(const Ledger *ledger, const char *flag) {
    ShortText option = {""};
    text_append(option.text, sizeof option.text, "%s=tomo-%s%s", flag,
                json_text(ledger->order, "op"), strrchr(ledger->folder.text, '-'));
    return option;
}

static ShortText user_option(void) {
    ShortText option = {""};
    text_append(option.text, sizeof option.text, "--user=%u", getuid());
    return option;
}

// In the name of a log, % starts a pattern; a backslash anywhere would switch patterns off.
static Path log_option(const Ledger *ledger, const char *step) {
    Path option = {"--output="};
    for (const char *at = ledger->folder.text; *at; at++) {
        text_append(option.text, sizeof option.text, *at == '%' ? "%c%%" : "%c", *at);
    }
    text_append(option.text, sizeof option.text, "/%s%s.log", step,
                strcmp(step, "part") == 0 ? "_%a" : "");
    return strchr(option.text, '\\') ? (Path){"--output=/dev/null"} : option;
}

// `id` is that of the job to wait for, or empty; it becomes this one's. `array` may be NULL.
static bool submit(const Options *options, const Ledger *ledger, const char *step,
                   const char *array, ShortText *id, Error *error) {
    const char **words =
        allocate(options->sbatch.count + MOST_DAEMON_WORDS + OWN_WORDS, sizeof *words, error);
    if (!words) {
        return false;
    }
    const ShortText name = name_option(ledger, "--job-name");
    const Path log = log_option(ledger, step);
    const Path script = ledger_path(ledger, "step", ".sh");
    const Path self = process_self();
    ShortText dependency = {""};
    text_append(dependency.text, sizeof dependency.text, "--dependency=afterok:%s", id->text);
    int count = 0;
    words[count++] = "sbatch";
    words[count++] = log.text; // the user may choose another
    for (int i = 0; i < options->sbatch.count; i++) {
        words[count++] = options->sbatch.items[i];
    }
    const char *const own[] = {"--parsable",
                               name.text,
                               "--kill-on-invalid-dep=yes",
                               id->text[0] ? dependency.text : NULL,
                               array,
                               script.text,
                               self.text,
                               SLURM_STEP_FLAG,
                               step,
                               ledger->folder.text};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        words[count] = own[i];
        count += own[i] != NULL;
    }
    memcpy(words + count, options->daemon_words,
           (size_t)options->daemon_word_count * sizeof *words);
    char *answer = process_output(words, error);
    const char *line = answer && strrchr(answer, '\n') ? strrchr(answer, '\n') + 1 : answer;
    *id = (ShortText){""};
    if (line) {
        text_append(id->text, sizeof id->text, "%.*s", (int)strspn(line, "0123456789"), line);
    }
    const bool ok = answer && (id->text[0] || FAIL(error, ERROR_IO,
                                                   "sbatch gave no job's id, but: %.500s", answer));
    free(answer);
    free(words);
    return ok;
}

static bool write_script(const Ledger *ledger, Error *error) {
    WholeFile file;
    if (!whole_file_open(&file, ledger_path(ledger, "step", ".sh").text, true, error)) {
        return false;
    }
    fputs(SCRIPT, file.stream);
    return whole_file_close(&file, true, error);
}

// Empty if all are whole.
static Path array_option(const Ledger *ledger) {
    Path option = {""};
    for (int64_t part = 0; part < ledger_parts(ledger); part++) {
        if (!part_is_whole(ledger, part)) {
            text_append(option.text, sizeof option.text, "%s%" PRId64,
                        option.text[0] ? "," : "--array=", part);
        }
    }
    return option;
}

bool scheduler_submit(const Options *options, const Ledger *ledger, ShortText *last, Error *error) {
    const Path array = array_option(ledger);
    *last = (ShortText){""};
    if (!write_script(ledger, error) || !submit(options, ledger, "plan", NULL, last, error)) {
        return false;
    }
    if ((!array.text[0] || submit(options, ledger, "part", array.text, last, error)) &&
        submit(options, ledger, "join", NULL, last, error)) {
        return true;
    }
    Error unused;
    scheduler_cancel(ledger, &unused);
    return false;
}

bool scheduler_look(const Ledger *ledger, ShortText *last, bool *is_running, Error *error) {
    const ShortText name = name_option(ledger, "--name");
    const ShortText user = user_option();
    char *lines = process_output((const char *[]){"squeue", "--noheader", "--all", "--format=%F %T",
                                                  user.text, name.text, NULL},
                                 error);
    if (!lines) {
        return false;
    }
    int64_t newest = 0;
    for (const char *line = lines; *line; line += strcspn(line + 1, "\n") + 1) {
        newest = max64(newest, strtoll(line, NULL, 10));
    }
    *last = (ShortText){""};
    if (newest > 0) {
        text_append(last->text, sizeof last->text, "%" PRId64, newest);
    }
    *is_running = strstr(lines, " RUNNING") != NULL;
    free(lines);
    return true;
}

bool scheduler_cancel(const Ledger *ledger, Error *error) {
    const ShortText name = name_option(ledger, "--name");
    const ShortText user = user_option();
    char *answer = process_output((const char *[]){"scancel", user.text, name.text, NULL}, error);
    free(answer);
    return answer != NULL;
}
