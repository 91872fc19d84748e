// Finding binaries and debug files, and refusing the wrong ones.
#include "tests/unit/symbols_facts.h"

#define SPLIT_DEBUG "objcopy --only-keep-debug program program.dbg; strip program;"
#define BUILD_ID_PATH "$(readelf -n program | sed -n 's|.*Build ID: \\(..\\)|\\1/|p')"

static const char *const debug_dirs[] = {"absent", "debug"};
static const struct ch_symbols_options with_debug_dir = {.debug_dirs = debug_dirs,
                                                         .debug_dir_count = 2};

static void prepare(void)
{
	scratch_enter();
	build_plain("gcc");
	dump_program(NULL);
}

TestSuite(symbols_files, .init = prepare, .fini = scratch_leave);

// `code` is that of the one warning about the program, or NULL for none.
static void assert_status(const struct ch_symbols_options *options, enum ch_debug_status status,
                          const char *code)
{
	struct subject subject = subject_open(options);
	const struct ch_module *program = subject.process->executable;
	cr_assert_eq(ch_symbols_status(subject.symbols, program), CH_DEBUG_NOT_LOADED);
	struct ch_variable variable;
	bool is_typed =
	    ch_symbols_variable_at(subject.symbols, fact_address("\torders\t"), &variable) &&
	    variable.type;
	cr_assert_eq(is_typed, status == CH_DEBUG_DWARF);
	cr_assert_eq(ch_symbols_status(subject.symbols, program), status);

	ch_warnings warnings = {0};
	ch_symbols_report(subject.symbols, &warnings);
	cr_assert_eq(warnings.count, code != NULL);
	char id[2 * CH_MAX_BUILD_ID + 1];
	ch_module_build_id(program, id);
	CH_FOR_EACH (warning, &warnings) {
		cr_assert_str_eq(warning->code, code);
		cr_assert(strstr(warning->message, id) && strstr(warning->message, "--debug-dir"), "%s",
		          warning->message);
	}
	ch_warnings_release(&warnings);
	subject_close(&subject);
}

Test(symbols_files, a_moved_binary_is_found_through_each_option)
{
	assert_status(NULL, CH_DEBUG_DWARF, NULL);
	shell("mv program moved; mkfifo program");
	assert_status(NULL, CH_DEBUG_MISSING, CH_WARNING_MISSING_BINARY);
	check_dump(&(struct ch_symbols_options){.executable = "moved"});
	shell("mkdir -p root$PWD; mv moved root$PWD/program; mv libplain.so root$PWD");
	check_dump(&(struct ch_symbols_options){.sysroot = "root"});
	shell("mv root$PWD debug");
	check_dump(&with_debug_dir);
}

Test(symbols_files, another_build_is_never_used)
{
	shell("mv program right");
	build_plain("gcc -fno-inline");
	assert_status(NULL, CH_DEBUG_MISMATCH, CH_WARNING_BUILD_ID_MISMATCH);
	assert_status(&(struct ch_symbols_options){.executable = "right"}, CH_DEBUG_DWARF, NULL);
	shell(SPLIT_DEBUG "mv program.dbg program.debug; mv right program; strip program");
	assert_status(NULL, CH_DEBUG_SYMBOLS, CH_WARNING_NO_DEBUG_INFO);
}

Test(symbols_files, without_a_build_id_the_headers_and_the_checksum_decide)
{
	build_plain("gcc -Wl,--build-id=none");
	dump_program(NULL);
	shell(SPLIT_DEBUG "objcopy --add-gnu-debuglink=program.dbg program");
	check_dump(NULL);
	shell("echo >>program.dbg");
	assert_status(NULL, CH_DEBUG_SYMBOLS, CH_WARNING_NO_DEBUG_INFO);
	build_plain("gcc -Wl,--build-id=none -fstack-protector-all");
	assert_status(NULL, CH_DEBUG_MISMATCH, CH_WARNING_BUILD_ID_MISMATCH);
}

Test(symbols_files, a_debug_file_serves_by_build_id_even_without_its_binary)
{
	shell(SPLIT_DEBUG "file=debug/.build-id/" BUILD_ID_PATH ".debug; mkdir -p ${file%%/*};"
	                  "objcopy --compress-debug-sections program.dbg $file");
	assert_status(NULL, CH_DEBUG_SYMBOLS, CH_WARNING_NO_DEBUG_INFO);
	check_dump(&with_debug_dir);
	shell("rm program");
	assert_status(&with_debug_dir, CH_DEBUG_DWARF, CH_WARNING_MISSING_BINARY);
	check_dump(&with_debug_dir);
}

Test(symbols_files, a_dwz_file_is_followed_and_missed)
{
	shell("cp program twin; dwz -m shared.dwz -r program twin libplain.so");
	check_dump(NULL);
	shell("mkdir debug; mv shared.dwz debug; mkfifo shared.dwz");
	check_dump(&with_debug_dir);

	struct subject subject = subject_open(NULL);
	ch_warnings warnings = {0};
	ch_symbols_report(subject.symbols, &warnings);
	cr_assert(warnings.count == 1 && strstr(warnings.items[0].message, "shared.dwz"));
	ch_warnings_release(&warnings);
	subject_close(&subject);
}

Test(symbols_files, a_symbol_table_names_variables_without_dwarf)
{
	shell("strip -g program");
	struct subject subject = subject_open(NULL);
	uint64_t orders = fact_address("\torders\t");
	struct ch_variable variable;
	cr_assert(ch_symbols_variable_at(subject.symbols, orders + 8, &variable));
	cr_assert_str_eq(variable.name, "orders");
	cr_assert(variable.address == orders && variable.size == 4 * sizeof(void *) && !variable.type);
	cr_assert_str_eq(ch_symbols_name_at(subject.symbols, fact_address("tick()::last")), "last");
	cr_assert_null(ch_symbols_name_at(subject.symbols, orders + 8));

	// The kernel leaves constants out of a core.
	char text[5] = "";
	cr_assert(ch_symbols_read(subject.symbols, fact_address("note\t"), 4, text));
	cr_assert_str_eq(text, "text");
	subject_close(&subject);
}
