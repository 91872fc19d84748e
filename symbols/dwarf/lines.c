// Asked only for a file's name, libdw 0.188 runs the unit's whole line program and keeps every row.
// So it is given a copy of .debug_line that holds only the headers of the units asked about, and
// the programs are run here, for the few units that have a frame on a stack.
#include "symbols/dwarf/lines.h"

#include "base/sort.h"
#include "symbols/dwarf/leb128.h"
#include "symbols/files/context.h"
#include "symbols/files/sections.h"

struct line_table {
	uint64_t offset; // in the section
	unsigned version, offset_size;
	struct ch_cursor header; // what follows its own length
	struct ch_cursor program;
};

static void swap_section(struct ch_image *image)
{
	image->loaded.lines = true;
	struct ch_elf *file = ch_image_dwarf_file(image);
	Elf_Scn *section = ch_elf_section(file, ".debug_line");
	section = section ? section : ch_elf_section(file, ".zdebug_line");
	const Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return;
	image->line_tables = ch_cursor_over(data->d_buf, data->d_size);
	image->line_headers = ch_alloc(data->d_size, 1);
	ch_section_replace(file, section, image->line_headers, data->d_size);
}

static bool find_table(struct ch_image *image, Dwarf_Die *root, struct line_table *ret)
{
	if (dwarf_cu_getdwarf(root->cu) != image->dwarf)
		return false;
	if (!image->loaded.lines)
		swap_section(image);
	ret->offset = ch_die_number(root, DW_AT_stmt_list, UINT64_MAX);
	struct ch_cursor in = image->line_tables;
	ch_cursor_bytes(&in, ret->offset);
	uint64_t length = ch_cursor_uint(&in, 4);
	ret->offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	if (ret->offset_size == 8)
		length = ch_cursor_uint(&in, 8);
	in = ch_cursor_slice(in, 0, length);
	ret->version = ch_cursor_uint(&in, 2);
	ch_cursor_bytes(&in, ret->version >= 5 ? 2 : 0); // the sizes of an address and a segment
	length = ch_cursor_uint(&in, ret->offset_size);
	ret->header = ch_cursor_slice(in, 0, length);
	ch_cursor_bytes(&in, length);
	ret->program = in;
	return !in.overrun;
}

// Gives libdw the table, with a length that leaves out its program.
static void copy_header(struct ch_image *image, const struct line_table *table)
{
	const uint8_t *start = image->line_tables.next + table->offset;
	uint8_t *copy = image->line_headers + table->offset;
	size_t size = table->program.next - start, escape = table->offset_size == 8 ? 4 : 0;
	uint64_t length = size - escape - table->offset_size;
	if (ch_load(copy, 4))
		return;
	memcpy(copy, start, size);
	memcpy(copy + escape, &length, table->offset_size);
}

static const char *file_name(struct ch_image *image, Dwarf_Die *root, uint64_t index)
{
	struct line_table table;
	if (find_table(image, root, &table))
		copy_header(image, &table);
	Dwarf_Files *files;
	return dwarf_getsrcfiles(root, &files, NULL) ? NULL : dwarf_filesrc(files, index, NULL, NULL);
}

// The unit whose line table numbers the files. clang's table in a .dwo file is for the type units
// alone, but libdw would use it for the split unit too.
static bool unit_with_files(Dwarf_CU *cu, Dwarf_Half *version, Dwarf_Die *ret)
{
	uint8_t type;
	if (dwarf_cu_info(cu, version, &type, ret, NULL, NULL, NULL, NULL) != 0)
		return false;
	Dwarf_Attribute table; // of the skeleton
	return type != DW_UT_split_compile ||
	       (dwarf_attr_integrate(ret, DW_AT_stmt_list, &table) &&
	        dwarf_cu_info(table.cu, NULL, NULL, ret, NULL, NULL, NULL, NULL) == 0);
}

// dwarf_decl_file takes file 0 for "none", but in DWARF 5 it is the unit's own source.
const char *ch_die_file(struct ch_symbols *symbols, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word index;
	Dwarf_Die root;
	Dwarf_Half version;
	if (dwarf_formudata(ch_die_attribute(die, attribute, &value), &index) != 0 ||
	    !unit_with_files(value.cu, &version, &root) || (index == 0 && version < 5))
		return NULL;
	const struct ch_unit *unit = ch_map_get(&symbols->units, (uintptr_t)value.cu).constant;
	return unit ? file_name(unit->image, &root, index) : NULL;
}

