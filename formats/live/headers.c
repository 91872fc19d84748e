// Only the fields that the reader of cores and gdb use are filled in. The word size is that of the
// process, which may be narrower than coreheap's.
#include "formats/live/headers.h"

#include "base/cpu.h"
#include "formats/live/proc.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	LARGEST_REGISTER_SET = 16384,
	NAME_SIZE = 16,
	ARGUMENTS_SIZE = 80
};

// The kernel gives no set that the CPU lacks.
static const struct {
	const char *name;
	uint32_t type;
} register_sets[] = {
    {"CORE", NT_FPREGSET}, {"LINUX", NT_X86_XSTATE}, {"LINUX", NT_386_TLS},
    {"LINUX", NT_ARM_TLS}, {"LINUX", NT_ARM_SVE},    {"LINUX", NT_ARM_SYSTEM_CALL},
};

struct registers {
	size_t size; // 0 if there are none
	uint8_t bytes[LARGEST_REGISTER_SET];
};

static void read_registers(pid_t thread, long type, struct registers *registers)
{
	struct iovec span = {registers->bytes, sizeof(registers->bytes)};
	registers->size = ptrace(PTRACE_GETREGSET, thread, type, &span) == 0 ? span.iov_len : 0;
}

static const struct ch_cpu *cpu_of(pid_t thread)
{
	struct registers general;
	read_registers(thread, NT_PRSTATUS, &general);
	const struct ch_cpu *cpus[] = {
#ifdef __aarch64__
	    ch_cpu_for_elf(EM_AARCH64, 8),
#elif defined(__x86_64__) || defined(__i386__)
	    ch_cpu_for_elf(EM_X86_64, 8), ch_cpu_for_elf(EM_386, 4),
#endif
	    NULL};
	const struct ch_cpu **cpu = cpus;
	while (*cpu && (*cpu)->prstatus_words * (*cpu)->word_size != general.size)
		cpu++;
	return *cpu;
}

static void put(struct ch_text *out, uint64_t value, unsigned size)
{
	ch_text_add_bytes(out, &value, size);
}

static void put_zeros(struct ch_text *out, size_t count)
{
	for (; count; count -= CH_MIN(count, 8))
		put(out, 0, CH_MIN(count, 8));
}

static void put_note(struct ch_text *out, const char *name, uint32_t type, const void *content,
                     size_t size)
{
	put(out, strlen(name) + 1, 4);
	put(out, size, 4);
	put(out, type, 4);
	ch_text_add_bytes(out, name, strlen(name) + 1);
	put_zeros(out, -out->length % 4);
	ch_text_add_bytes(out, content, size);
	put_zeros(out, -out->length % 4);
}

// The id in the thread's own namespace, which is the one that its memory holds.
static pid_t inner_id(pid_t thread, bool is_nested)
{
	struct ch_proc_status status;
	return is_nested && ch_proc_status(thread, &status) ? status.inner_id : thread;
}

static void put_signal(struct ch_text *notes, unsigned word, const siginfo_t *signal)
{
	CH_AUTO_TEXT info = {0};
	put(&info, signal->si_signo, 4);
	put(&info, signal->si_errno, 4);
	put(&info, signal->si_code, 4);
	put_zeros(&info, word - 4);
	// The sender's ids lie in the same place.
	put(&info, (uintptr_t)signal->si_addr, word);
	put_zeros(&info, sizeof(*signal) - info.length);
	put_note(notes, "CORE", NT_SIGINFO, info.bytes, info.length);
}

static void put_thread(struct ch_text *notes, unsigned word, pid_t thread, int signal,
                       bool is_nested)
{
	struct registers registers;
	read_registers(thread, NT_PRSTATUS, &registers);
	CH_AUTO_TEXT status = {0};
	put(&status, signal, 4);
	put_zeros(&status, 8); // the rest of pr_info
	put(&status, signal, 4);
	put_zeros(&status, 2 * word); // pending and blocked signals
	put(&status, inner_id(thread, is_nested), 4);
	put_zeros(&status, 12 + 8 * word); // three more ids, four times
	ch_text_add_bytes(&status, registers.bytes, registers.size);
	put_zeros(&status, word); // pr_fpvalid
	put_note(notes, "CORE", NT_PRSTATUS, status.bytes, status.length);

	for (size_t i = 0; i < CH_LENGTH(register_sets); i++) {
		read_registers(thread, register_sets[i].type, &registers);
		if (registers.size)
			put_note(notes, register_sets[i].name, register_sets[i].type, registers.bytes,
			         registers.size);
	}
}

static void put_identity(struct ch_text *notes, unsigned word, pid_t pid, pid_t shown_pid)
{
	CH_AUTO_TEXT name = {0};
	ch_proc_read(pid, "comm", &name);
	size_t length = CH_MIN(strcspn(ch_text_string(&name), "\n"), NAME_SIZE);
	CH_AUTO_TEXT identity = {0};
	put_zeros(&identity, 3 * word); // state, flags, user and group
	put(&identity, shown_pid, 4);
	put_zeros(&identity, 12); // three more ids
	ch_text_add_bytes(&identity, ch_text_string(&name), length);
	put_zeros(&identity, NAME_SIZE - length + ARGUMENTS_SIZE);
	put_note(notes, "CORE", NT_PRPSINFO, identity.bytes, identity.length);
}

