// When glibc catches a bad free it aborts before it changes anything, so the heap looks sound and
// its message names no address. The chunk is still in a callee-saved register of the function that
// gave up. Registers that it merely kept for the program are passed over, and so is any ambiguity.
#include "src/engine/summary/findings.h"

#include "base/text.h"

#include <elf.h>
#include <signal.h>

enum {
	WIDEST_HEADER = 16,
	ABORT_TO_MALLOC = 3, // frames: abort, __libc_message, malloc_printerr
	PRINTERR_CODE_SIZE = 40,
	MOST_FRAME_SIZE = 4096
};

static struct ch_range extent_of(const struct ch_blocks *blocks, ch_block block)
{
	uint64_t start = blocks->address[block];
	return (struct ch_range){start, start + ch_blocks_size(blocks, block)};
}

// The frame that is some calls outside abort(), or the count of frames.
static size_t caller_of_abort(struct ch_frames frames, unsigned calls)
{
	size_t at = 0;
	for (; at < frames.count; at++) {
		const char *name = frames.items[at].function;
		if (name && (strcmp(name, "abort") == 0 || strcmp(name, "__GI_abort") == 0))
			break;
	}
	for (; at < frames.count && calls; at++)
		calls -= !frames.items[at].inlined;
	return at;
}

// The block whose chunk starts at the address. A freed one may have merged with others since, and
// then only its old header tells its size.
static struct ch_range block_of_chunk(const struct ch_memory *memory,
                                      const struct ch_blocks *blocks, uint64_t chunk,
                                      bool may_be_inside)
{
	unsigned word = memory->word_size;
	uint64_t address = chunk + 2 * word, size;
	ch_block block = ch_blocks_search(blocks, address);
	if (block == CH_NO_BLOCK || !ch_memory_word(memory, chunk + word, &size))
		return (struct ch_range){0};
	struct ch_range extent = extent_of(blocks, block);
	size &= ~(uint64_t)7;
	if (extent.start == address)
		return extent;
	if (may_be_inside && size >= 4 * word && size - 2 * word <= extent.end - address)
		return (struct ch_range){address, CH_MIN(address + size - word, extent.end)};
	return (struct ch_range){0};
}

static struct ch_range block_in_hand(const struct ch_process *process, struct ch_symbols *symbols,
                                     const struct ch_blocks *blocks, bool are_free)
{
	const struct ch_thread *thread = process->threads.items;
	struct ch_frames frames = ch_symbols_unwind(symbols, thread);
	size_t inner = caller_of_abort(frames, ABORT_TO_MALLOC), outer = inner;
	uint64_t registers[CH_MAX_REGISTERS], programs[CH_MAX_REGISTERS];
	if (inner == frames.count || !ch_symbols_saved_registers(symbols, thread, inner, registers))
		return (struct ch_range){0};
	while (outer < frames.count && frames.items[outer].module == frames.items[inner].module)
		outer++;
	bool knows_program =
	    outer < frames.count && ch_symbols_saved_registers(symbols, thread, outer, programs);

	ch_ranges found = {0};
	for (unsigned i = 0; i < process->cpu->register_count; i++) {
		struct ch_range block = block_of_chunk(&process->memory, blocks, registers[i], are_free);
		if (block.start && !(knows_program && programs[i] == registers[i]))
			CH_PUSH(&found, block);
	}
	struct ch_range first = {0};
	CH_FOR_EACH (block, &found)
		first = !first.start || block->start < first.start ? *block : first;
	// free also looks at the chunk that follows.
	bool is_sure = true;
	CH_FOR_EACH (block, &found)
		is_sure &= block->start <= first.end + WIDEST_HEADER;
	CH_ARRAY_RELEASE(&found);
	return is_sure ? first : (struct ch_range){0};
}

// From 2.42 a function of its own searches the tcache, with the block in rax, which no callee
// saves. But gcc aligns the stack of malloc_printerr with `push %rax; pop %rax`, and that leaves a
// copy.
static struct ch_range block_in_padding(const struct ch_process *process,
                                        struct ch_symbols *symbols, const struct ch_blocks *blocks)
{
	static const uint8_t push_and_pop[] = {0x50, 0x58};
	struct ch_frames frames = ch_symbols_unwind(symbols, process->threads.items);
	size_t at = caller_of_abort(frames, ABORT_TO_MALLOC - 1);
	if (at == frames.count || process->cpu->elf_machine != EM_X86_64)
		return (struct ch_range){0};
	const struct ch_frame *frame = &frames.items[at];
	uint8_t code[PRINTERR_CODE_SIZE];
	uint64_t address;
	if (!ch_symbols_read(symbols, frame->pc - sizeof(code), sizeof(code), code) ||
	    !memmem(code, sizeof(code), push_and_pop, sizeof(push_and_pop)) ||
	    !ch_memory_word(&process->memory, frame->stack.end - 2 * sizeof(address), &address))
		return (struct ch_range){0};
	return block_of_chunk(&process->memory, blocks, address - WIDEST_HEADER, false);
}

