// Types, variables, vtables and stacks, against what each program says of itself.
#include "tests/unit/symbols_facts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

TestSuite(symbols, .init = scratch_enter, .fini = scratch_leave);

// Changes a few bytes of the program's DWARF at a time, and asks every question again.
static void check_damaged_dwarf(unsigned rounds)
{
	shell("readelf -SW program | sed -n 's/.* \\.debug_info *PROGBITS *[0-9a-f]* //p' >section");
	CH_AUTO_TEXT section = {0};
	CH_AUTO_TEXT program = {0};
	scratch_read("section", &section);
	scratch_read("program", &program);
	char *rest;
	uint64_t start = strtoull(ch_text_string(&section), &rest, 16), size = strtoull(rest, NULL, 16);
	int fd = open("program", O_WRONLY);
	cr_assert(fd >= 0 && size);
	unsigned seed = 1, wrong_answers = 0;
	for (unsigned round = 0; round < rounds; round++) {
		for (unsigned i = 0; i <= round % 16; i++) {
			uint8_t byte = rand_r(&seed);
			cr_assert_eq(pwrite(fd, &byte, 1, start + rand_r(&seed) % size), 1);
		}
		struct subject subject = subject_open(NULL);
		subject.is_damaged = true;
		check_facts(&subject, NULL);
		wrong_answers += subject.wrong_answers;
		subject_close(&subject);
		cr_assert_eq(pwrite(fd, program.bytes + start, size, start), (ssize_t)size);
	}
	close(fd);
	cr_assert_gt(wrong_answers, 0, "the damage was never met");
}

enum {
	ROUNDS = 8
};

#define GCC_TYPE_UNITS "-fdebug-types-section -DGCC_TYPE_UNITS"
#define FACTS_TEST(name, build, compiler, writer)                                                  \
	Test(symbols, name)                                                                            \
	{                                                                                              \
		build(compiler);                                                                           \
		dump_program(writer);                                                                      \
		check_dump(NULL);                                                                          \
	}

FACTS_TEST(c_from_gcc_dwarf4_without_pie, build_plain, "gcc -gdwarf-4 -no-pie", NULL)
FACTS_TEST(c_from_gcc_lto_compressed, build_plain, "gcc -flto -gz", NULL)
FACTS_TEST(c_from_gcc_type_units, build_plain, "gcc " GCC_TYPE_UNITS, NULL)
FACTS_TEST(c_from_gcc_split, build_plain, "gcc -gsplit-dwarf", NULL)

FACTS_TEST(c_from_clang_dwarf4, build_plain, "clang -gdwarf-4", NULL)

FACTS_TEST(cxx_from_gcc, build_classes, "g++ -gdwarf-5", NULL)
FACTS_TEST(cxx_from_gcc_dwarf4_type_units_without_rtti, build_classes,
           "g++ -gdwarf-4 -fno-rtti -no-pie " GCC_TYPE_UNITS, NULL)
FACTS_TEST(cxx_from_gcc_folded_without_rtti, build_classes,
           "g++ -fno-rtti -ffunction-sections -fuse-ld=gold -Wl,--icf=all", NULL)
FACTS_TEST(cxx_from_clang_type_units, build_classes, "clang++ -gdwarf-4 -fdebug-types-section",
           NULL)
FACTS_TEST(cxx_from_clang_simple_names_split_type_units, build_classes,
           "clang++ -gsimple-template-names -gsplit-dwarf -fdebug-types-section", NULL)

FACTS_TEST(threads_from_gcc_dwarf4_lto, build_threads, "gcc -gdwarf-4 -flto", NULL)
FACTS_TEST(threads_from_gcc_debug_frame, build_threads, "gcc -fno-asynchronous-unwind-tables", NULL)
FACTS_TEST(threads_from_clang_by_gcore, build_threads, "clang -gdwarf-5", "gcore")
FACTS_TEST(threads_from_clang_dwarf4_frame_pointers, build_threads,
           "clang -gdwarf-4 -fno-omit-frame-pointer", NULL)

Test(symbols, cxx_from_clang_then_damaged_then_stripped)
{
	build_classes("clang++ -gdwarf-5");
	dump_program(NULL);
	check_dump(NULL);
	check_damaged_dwarf(ROUNDS);

	shell("strip program");
	struct subject subject = subject_open(NULL);
	const struct ch_vtable *vtable =
	    ch_symbols_vtable(subject.symbols, fact_address("\tDiamond\t"));
	cr_assert(vtable);
	cr_assert_str_eq(vtable->class_name, "Diamond");
	cr_assert(vtable->offset && !vtable->type);
	check_facts(&subject, "no-vtable");
	subject_close(&subject);
}

Test(symbols, a_piece_of_a_split_static_is_named_as_its_member)
{
	build_plain("clang");
	dump_program(NULL);
	shell("nm program | awk '$3 == \"split.0\" { print $1 }' >piece");
	CH_AUTO_TEXT piece = {0};
	scratch_read("piece", &piece);
	struct subject subject = subject_open(NULL);
	check_facts(&subject, NULL);
	uint64_t address =
	    subject.process->executable->bias + strtoull(ch_text_string(&piece), NULL, 16);
	struct ch_variable variable;
	cr_assert(ch_symbols_variable_at(subject.symbols, address, &variable));
	cr_assert_str_eq(variable.name, "split.name");
	cr_assert_str_eq(ch_type_name(variable.type), "char *");
	subject_close(&subject);
}

Test(symbols, stacks_agree_with_eu_stack)
{
	build_threads("gcc -gdwarf-5");
	dump_program(NULL);
	shell("DEBUGINFOD_URLS= eu-stack -q --core core -e program |"
	      "awk '/^TID/ { print $2 } /^#/ { print $2 }' >expected");
	struct subject subject = subject_open(NULL);
	check_facts(&subject, NULL);
	CH_AUTO_TEXT found = {0};
	CH_FOR_EACH (thread, &subject.process->threads) {
		ch_text_format(&found, "%u:\n", thread->id);
		struct ch_frames frames = ch_symbols_unwind(subject.symbols, thread);
		for (size_t i = 0; i < frames.count; i++) {
			if (!frames.items[i].inlined)
				ch_text_format(&found, "0x%016" PRIx64 "\n", frames.items[i].pc);
		}
	}
	CH_AUTO_TEXT expected = {0};
	scratch_read("expected", &expected);
	cr_assert_str_eq(ch_text_string(&found), ch_text_string(&expected));
	subject_close(&subject);
}
