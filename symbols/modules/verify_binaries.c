// A return address follows a call instruction, and in another build few still do. Some addresses of
// a true stack fail too: a signal handler returns to a trampoline in the C library, and beyond that
// lies whatever was interrupted. So a stack is followed only up to its first such address.
#include "symbols/dwarf/outline.h"
#include "symbols/files/context.h"

#include <sys/stat.h>

enum {
	LONGEST_CALL = 7,
	// A binary is another build when more than one address in this many follows no call.
	TOLERANCE = 20,
	C_LIBRARY_TOLERANCE = 2,
};

enum verdict {
	UNKNOWN = 1,
	FOLLOWS_CALL,
	FOLLOWS_NO_CALL
};

struct score {
	size_t checked, failed;
};

// Of `call r/m`, from its ModR/M and SIB bytes.
static unsigned indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mod = modrm >> 6, rm = modrm & 7;
	if (mod == 3)
		return 2;
	bool has_sib = rm == 4, is_absolute = mod == 0 && (has_sib ? (sib & 7) == 5 : rm == 5);
	return 2 + has_sib + (mod == 2 || is_absolute ? 4 : mod);
}

static bool ends_in_x86_call(const uint8_t *end)
{
	for (unsigned length = 2; length <= LONGEST_CALL; length++) {
		const uint8_t *code = end - length;
		if (code[0] == 0xff && (code[1] >> 3 & 7) == 2 &&
		    indirect_call_length(code[1], length > 2 ? code[2] : 0) == length)
			return true;
	}
	return end[-5] == 0xe8;
}

// BL, or BLR with or without authentication.
static bool ends_in_aarch64_call(const uint8_t *end)
{
	uint32_t code = ch_load(end - 4, 4);
	return (code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000;
}

static enum verdict judge(const struct ch_image *image, uint64_t address)
{
	GElf_Ehdr header;
	if (!image->binary.elf || !gelf_getehdr(image->binary.elf, &header))
		return UNKNOWN;
	bool is_x86 = header.e_machine == EM_X86_64 || header.e_machine == EM_386;
	if (!is_x86 && header.e_machine != EM_AARCH64)
		return UNKNOWN;
	const uint8_t *code = ch_image_constant_bytes(image, address - LONGEST_CALL, LONGEST_CALL);
	return code && (is_x86 ? ends_in_x86_call : ends_in_aarch64_call)(code + LONGEST_CALL)
	           ? FOLLOWS_CALL
	           : FOLLOWS_NO_CALL;
}

bool ch_symbols_follows_no_call(struct ch_symbols *symbols, uint64_t return_address)
{
	const struct ch_image *image = ch_image_at(symbols, return_address - 1);
	return image && judge(image, return_address) == FOLLOWS_NO_CALL;
}

// Returns how many addresses lie in no module.
static size_t score_stacks(struct ch_symbols *symbols, const struct ch_raw_sites *sites,
                           struct score *scores)
{
	CH_AUTO_MAP verdicts = {0};
	size_t unmapped = 0;
	CH_FOR_EACH (stack, &sites->stacks) {
		for (size_t i = 0; i < stack->depth; i++) {
			uint64_t address = sites->addresses.items[stack->first + i];
			const struct ch_image *image = ch_image_at(symbols, address - 1);
			union ch_value *verdict = ch_map_at(&verdicts, address);
			if (!verdict->number && image) {
				verdict->number = judge(image, address);
				scores[image - symbols->images].checked += verdict->number != UNKNOWN;
				scores[image - symbols->images].failed += verdict->number == FOLLOWS_NO_CALL;
			} else if (!verdict->number) {
				verdict->number = UNKNOWN;
				unmapped++;
			}
			if (!image ||
			    (verdict->number == FOLLOWS_NO_CALL && ch_module_is_c_library(image->module)))
				break;
		}
	}
	return unmapped;
}

static void set_aside(struct ch_image *image)
{
	struct ch_image empty = {.symbols = image->symbols,
	                         .module = image->module,
	                         .mismatch = ch_strdup(image->binary.path),
	                         .loaded.files = true};
	ch_image_release_units(image);
	ch_image_release(image);
	*image = empty;
}

static bool is_same_file_unchanged(const struct ch_image *image)
{
	struct stat status;
	struct timespec written = image->symbols->process->written;
	// overlayfs may put the layer in the high bits of an inode, and the map leaves that out.
	if (!image->binary.path || stat(image->binary.path, &status) != 0 ||
	    (uint32_t)status.st_ino != (uint32_t)image->module->inode)
		return false;
	return status.st_mtim.tv_sec != written.tv_sec ? status.st_mtim.tv_sec < written.tv_sec
	                                               : status.st_mtim.tv_nsec <= written.tv_nsec;
}

void ch_symbols_verify_binaries(struct ch_symbols *symbols, const struct ch_raw_sites *sites,
                                ch_warnings *warnings)
{
	const struct ch_process *process = symbols->process;
	CH_AUTO_FREE struct score *scores = ch_alloc(process->modules.count, sizeof(*scores));
	size_t unmapped = score_stacks(symbols, sites, scores);
	if (unmapped && !process->partial)
		ch_warn(warnings, CH_WARNING_MISSING_BINARY,
		        "the profile's map has no file for %zu of its addresses: that code was generated "
		        "or unloaded, or the map is cut short",
		        unmapped);
	CH_AUTO_TEXT unverified = {0};
	for (size_t i = 0; i < process->modules.count; i++) {
		struct ch_image *image = &symbols->images[i];
		if (!image->binary.elf)
			continue;
		size_t tolerance = ch_module_is_c_library(image->module) ? C_LIBRARY_TOLERANCE : TOLERANCE;
		if (scores[i].failed * tolerance > scores[i].checked)
			set_aside(image);
		else if (!is_same_file_unchanged(image))
			ch_text_format(&unverified, "%s%s", unverified.length ? ", " : "", image->binary.path);
	}
	if (unverified.length)
		ch_warn(warnings, CH_WARNING_UNVERIFIED_BINARY,
		        "copied or written since the program ran: %s. The code fits the profile, but a "
		        "profile has no build-ids, so a rebuild that moved no call cannot be ruled out",
		        ch_text_string(&unverified));
}
