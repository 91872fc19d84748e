// coreheap's own readers of DIEs and of line programs, against libdw on the same file.
#include "symbols/dwarf/reader.h"
#include "tests/unit/symbols_facts.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

TestSuite(symbols_readers, .init = scratch_enter, .fini = scratch_leave);

enum {
	DAMAGE_ROUNDS = 100
};

static uint64_t number_of(Dwarf_Die *die, unsigned code)
{
	Dwarf_Attribute value;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr(die, code, &value), &number) == 0 ? number : 0;
}

// Returns how many DIEs were compared. The insides of enums and inlined calls are skipped.
static size_t check_tree(struct ch_die_reader *reader, Dwarf_Die *die)
{
	Dwarf_Attribute name;
	int tag = dwarf_tag(die);
	bool is_same =
	    ch_die_reader_next(reader) && (char *)reader->root.addr + reader->start == die->addr &&
	    reader->tag == tag &&
	    ch_die_reader_name(reader) == dwarf_formstring(dwarf_attr(die, DW_AT_name, &name)) &&
	    ch_die_reader_number(reader, CH_AT_BYTE_SIZE) == number_of(die, DW_AT_byte_size) &&
	    ch_die_reader_number(reader, CH_AT_DECL_LINE) == number_of(die, DW_AT_decl_line) &&
	    ch_die_reader_has(reader, CH_AT_DECLARATION) == dwarf_hasattr(die, DW_AT_declaration);
	if (!is_same)
		cr_assert_fail("the DIE at %#lx differs", (unsigned long)dwarf_dieoffset(die));
	size_t count = 1;
	if (!reader->has_children)
		return count;
	if (tag == DW_TAG_enumeration_type || tag == DW_TAG_inlined_subroutine) {
		cr_assert(ch_die_reader_skip_children(reader));
		return count;
	}
	Dwarf_Die child;
	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child))
		count += check_tree(reader, &child);
	if (!ch_die_reader_next(reader) || reader->tag)
		cr_assert_fail("the children of %#lx do not end", (unsigned long)dwarf_dieoffset(die));
	return count;
}

// Returns how many addresses were compared: the first of each row, and the last before it.
static size_t check_lines(struct subject *subject, Dwarf_Die *root)
{
	Dwarf_Lines *lines;
	size_t rows, count = 0;
	if (dwarf_getsrclines(root, &lines, &rows) != 0)
		return 0;
	for (size_t i = 0; i < 2 * rows; i++) {
		Dwarf_Addr address;
		dwarf_lineaddr(dwarf_onesrcline(lines, i / 2), &address);
		address -= i % 2;
		Dwarf_Line *row = dwarf_getsrc_die(root, address);
		int line;
		if (dwarf_haspc(root, address) <= 0 || dwarf_lineno(row, &line) != 0)
			continue;
		struct ch_frame frame;
		address += subject->process->executable->bias;
		if (!ch_symbols_caller(subject->symbols, address + 1, 0, &frame) || !frame.file ||
		    strcmp(frame.file, dwarf_linesrc(row, NULL, NULL)) != 0 || frame.line != (unsigned)line)
			cr_assert_fail("row %zu, of line %d, differs", i / 2, line);
		count++;
	}
	return count;
}

static void build_and_dump(const char *compiler)
{
	static const char source[] =
	    "#include <stdio.h>\n#include <stdlib.h>\n"
	    "enum mode { A, B } mode;\nstruct pair { long a; char b[3]; } pair;\n"
	    "static inline int read_all(char **words) {\n"
	    "  int sum = 0;\n  while (*words)\n    sum += atoi(*words++) + putchar(sum);\n"
	    "  return sum;\n}\n"
	    "#line 70000 \"far/other.c\"\n"
	    "int main(int count, char **words) {\n"
	    "  pair.a = read_all(words);\n"
	    "  __asm__(\".rept 20; nop; .endr\");\n  mode = count;\n"
	    "  __asm__ volatile(\".rept 400; nop; .endr\");\n  abort();\n}\n";
	scratch_write("program.c", source, strlen(source));
	shell("%s -O2 -g -ffunction-sections program.c -o program", compiler);
	dump_program(NULL);
}

