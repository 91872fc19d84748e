// The messages between coreheap and an SQL worker. Both are one program, so structs travel as they
// are. A request is answered by the columns, any rows, and the end; or by the end alone.
#pragma once

#include "src/render/sql/sql.h"

// Followed by the text of the query.
struct ch_sql_request {
	uint64_t most_rows;
	size_t length;
};

enum ch_sql_reply_kind {
	CH_SQL_REPLY_COLUMNS, // their names
	CH_SQL_REPLY_ROW,     // a ch_sql_value for each column, and then their texts
	CH_SQL_REPLY_END,     // a ch_sql_end, and then the message of its error
};

// Followed by `length` bytes, in which each text has its terminator.
struct ch_sql_reply {
	enum ch_sql_reply_kind kind;
	uint32_t columns;
	size_t length;
};

struct ch_sql_end {
	struct ch_sql_result result;
	bool has_failed;
	enum ch_error_kind error_kind;
};
