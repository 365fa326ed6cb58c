#include "server/jobs/journal.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/file/paths.h"
#include "server/common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION 1
#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number) ";"

// With an exclusive lock, the write-ahead log needs no shared memory, and so works on NFS too.
static const char SETTINGS[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL;"
                               "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304;";
static const char SCHEMA[] =
    "BEGIN; CREATE TABLE jobs (id TEXT PRIMARY KEY, is_running INTEGER NOT NULL DEFAULT 0,"
    "crashes INTEGER NOT NULL DEFAULT 0, op TEXT, own_files TEXT, meaning TEXT, request TEXT,"
    "record TEXT);" SET_VERSION(VERSION) "COMMIT;";

struct Journal {
    Path path;
    int folder; // holds the lock against a second daemon
    sqlite3 *database;
    pthread_mutex_t lock;
};

static bool check(const Journal *journal, int status, Error *error) {
    const bool is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    return status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW ||
           FAIL(error, status == SQLITE_FULL ? ERROR_DISK_FULL : ERROR_IO,
                "Cannot use the journal %s: %s.%s", journal->path.text, sqlite3_errstr(status),
                is_damaged ? " Move it away to start without its jobs." : "");
}

static bool execute(const Journal *journal, const char *sql, Error *error) {
    return check(journal, sqlite3_exec(journal->database, sql, NULL, NULL, NULL), error);
}

// Runs the statements as one transaction. Each has the same parameters, as far as it uses them.
static bool change(Journal *journal, bool waits_for_disk, const char *sql, const char *const *texts,
                   Error *error) {
    pthread_mutex_lock(&journal->lock);
    bool ok = execute(journal,
                      waits_for_disk ? "PRAGMA synchronous = FULL; BEGIN"
                                     : "PRAGMA synchronous = NORMAL; BEGIN",
                      error);
    while (ok && sql[0]) {
        sqlite3_stmt *statement = NULL;
        int status = sqlite3_prepare_v2(journal->database, sql, -1, &statement, &sql);
        for (int i = 0; status == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); i++) {
            status = texts[i] ? sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC)
                              : SQLITE_NOMEM;
        }
        ok = check(journal, status == SQLITE_OK ? sqlite3_step(statement) : status, error);
        sqlite3_finalize(statement);
    }
    ok = ok && execute(journal, "COMMIT", error);
    if (!ok) {
        execute(journal, "ROLLBACK", &(Error){0});
    }
    pthread_mutex_unlock(&journal->lock);
    return ok;
}

