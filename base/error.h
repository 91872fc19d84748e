// The one error type. A function that can fail returns NULL or an error that the caller owns.
#pragma once

#include <stdbool.h>

enum ch_error_kind {
	CH_ERROR_USAGE,       // the command line is wrong
	CH_ERROR_SYSTEM,      // a file cannot be opened, read or written
	CH_ERROR_UNSUPPORTED, // well formed, but not something that coreheap reads
	CH_ERROR_CORRUPT,     // the bytes are there and contradict each other
	CH_ERROR_MISSING,     // the bytes are not there
};

struct ch_error {
	enum ch_error_kind kind;
	char *message;
};

#define CH_ERROR_MAKER(at) __attribute__((format(printf, at, (at) + 1), returns_nonnull))

struct ch_error *ch_error_create(enum ch_error_kind kind, const char *format, ...)
    CH_ERROR_MAKER(2);
// "<format>: <the text of errno>"
struct ch_error *ch_error_system(const char *format, ...) CH_ERROR_MAKER(1);
// Puts "<format>: " before the message.
struct ch_error *ch_error_wrap(struct ch_error *error, const char *format, ...) CH_ERROR_MAKER(2);
void ch_error_destroy(struct ch_error *error);

// clang's analyzer ignores returns_nonnull, and would follow each failure as if it were a success.
#ifdef __clang_analyzer__
static inline struct ch_error *ch_error_made(struct ch_error *error)
{
	if (!error)
		__builtin_unreachable();
	return error;
}
#define ch_error_create(...) ch_error_made(ch_error_create(__VA_ARGS__))
#define ch_error_system(...) ch_error_made(ch_error_system(__VA_ARGS__))
#define ch_error_wrap(...) ch_error_made(ch_error_wrap(__VA_ARGS__))
#endif

#define ch_error_corrupt(...) ch_error_create(CH_ERROR_CORRUPT, __VA_ARGS__)

#define CH_TRY(call)                                                                               \
	do {                                                                                           \
		struct ch_error *failed_ = (call);                                                         \
		if (failed_)                                                                               \
			return failed_;                                                                        \
	} while (0)
