// Builds the programs of corpus/symbols in the current folder, dumps them, and holds the facts that
// they print against what symbols/ reads from the core.
#pragma once

#include "base/file.h"
#include "symbols/symbols.h"
#include "tests/unit/model.h"

struct subject {
	struct ch_file *file;
	struct ch_process *process;
	struct ch_symbols *symbols;
	bool is_damaged; // facts that do not hold are then only counted
	unsigned wrong_answers;
};

// Runs a command that must succeed. $S is the folder of the sources.
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Each builds ./program and its libraries with this compiler command.
void build_plain(const char *compiler);
void build_classes(const char *compiler);
void build_threads(const char *compiler);

// Runs ./program. `writer` is "gcore", or NULL when any will do.
void dump_program(const char *writer);

// `options` may be NULL.
struct subject subject_open(const struct ch_symbols_options *options);
void subject_close(struct subject *subject);

// The first address in the first fact that contains the text.
uint64_t fact_address(const char *text);
// Checks the facts of one kind, or all of them for NULL.
void check_facts(struct subject *subject, const char *kind);
// Opens the dump, checks all facts, and closes it.
void check_dump(const struct ch_symbols_options *options);