static void check_readers(const char *compiler)
{
	build_and_dump(compiler);
	struct subject subject = subject_open(NULL);
	int fd = open("program", O_RDONLY);
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	size_t dies = 0, addresses = 0;
	Dwarf_Die root;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL) == 0;) {
		CH_AUTO(ch_die_reader) *reader = ch_die_reader_create(&root, ch_die_reader_measure(&root));
		dies += check_tree(reader, &root);
		cr_assert_not(ch_die_reader_next(reader) && reader->tag);
		addresses += check_lines(&subject, &root);
	}
	cr_assert(dies > 20 && addresses > 20, "only %zu DIEs and %zu addresses", dies, addresses);
	dwarf_end(dwarf);
	close(fd);
	subject_close(&subject);
}

#define READERS_TEST(name, compiler)                                                               \
	Test(symbols_readers, name)                                                                    \
	{                                                                                              \
		check_readers(compiler);                                                                   \
	}

READERS_TEST(gcc_dwarf2, "gcc -gdwarf-2")
READERS_TEST(gcc_dwarf4_type_units, "gcc -gdwarf-4 -fdebug-types-section")
READERS_TEST(gcc_dwarf5_compressed, "gcc -gdwarf-5 -gz -g3")
READERS_TEST(gcc_dwarf5_old_compression, "gcc -gdwarf-5 -gz=zlib-gnu")
READERS_TEST(gcc_dwarf64_own_line_table, "gcc -gdwarf-5 -gdwarf64 -gno-as-loc-support")
READERS_TEST(clang_dwarf4, "clang -gdwarf-4")
READERS_TEST(clang_dwarf64, "clang -gdwarf-5 -gdwarf64")

static uint64_t sum_of_lines(uint64_t start, uint64_t size)
{
	struct subject subject = subject_open(NULL);
	uint64_t sum = 0;
	struct ch_frame frame;
	for (uint64_t at = subject.process->executable->bias + start; size--; at++) {
		for (size_t depth = 0; ch_symbols_caller(subject.symbols, at + 1, depth, &frame); depth++)
			sum += frame.file ? frame.line + strlen(frame.file) : 0;
	}
	subject_close(&subject);
	return sum;
}

// The address, offset and size of a section of ./program.
static void find_section(const char *name, uint64_t place[3])
{
	shell("readelf -SW program | sed -n 's/.* %s *PROGBITS//p' >section", name);
	CH_AUTO_TEXT text = {0};
	scratch_read("section", &text);
	char *rest = (char *)ch_text_string(&text);
	for (size_t i = 0; i < 3; i++)
		place[i] = strtoull(rest, &rest, 16);
}

Test(symbols_readers, damage_to_any_part_is_survived)
{
	build_and_dump("gcc");
	uint64_t code[3], place[3];
	find_section(".text", code);
	uint64_t sound = sum_of_lines(code[0], code[2]);
	CH_AUTO_TEXT program = {0};
	scratch_read("program", &program);
	int fd = open("program", O_WRONLY);
	const char *sections[] = {".debug_info", ".debug_abbrev", ".debug_line"};
	for (size_t i = 0; i < CH_LENGTH(sections); i++) {
		find_section(sections[i], place);
		unsigned seed = 1, changes = 0;
		for (unsigned round = 0; round < DAMAGE_ROUNDS; round++) {
			uint8_t byte = rand_r(&seed);
			uint64_t at = place[1] + rand_r(&seed) % place[2];
			cr_assert_eq(pwrite(fd, &byte, 1, at), 1);
			changes += sum_of_lines(code[0], code[2]) != sound;
			cr_assert_eq(pwrite(fd, program.bytes + at, 1, at), 1);
		}
		cr_assert_gt(changes, 0, "the damage to %s was never met", sections[i]);
	}
	close(fd);
}