static void explain_glibc_abort(const struct ch_process *process, struct ch_symbols *symbols,
                                struct ch_heap *heap)
{
	const char *message = heap->abort_message;
	bool is_suspected = strstr(message, "double free"), has_threads = process->threads.count;
	struct ch_finding finding = {.kind = CH_DAMAGE_ABORT,
	                             .allocator = "glibc",
	                             .message =
	                                 "malloc found the heap or a pointer wrong, and aborted"};
	if (is_suspected && has_threads)
		finding.block = block_in_hand(process, symbols, &heap->free, true);
	if (!finding.block.start && has_threads && strstr(message, "double free detected in tcache"))
		finding.block = block_in_padding(process, symbols, &heap->free);
	if (finding.block.start || strstr(message, "double free detected") ||
	    strstr(message, "(fasttop)") || strstr(message, "(top)")) {
		finding.kind = CH_DAMAGE_DOUBLE_FREE;
		finding.message = "a block was freed twice, and free aborted";
		finding.is_free = true;
	} else if (heap->findings.count) {
		return;
	} else if (has_threads) {
		finding.block = block_in_hand(process, symbols, &heap->live, false);
	}
	finding.address = finding.block.start;
	CH_FOR_EACH (other, &heap->findings) {
		if (other->kind == finding.kind && other->block.start == finding.block.start)
			return;
	}
	CH_PUSH(&heap->findings, finding);
}

// tcmalloc builds its last words in the frame that calls abort(), or that traps, as 2.16 does.
static void explain_tcmalloc_abort(const struct ch_process *process, struct ch_symbols *symbols,
                                   struct ch_heap *heap)
{
	static const char words[] = "] Attempt to free invalid pointer ";
	struct ch_frames frames = ch_symbols_unwind(symbols, process->threads.items);
	bool has_trapped = process->signal == SIGILL || process->signal == SIGTRAP;
	size_t at = has_trapped ? 0 : caller_of_abort(frames, 1);
	const struct ch_module *module = at < frames.count ? frames.items[at].module : NULL;
	if (!module || !module->path || !ch_starts_with(ch_base_name(module->path), "libtcmalloc"))
		return;
	struct ch_range stack = frames.items[at].stack;
	uint64_t size = CH_MIN(stack.end - stack.start, MOST_FRAME_SIZE);
	char bytes[MOST_FRAME_SIZE + 1] = {0};
	const char *text = ch_memory_read(&process->memory, stack.start, size, bytes)
	                       ? memmem(bytes, size, words, strlen(words))
	                       : NULL;
	if (text)
		CH_PUSH(&heap->findings,
		        (struct ch_finding){.kind = CH_DAMAGE_ABORT,
		                            .allocator = "tcmalloc",
		                            .message = "free was given a pointer to no block, and aborted",
		                            .address = strtoull(text + strlen(words), NULL, 16)});
}

static void revive(struct ch_blocks *live, struct ch_range block)
{
	size_t at = ch_blocks_count_before(live, block.start), after = live->count - at;
	if (block.end <= block.start || (at && extent_of(live, at - 1).end > block.start) ||
	    (after && live->address[at] < block.end))
		return;
	ch_blocks_add(live, block.start, block.end - block.start);
	memmove(live->address + at + 1, live->address + at, after * sizeof(*live->address));
	memmove(live->size + at + 1, live->size + at, after * sizeof(*live->size));
	ch_blocks_set(live, at, block.start, block.end - block.start);
}

void ch_findings_prepare(const struct ch_process *process, struct ch_symbols *symbols,
                         struct ch_heap *heap)
{
	if (heap->abort_message)
		explain_glibc_abort(process, symbols, heap);
	else if (process->threads.count)
		explain_tcmalloc_abort(process, symbols, heap);
	CH_FOR_EACH (finding, &heap->findings) {
		finding->is_free |= ch_blocks_search(&heap->free, finding->block.start) != CH_NO_BLOCK;
		if (!finding->is_top && heap->allocators.count &&
		    ch_memory_segment(&process->memory, finding->block.end - 1))
			revive(&heap->live, finding->block);
	}
}