static void put_files(struct ch_text *notes, unsigned word, const struct ch_live_mappings *mappings)
{
	size_t count = 0;
	CH_FOR_EACH (mapping, &mappings->list)
		count += mapping->path != NULL;
	CH_AUTO_TEXT files = {0};
	put(&files, count, word);
	put(&files, getpagesize(), word);
	CH_FOR_EACH (mapping, &mappings->list) {
		if (!mapping->path)
			continue;
		put(&files, mapping->start, word);
		put(&files, mapping->end, word);
		put(&files, mapping->file_offset / getpagesize(), word);
	}
	CH_FOR_EACH (mapping, &mappings->list) {
		if (mapping->path)
			ch_text_add_bytes(&files, mapping->path, strlen(mapping->path) + 1);
	}
	put_note(notes, "CORE", NT_FILE, files.bytes, files.length);
}

static struct ch_error *put_notes(struct ch_text *notes, unsigned word, const struct ch_stop *stop,
                                  const struct ch_live_mappings *mappings)
{
	pid_t first = stop->threads.items[0];
	CH_AUTO_TEXT auxv = {0};
	if (!ch_proc_read(first, "auxv", &auxv))
		return ch_error_system("cannot read /proc/%d/auxv", first);
	bool is_nested = inner_id(first, true) != first;
	CH_FOR_EACH (thread, &stop->threads) {
		put_thread(notes, word, *thread, stop->signal.si_signo, is_nested);
		if (*thread == first && stop->signal.si_signo)
			put_signal(notes, word, &stop->signal);
	}
	put_identity(notes, word, stop->pid, inner_id(stop->pid, is_nested));
	put_note(notes, "CORE", NT_AUXV, ch_text_string(&auxv), auxv.length);
	put_files(notes, word, mappings);
	return NULL;
}

struct sizes {
	unsigned header, section, segment;
};

// The one section holds the number of segments, for which the header's field may be too narrow.
static void put_header(struct ch_text *out, const struct ch_cpu *cpu, struct sizes sizes,
                       size_t segment_count)
{
	unsigned word = cpu->word_size;
	uint8_t identity[EI_NIDENT] = {
	    ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, word == 8 ? ELFCLASS64 : ELFCLASS32,
	    ELFDATA2LSB, EV_CURRENT};
	ch_text_add_bytes(out, identity, sizeof(identity));
	put(out, ET_CORE, 2);
	put(out, cpu->elf_machine, 2);
	put(out, EV_CURRENT, 4);
	put(out, 0, word);                            // e_entry
	put(out, sizes.header + sizes.section, word); // e_phoff
	put(out, sizes.header, word);                 // e_shoff
	put(out, 0, 4);                               // e_flags
	put(out, sizes.header, 2);
	put(out, sizes.segment, 2);
	put(out, PN_XNUM, 2);
	put(out, sizes.section, 2);
	put(out, 1, 2); // e_shnum
	put(out, SHN_UNDEF, 2);

	put_zeros(out, 12 + 4 * word);
	put(out, segment_count, 4); // sh_info
	put_zeros(out, 2 * word);
}

static void put_segment(struct ch_text *out, unsigned word, uint32_t type,
                        const struct ch_live_mapping *mapping)
{
	put(out, type, 4);
	put(out, mapping->flags, word == 8 ? 4 : 0);
	put(out, mapping->core_offset, word);
	put(out, mapping->start, word);
	put(out, 0, word); // p_paddr
	put(out, mapping->core_size, word);
	put(out, mapping->end - mapping->start, word);
	put(out, mapping->flags, word == 8 ? 0 : 4);
	put(out, 4, word); // p_align
}

struct ch_error *ch_headers_make(const struct ch_stop *stop, struct ch_live_mappings *mappings,
                                 struct ch_text *headers, uint64_t *size)
{
	const struct ch_cpu *cpu = cpu_of(stop->threads.items[0]);
	if (!cpu)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "its registers are of no supported CPU");
	unsigned word = cpu->word_size;
	CH_AUTO_TEXT notes = {0};
	CH_TRY(put_notes(&notes, word, stop, mappings));

	struct sizes sizes =
	    word == 8 ? (struct sizes){sizeof(Elf64_Ehdr), sizeof(Elf64_Shdr), sizeof(Elf64_Phdr)}
	              : (struct sizes){sizeof(Elf32_Ehdr), sizeof(Elf32_Shdr), sizeof(Elf32_Phdr)};
	size_t segment_count = 1 + mappings->list.count;
	put_header(headers, cpu, sizes, segment_count);
	uint64_t page = getpagesize(), at = headers->length + segment_count * sizes.segment;
	put_segment(headers, word, PT_NOTE,
	            &(struct ch_live_mapping){.core_offset = at, .core_size = notes.length});
	at = (at + notes.length + page - 1) & -page;
	CH_FOR_EACH (mapping, &mappings->list) {
		mapping->core_offset = at;
		mapping->core_size = mapping->scope == CH_COPY_NONE     ? 0
		                     : mapping->scope == CH_COPY_HEADER ? page
		                                                        : mapping->end - mapping->start;
		at += mapping->core_size;
		put_segment(headers, word, PT_LOAD, mapping);
	}
	ch_text_add_bytes(headers, notes.bytes, notes.length);
	*size = at;
	return NULL;
}