static bool lock_folder(Journal *journal, const char *folder, Error *error) {
    if ((mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) ||
        (journal->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        return FAIL_ERRNO(error, errno, "Cannot use the state-dir %s", folder);
    }
    if (flock(journal->folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return FAIL(error, ERROR_IO, "Another daemon uses the state-dir %s. Give each its own.",
                    folder);
    }
    // Whoever can write the journal can submit jobs. SQLite keeps the mode of a file that exists.
    const int file = open(journal->path.text, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct stat status;
    struct stat of_folder;
    const bool ok =
        (file >= 0 && fstat(file, &status) == 0 && fstat(journal->folder, &of_folder) == 0) ||
        FAIL_ERRNO(error, errno, "Cannot open the journal %s", journal->path.text);
    if (file >= 0) {
        close(file);
    }
    return ok &&
           ((status.st_uid == geteuid() && !((status.st_mode | of_folder.st_mode) & S_IWOTH)) ||
            FAIL(error, ERROR_PERMISSION_DENIED,
                 "Other users can change the journal %s, and so could run jobs. Give tomod a "
                 "state-dir of its own, with chmod o-w.",
                 journal->path.text));
}

static bool check_version(const Journal *journal, Error *error) {
    sqlite3_stmt *statement = NULL;
    const bool ok =
        execute(journal, SETTINGS, error) &&
        check(journal,
              sqlite3_prepare_v2(journal->database, "PRAGMA user_version", -1, &statement, NULL),
              error) &&
        check(journal, sqlite3_step(statement), error);
    const int version = ok ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return ok && (version == 0 ? execute(journal, SCHEMA, error)
                               : version == VERSION ||
                                     FAIL(error, ERROR_IO,
                                          "The journal %s has version %d, and this release reads "
                                          "version %d. Use a later release, or another state-dir.",
                                          journal->path.text, version, VERSION));
}

Journal *journal_open(const char *folder, Error *error) {
    Journal *journal = allocate(1, sizeof *journal, error);
    if (!journal) {
        return NULL;
    }
    *journal =
        (Journal){path_join(folder, "journal.sqlite"), -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!lock_folder(journal, folder, error) ||
        !check(journal,
               sqlite3_open_v2(journal->path.text, &journal->database, SQLITE_OPEN_READWRITE, NULL),
               error) ||
        !check_version(journal, error) ||
        !change(journal, true,
                "UPDATE jobs SET crashes = crashes + 1, is_running = 0 WHERE is_running", NULL,
                error)) {
        journal_close(journal);
        return NULL;
    }
    return journal;
}

void journal_close(Journal *journal) {
    if (journal) {
        sqlite3_close(journal->database);
        if (journal->folder >= 0) {
            close(journal->folder);
        }
        free(journal);
    }
}

bool journal_accept(Journal *journal, const JobOrder *order, const cJSON *meaning, Error *error) {
    if (!journal) {
        return true;
    }
    char *request = json_print(order->request);
    char *meant = json_print(meaning);
    const bool ok =
        change(journal, true, "INSERT INTO jobs (id, op, request, meaning) VALUES (?, ?, ?, ?)",
               (const char *[]){order->id.text, order->op, request, meant}, error);
    free(request);
    free(meant);
    return ok;
}

bool journal_note_outputs(Journal *journal, const JobOrder *order, const cJSON *outputs,
                          Error *error) {
    if (!journal || !outputs->child) {
        return true;
    }
    cJSON *all = cJSON_Duplicate(outputs, true);
    JSON_EACH(earlier, order->own_files) {
        cJSON_AddItemToArray(all, cJSON_Duplicate(earlier, false));
    }
    char *text = json_print(all);
    const bool ok = change(journal, true, "UPDATE jobs SET own_files = ?2 WHERE id = ?1",
                           (const char *[]){order->id.text, text}, error);
    free(text);
    cJSON_Delete(all);
    return ok;
}

static void change_or_log(Journal *journal, bool waits_for_disk, const char *sql,
                          const char *const *texts) {
    Error error;
    if (journal && !change(journal, waits_for_disk, sql, texts, &error)) {
        log_line("warning: %s", error.message);
    }
}

void journal_end(Journal *journal, const JobId *id, const cJSON *record, const JobId *oldest) {
    char *text = journal ? json_print(record) : NULL;
    change_or_log(journal, true,
                  "UPDATE jobs SET record = ?3, is_running = 0, op = NULL, own_files = NULL,"
                  "meaning = NULL, request = NULL WHERE id = ?1;"
                  "DELETE FROM jobs WHERE id < ?2 AND op IS NULL",
                  (const char *[]){id->text, oldest->text, text});
    free(text);
}

void journal_set_running(Journal *journal, const JobId *id, bool is_running) {
    change_or_log(journal, false,
                  "UPDATE jobs SET is_running = ?2 WHERE id = ?1 AND op IS NOT NULL",
                  (const char *[]){id->text, is_running ? "1" : "0"});
}

void journal_note_stop(Journal *journal) {
    change_or_log(journal, true, "UPDATE jobs SET is_running = 0 WHERE is_running",
                  (const char *[]){NULL});
}

static bool read_row(const Journal *journal, sqlite3_stmt *row, cJSON *job, Error *error) {
    enum { PLAIN_COLUMNS = 2 };
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        const char *text = (const char *)sqlite3_column_text(row, i);
        cJSON *value = !text ? cJSON_CreateNull()
                       : i < PLAIN_COLUMNS
                           ? cJSON_CreateString(text)
                           : json_parse(text, (size_t)sqlite3_column_bytes(row, i), error);
        if (!value) {
            return check(journal, SQLITE_CORRUPT, error);
        }
        json_set(job, sqlite3_column_name(row, i), value);
    }
    return (json_text(job, "id") && (json_get(job, "record") || json_text(job, "op"))) ||
           check(journal, SQLITE_CORRUPT, error);
}

cJSON *journal_read(Journal *journal, Error *error) {
    cJSON *jobs = cJSON_CreateArray();
    if (!journal) {
        return jobs;
    }
    sqlite3_stmt *row = NULL;
    int status = sqlite3_prepare_v2(
        journal->database,
        "SELECT id, op, crashes, own_files, meaning, request, record FROM jobs ORDER BY id", -1,
        &row, NULL);
    bool ok = check(journal, status, error);
    while (ok && (status = sqlite3_step(row)) != SQLITE_DONE) {
        ok = check(journal, status, error) &&
             read_row(journal, row, json_append_object(jobs), error);
    }
    sqlite3_finalize(row);
    if (!ok) {
        cJSON_Delete(jobs);
    }
    return ok ? jobs : NULL;
}