struct line_machine {
	unsigned instruction_size, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts; // of the standard opcodes, from 1

	uint64_t address;
	uint32_t file, line;
	ch_line_rows *rows;
};

// False for a machine with several operations to an instruction, which no supported CPU is.
static bool read_parameters(const struct line_table *table, struct line_machine *machine)
{
	struct ch_cursor in = table->header;
	machine->instruction_size = ch_cursor_uint(&in, 1);
	uint64_t operations = table->version >= 4 ? ch_cursor_uint(&in, 1) : 1;
	ch_cursor_bytes(&in, 1); // default_is_stmt
	machine->line_base = (int)(ch_cursor_uint(&in, 1) ^ 0x80) - 0x80;
	machine->line_range = ch_cursor_uint(&in, 1);
	machine->opcode_base = ch_cursor_uint(&in, 1);
	machine->operand_counts = ch_cursor_bytes(&in, (uint64_t)machine->opcode_base - 1);
	return !in.overrun && operations == 1 && machine->line_range;
}

static void add_row(struct line_machine *machine, bool has_code)
{
	CH_PUSH(machine->rows,
	        (struct ch_line_row){machine->address << 1 | has_code, machine->file, machine->line});
}

static void run_extended(struct line_machine *machine, struct ch_cursor *in)
{
	uint64_t length = ch_cursor_uleb128(in);
	struct ch_cursor operation = ch_cursor_slice(*in, 0, length);
	ch_cursor_bytes(in, length);
	uint64_t opcode = ch_cursor_uint(&operation, 1);
	if (opcode == DW_LNE_set_address) {
		machine->address = ch_cursor_uint(&operation, CH_MIN(operation.left, 8));
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(machine, false);
		machine->address = 0;
		machine->file = machine->line = 1;
	}
}

static void run_standard(struct line_machine *machine, unsigned opcode, struct ch_cursor *in)
{
	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine, true);
		break;
	case DW_LNS_advance_pc:
		machine->address += machine->instruction_size * ch_cursor_uleb128(in);
		break;
	case DW_LNS_const_add_pc:
		machine->address += (uint64_t)machine->instruction_size *
		                    ((UINT8_MAX - machine->opcode_base) / machine->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += ch_cursor_uint(in, 2);
		break;
	case DW_LNS_advance_line:
		machine->line += ch_cursor_leb128(in, true);
		break;
	case DW_LNS_set_file:
		machine->file = ch_cursor_uleb128(in);
		break;
	default:
		for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
			ch_cursor_uleb128(in);
	}
}

// A program that is cut short gives no rows.
static void read_rows(struct ch_unit *unit)
{
	unit->loaded.lines = true;
	struct line_table table;
	struct line_machine machine = {.file = 1, .line = 1, .rows = &unit->lines};
	if (!find_table(unit->image, &unit->skeleton, &table) || !read_parameters(&table, &machine))
		return;
	while (table.program.left) {
		unsigned opcode = ch_cursor_uint(&table.program, 1);
		if (opcode >= machine.opcode_base) {
			opcode -= machine.opcode_base;
			machine.address += (uint64_t)machine.instruction_size * (opcode / machine.line_range);
			machine.line += machine.line_base + opcode % machine.line_range;
			add_row(&machine, true);
		} else if (opcode) {
			run_standard(&machine, opcode, &table.program);
		} else {
			run_extended(&machine, &table.program);
		}
	}
	if (table.program.overrun)
		CH_ARRAY_RELEASE(&unit->lines);
	ch_sort_by_key(unit->lines.items, unit->lines.count, sizeof(*unit->lines.items),
	               offsetof(struct ch_line_row, key));
}

void ch_unit_line_at(struct ch_unit *unit, uint64_t address, const char **file, uint32_t *line)
{
	if (!unit->loaded.lines)
		read_rows(unit);
	uint64_t key = (address - unit->image->bias) << 1 | true;
	size_t low = 0, high = unit->lines.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (unit->lines.items[middle].key <= key)
			low = middle + 1;
		else
			high = middle;
	}
	// The last row has no end.
	const struct ch_line_row *row =
	    low && low < unit->lines.count ? &unit->lines.items[low - 1] : NULL;
	const char *name =
	    row && row->key & 1 ? file_name(unit->image, &unit->skeleton, row->file) : NULL;
	if (name) {
		*file = name;
		*line = row->line;
	}
}
