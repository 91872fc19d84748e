// Names and types for the addresses of a process. Binaries and DWARF are loaded when first needed.
// A missing, mismatched or damaged file costs names, never an error. Strings are untrusted, and
// live as long as the ch_symbols. Nothing here is thread-safe.
#pragma once

#include "base/model/process.h"
#include "base/model/raw_sites.h"
#include "base/model/snapshot.h"
#include "symbols/type.h"

// Where large DWARF is kept between runs, once it is unpacked and indexed.
struct ch_cache_options {
	const char *folder; // NULL for nowhere
	uint64_t limit;     // in bytes
};

struct ch_symbols_options {
	const char *executable; // --exe
	const char *sysroot;
	const char *const *debug_dirs;
	size_t debug_dir_count;
	bool uses_debuginfod; // for the files that are not found locally
	struct ch_cache_options cache;
	unsigned jobs;
};

struct ch_symbols;

// The process must outlive the result.
struct ch_symbols *ch_symbols_create(const struct ch_process *process,
                                     const struct ch_symbols_options *options);
void ch_symbols_destroy(struct ch_symbols *symbols);
CH_DEFINE_AUTO(ch_symbols)

// CH_DEBUG_NOT_LOADED until something has needed the module.
enum ch_debug_status ch_symbols_status(struct ch_symbols *symbols, const struct ch_module *module);
// The same, but for such a module it looks at the local files, without loading or reporting them.
enum ch_debug_status ch_symbols_survey(struct ch_symbols *symbols, const struct ch_module *module);
// Says which binaries that were needed are missing or mismatched, whether the executable lacks
// DWARF, and how to supply them.
void ch_symbols_report(struct ch_symbols *symbols, ch_warnings *warnings);

// A heap profile has no build-ids to tell whether the binaries at hand are those that it ran. This
// sets aside, as another build, each binary in which the stacks' addresses do not follow calls, and
// warns of those that pass but may not be the same files. Call it before asking for any name.
void ch_symbols_verify_binaries(struct ch_symbols *symbols, const struct ch_raw_sites *sites,
                                ch_warnings *warnings);
// Whether the binary shows that no call put this return address on a stack.
bool ch_symbols_follows_no_call(struct ch_symbols *symbols, uint64_t return_address);
// Whether the address lies in the section of this name, which a stripped binary still has.
bool ch_symbols_is_in_section(struct ch_symbols *symbols, uint64_t address, const char *name);

// Reads from the dump or, for a read-only segment that it lacks, from the matching binary.
bool ch_symbols_read(struct ch_symbols *symbols, uint64_t address, size_t size, void *out);

struct ch_variable {
	// "g_shards", "ns::Program::my_big_list", and inside a function "ns::Server::run()::cache".
	const char *name;
	const struct ch_type *type; // NULL when only a symbol table knows it
	uint64_t address;           // 0 when it is not in memory as a whole
	uint64_t size;
	// Set when `address` is 0: its bytes, gathered from registers and pieces. Parts that were
	// optimised out are zero.
	const uint8_t *value;
	const char *file; // of the declaration, or NULL
	uint32_t line;
	const struct ch_module *module;
};

// The global or static that contains the address, from DWARF or else from a symbol table.
bool ch_symbols_variable_at(struct ch_symbols *symbols, uint64_t address, struct ch_variable *ret);

// How many of a module's variables DWARF gives this name: statics of different files can share one.
unsigned ch_symbols_count_named(struct ch_symbols *symbols, const struct ch_module *module,
                                const char *name);

// The variable is valid during the call; its strings and type stay valid.
typedef void ch_variable_visitor(void *context, const struct ch_variable *variable);

// Every thread-local that exists in this thread, from DWARF or else from a symbol table.
void ch_symbols_each_thread_local(struct ch_symbols *symbols, const struct ch_thread *thread,
                                  ch_variable_visitor *visit, void *context);

struct ch_frame {
	uint64_t pc;
	const char *function; // qualified, without parameters; or NULL
	const char *file;     // or NULL
	uint32_t line;
	const struct ch_module *module; // or NULL
	bool inlined;                   // into the next frame
	bool is_signal;                 // a handler returns to it
	// The part of the stack that the machine frame uses; empty when it is not known.
	struct ch_range stack;
};

struct ch_frames {
	const struct ch_frame *items; // innermost first
	size_t count;
};

// Unwinds as far as it can. The result is kept, so a second call is free.
struct ch_frames ch_symbols_unwind(struct ch_symbols *symbols, const struct ch_thread *thread);

