// libunwind is used as if on another process, through accessors. Its local mode would take the
// loader's lock, test addresses by writing them to a pipe whose descriptors the program may have
// closed and reused, and keep what it knew of a library after that was unloaded.
//
// A rule is learnt by watching one step: which registers and which words of the stack it reads to
// find the caller's stack pointer.
#include "src/recorder/step.h"

#include <libunwind.h>
#include <string.h>
#include <sys/resource.h>

// NOLINTBEGIN(performance-no-int-to-ptr)

enum {
	LOWEST_ADDRESS = 1 << 16,
};

// Exported for this use, but in no header that is installed.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

struct trial {
	const struct dl_phdr_info *module;
	struct ch_registers frame, caller;
	bool is_stepping, has_read_fp;
	uintptr_t lowest_read; // from the stack pointer up
	int64_t pc_offset, fp_offset;
};

static unw_addr_space_t space;
static unw_cursor_t cursor; // not on the stack, which may be small

static int find_procedure(unw_addr_space_t in, unw_word_t pc, unw_proc_info_t *procedure,
                          int needs_rules, void *context)
{
	// Version 1, with a 32-bit count and a sorted table of 32-bit pairs: all linkers write this.
	static const uint8_t usual_encodings[] = {1, 0x1b, 0x03, 0x3b};
	const struct dl_phdr_info *module = ((const struct trial *)context)->module;
	for (unsigned i = 0; i < module->dlpi_phnum; i++) {
		const uint32_t *header = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
		if (module->dlpi_phdr[i].p_type != PT_GNU_EH_FRAME ||
		    memcmp(header, usual_encodings, sizeof(usual_encodings)) != 0)
			continue;
		unw_dyn_info_t table = {.end_ip = UINTPTR_MAX,
		                        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
		                        .u.rti = {.segbase = (uintptr_t)header,
		                                  .table_len = header[2],
		                                  .table_data = (uintptr_t)&header[3]}};
		if (UNW_OBJ(dwarf_search_unwind_table)(in, pc, &table, procedure, needs_rules, context) ==
		    0)
			return 0;
	}
	return -UNW_EINVAL; // at UNW_ENOINFO, libunwind would guess
}

static void release_procedure(unw_addr_space_t in, unw_proc_info_t *procedure, void *context)
{
}

static int find_generated_code(unw_addr_space_t in, unw_word_t *list, void *context)
{
	return -UNW_ENOINFO;
}

static int read_word(unw_addr_space_t in, unw_word_t address, unw_word_t *value, int is_write,
                     void *context)
{
	struct trial *trial = context;
	if (address < LOWEST_ADDRESS || address > INTPTR_MAX)
		return -UNW_EINVAL;
	if (trial->is_stepping && address >= trial->frame.sp && address < trial->lowest_read)
		trial->lowest_read = address;
	memcpy(value, (const void *)address, sizeof(*value));
	return 0;
}

// A stack ends at a frame that depends on any other register.
static int read_register(unw_addr_space_t in, unw_regnum_t number, unw_word_t *value, int is_write,
                         void *context)
{
	struct trial *trial = context;
	const struct ch_registers *frame = &trial->frame;
	trial->has_read_fp |= trial->is_stepping && number == UNW_X86_64_RBP;
	if (number != UNW_X86_64_RIP && number != UNW_X86_64_RSP && number != UNW_X86_64_RBP)
		return -UNW_EBADREG;
	*value = number == UNW_X86_64_RIP   ? frame->pc
	         : number == UNW_X86_64_RSP ? frame->sp
	                                    : frame->fp;
	return 0;
}

// Where the step found a register, from the caller's stack pointer; 0 if it was not in memory.
static int64_t saved_at(int number, const struct trial *trial)
{
	unw_save_loc_t place;
	if (unw_get_save_loc(&cursor, number, &place) != 0 || place.type != UNW_SLT_MEMORY)
		return 0;
	return place.u.addr - trial->caller.sp;
}

static bool take_step(struct trial *trial)
{
	if (!space || unw_init_remote(&cursor, space, trial) != 0)
		return false;
	trial->is_stepping = true;
	int result = unw_step(&cursor);
	trial->is_stepping = false;
	// A return address of 0 ends this stack, but still shows how the frame is laid out.
	if (result < 0 || unw_get_reg(&cursor, UNW_X86_64_RSP, &trial->caller.sp) != 0 ||
	    unw_get_reg(&cursor, UNW_X86_64_RIP, &trial->caller.pc) != 0 ||
	    unw_get_reg(&cursor, UNW_X86_64_RBP, &trial->caller.fp) != 0)
		return false;
	trial->pc_offset = saved_at(UNW_X86_64_RIP, trial);
	trial->fp_offset = saved_at(UNW_X86_64_RBP, trial);
	return trial->pc_offset;
}

static struct trial trial_of(const struct ch_loaded *module, struct ch_registers frame)
{
	return (struct trial){.module = &module->info, .frame = frame, .lowest_read = UINTPTR_MAX};
}

static bool was_called(const struct trial *trial)
{
	return trial->pc_offset == -(int64_t)sizeof(uintptr_t);
}

struct ch_rule ch_step_learn(const struct ch_loaded *module, struct ch_registers frame)
{
	struct trial trial = trial_of(module, frame);
	if (!take_step(&trial))
		return (struct ch_rule){.kind = CH_RULE_LAST};
	uintptr_t sp = trial.caller.sp;
	if (!was_called(&trial) || sp - frame.sp > INT32_MAX)
		return (struct ch_rule){.kind = CH_RULE_OTHER};
	if (trial.lowest_read == sp + trial.pc_offset) {
		return trial.has_read_fp
		           ? (struct ch_rule){CH_RULE_FROM_FP, sp - frame.fp, trial.fp_offset}
		           : (struct ch_rule){CH_RULE_FROM_SP, sp - frame.sp, trial.fp_offset};
	}
	if (trial.has_read_fp && sp + trial.fp_offset == frame.fp && trial.lowest_read < frame.fp &&
	    *(uintptr_t *)trial.lowest_read == sp)
		return (struct ch_rule){CH_RULE_REALIGNED, trial.lowest_read - frame.fp, 0};
	return (struct ch_rule){.kind = CH_RULE_OTHER};
}

struct ch_registers ch_step(const struct ch_loaded *module, struct ch_registers frame)
{
	struct trial trial = trial_of(module, frame);
	if (!take_step(&trial))
		return (struct ch_registers){0};
	trial.caller.pc += !was_called(&trial); // a signal struck at the instruction, not before it
	return trial.caller;
}

void ch_step_start(void)
{
	unw_accessors_t accessors = {.find_proc_info = find_procedure,
	                             .put_unwind_info = release_procedure,
	                             .get_dyn_info_list_addr = find_generated_code,
	                             .access_mem = read_word,
	                             .access_reg = read_register};
	// libunwind opens its pipe as it starts, unless no descriptor is to be had.
	struct rlimit limit = {0};
	bool is_limited = getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	                  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) == 0;
	space = unw_create_addr_space(&accessors, 0);
	if (space)
		unw_set_caching_policy(space, UNW_CACHE_NONE);
	if (is_limited)
		setrlimit(RLIMIT_NOFILE, &limit);
}

void ch_step_stop(void)
{
	space = NULL;
}
// NOLINTEND(performance-no-int-to-ptr)
