// The side of an SQL worker that runs in the child process.
#pragma once

#include "src/render/sql/connection.h"

// Answers the requests that arrive on the socket, and exits when its other end is closed.
_Noreturn void ch_sql_worker_main(struct ch_sql_connection *connection, int socket);