// The function that made the call which returns to the address: at depth 0 the innermost, and then
// those that it is inlined into. False past the last.
bool ch_symbols_caller(struct ch_symbols *symbols, uint64_t return_address, size_t depth,
                       struct ch_frame *ret);

// The arguments and locals that are in scope and have a location in one frame of that result.
void ch_symbols_each_local(struct ch_symbols *symbols, const struct ch_thread *thread, size_t frame,
                           ch_variable_visitor *visit, void *context);

// The types of the Rust variables that were in scope in those frames, but optimised out. They are
// valid until the next frame is asked about.
struct ch_types ch_symbols_unlocated_types(struct ch_symbols *symbols);

// The callee-saved registers as they were in that frame, and zero for the others. False unless all
// of them were recovered.
bool ch_symbols_saved_registers(struct ch_symbols *symbols, const struct ch_thread *thread,
                                size_t frame, uint64_t registers[CH_MAX_REGISTERS]);

// What a vtable pointer says of its object.
struct ch_vtable {
	const char *class_name;     // of the complete object, spelled as by ch_type_name
	const struct ch_type *type; // the same class, or NULL without its DWARF
	uint64_t offset;            // of this vtable pointer in the complete object
};

// NULL unless the value is an address point of a vtable, proved by RTTI or by a vtable symbol.
// Construction vtables give NULL. Answers are kept, so asking again is one hash look-up.
const struct ch_vtable *ch_symbols_vtable(struct ch_symbols *symbols, uint64_t value);

// The type whose Rust vtable starts at the address. NULL if DWARF names none there, or several:
// vtables with the same contents are merged.
const struct ch_type *ch_symbols_rust_vtable(struct ch_symbols *symbols, uint64_t address);

// The instances of a generic Rust struct, in the DWARF that has been loaded. The caller frees the
// items.
struct ch_types ch_symbols_rust_instances(struct ch_symbols *symbols, const char *bare_name);
// Those of them that have the generic arguments of a function that starts at the address.
struct ch_types ch_symbols_instances_like(struct ch_symbols *symbols, const char *bare_name,
                                          uint64_t function);

// The class of the member function that starts at the address, or NULL. This is how the manager
// of a std::function or std::any names what it stores.
const struct ch_type *ch_symbols_function_class(struct ch_symbols *symbols, uint64_t address);

struct ch_coroutine {
	const char *name;           // "<coroutine ns::fetch>"
	const struct ch_type *type; // of its frame; NULL without DWARF
};

// The C++ coroutine whose frames start with these two addresses. The first is 0 once it has ended,
// and the type then has no member but the promise. Answers are not kept.
bool ch_symbols_coroutine(struct ch_symbols *symbols, uint64_t resume, uint64_t destroy,
                          struct ch_coroutine *ret);

// The function or variable that starts exactly at the address, from a symbol table; or NULL.
const char *ch_symbols_name_at(struct ch_symbols *symbols, uint64_t address);
// The same for one that the address lies in.
const char *ch_symbols_name_around(struct ch_symbols *symbols, uint64_t address, uint64_t *offset);

// The first module other than the C library that exports a function of this name, or NULL.
const struct ch_module *ch_symbols_interposer(struct ch_symbols *symbols, const char *name);

// The type that a user means by this name: a qualified struct, class, union, enum, typedef or
// scalar, with or without its keyword, in any spacing, and with any number of `*` after it.
// NULL if there is none.
const struct ch_type *ch_symbols_find_type(struct ch_symbols *symbols, const char *name);
// The same for a name that is only tried, and is of no use without a definition. A library that
// nothing has led to yet is not read for a type that it only declares, or that is local to a
// function, if it has an index of names.
const struct ch_type *ch_symbols_probe_type(struct ch_symbols *symbols, const char *name);

// A new struct that no DWARF has. It is incomplete until ch_type_define.
const struct ch_type *ch_symbols_declare_struct(struct ch_symbols *symbols, const char *name,
                                                struct ch_types arguments);

// The executable's structs whose last member is an array of scalars. The caller frees the items.
struct ch_types ch_symbols_array_ended_types(struct ch_symbols *symbols);
// The named structs of these sizes outside the standard library, in the executable's DWARF and any
// other that has been loaded; none if there are more than `most`. The caller frees the items.
struct ch_types ch_symbols_structs_of_size(struct ch_symbols *symbols, uint64_t least,
                                           uint64_t greatest, size_t most);
