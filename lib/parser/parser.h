// A job's parser, as the daemon sees it: the process in which the job's files are parsed and
// decoded. It starts when it is first needed, and needs the zygote (zygote.h) for that. Any thread
// may call these functions.
//
// If the process crashes, exceeds a limit or sends nonsense, or if the job is cancelled during a
// wait, the parser has failed for good. Every later call then fails at once, with the same error.
#pragma once

#include "lib/base/monitor.h"
#include "lib/parser/message.h"

typedef struct Parser Parser;
// One thread's line to the parser, on which a thread of the parser answers.
typedef struct ParserConnection ParserConnection;

// The monitor is copied.
Parser *parser_new(const Monitor *monitor, Error *error);
// Kills the process, without waiting. Close its readers first. Accepts NULL.
void parser_free(Parser *parser);
// Fails if the parser has. A look-up that cannot fail finds nothing then, so ask this before
// relying on what was found. Leaves the error's field as it is.
bool parser_check(Parser *parser, Error *error);

// Takes an idle connection, or makes one. `path` is the file to name if the parser fails, and must
// last until the connection is given back.
ParserConnection *parser_connect(Parser *parser, const char *path, Error *error);
// Accepts NULL.
void parser_disconnect(ParserConnection *connection);
// Memory that the connection shares with the parser, of at least this size. Growing it loses its
// contents. The parser can change it at any time, so it is only for the elements of arrays.
char *parser_window(ParserConnection *connection, int64_t bytes, Error *error);
// Sends the message, with the descriptor unless that is negative, and replaces it by the reply.
bool parser_call(ParserConnection *connection, Message *message, int descriptor, Error *error);
// Fails the parser if the reply has failed or has not been taken to its end.
bool parser_check_reply(ParserConnection *connection, const Message *reply, Error *error);
