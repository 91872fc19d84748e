// Under sampling, a dump knows more than a profile does: the exact size of every row. So the
// samples only decide how a row's other blocks are shared among sites. That keeps every sum exact,
// and a row that one site allocated gets no sampling error at all.
#include "src/engine/summary/sites.h"

#include <math.h>
#include <string.h>

enum {
	// An allocator's entry point is looked for this far up a stack.
	MOST_ALLOCATOR_FRAMES = 24,
	// Samples are stretched to fill their row, but to no more than this times what they stand for.
	MOST_STRETCH = 2,
};

// One level of what an address means.
struct level {
	struct ch_frame frame;
	size_t depth; // among the levels of its address
};

struct namer {
	struct ch_symbols *symbols;
	struct ch_snapshot *snapshot;
	struct ch_map places; // a number for each return address
	struct ch_map calls;  // by caller, place and depth
	CH_ARRAY(struct level) levels;
};

static bool is_entry_point(const char *function)
{
	static const char *const prefixes[] = {"", "tc_", "je_", "mi_", "__libc_", "__GI___libc_"};
	static const char *const names[] = {
	    "malloc",   "calloc",        "realloc",        "reallocarray", "valloc",  "pvalloc",
	    "memalign", "aligned_alloc", "posix_memalign", "mallocx",      "rallocx",
	};
	if (!function)
		return false;
	if (ch_starts_with(function, "operator new") || ch_starts_with(function, "tc_new") ||
	    ch_starts_with(function, "TCMallocInternal"))
		return true;
	for (size_t i = 0; i < CH_LENGTH(prefixes); i++) {
		if (!ch_starts_with(function, prefixes[i]))
			continue;
		for (size_t j = 0; j < CH_LENGTH(names); j++) {
			if (strcmp(function + strlen(prefixes[i]), names[j]) == 0)
				return true;
		}
	}
	return false;
}

static bool is_in(const struct ch_frame *frame, const char *library)
{
	return frame->module && ch_starts_with(ch_base_name(frame->module->path), library);
}

// Google's TCMalloc is linked in, and keeps its code in a section of its own.
static bool is_allocator(struct ch_symbols *symbols, const struct ch_frame *frame)
{
	return is_in(frame, "libtcmalloc") || is_in(frame, "libjemalloc") ||
	       is_in(frame, "libmimalloc") || is_in(frame, "libclang_rt.scudo") ||
	       (frame->function && ch_starts_with(frame->function, "tcmalloc::")) ||
	       ch_symbols_is_in_section(symbols, frame->pc - 1, "google_malloc");
}

static void find_levels(struct namer *namer, const struct ch_raw_sites *raw,
                        const uint64_t *addresses, size_t count)
{
	namer->levels.count = 0;
	for (size_t i = 0; i < count && namer->levels.count < CH_MAX_CALL_DEPTH; i++) {
		struct level level = {
		    .frame = {.pc = addresses[i], .module = ch_raw_sites_unloaded(raw, addresses[i])}};
		if (level.frame.module) {
			CH_PUSH(&namer->levels, level);
			continue;
		}
		for (; namer->levels.count < CH_MAX_CALL_DEPTH &&
		       ch_symbols_caller(namer->symbols, addresses[i], level.depth, &level.frame);
		     level.depth++) {
			if (!is_in(&level.frame, "libcoreheap"))
				CH_PUSH(&namer->levels, level);
		}
	}
}

static size_t count_allocator_levels(const struct namer *namer)
{
	const struct level *levels = namer->levels.items;
	size_t count = CH_MIN(namer->levels.count, MOST_ALLOCATOR_FRAMES);
	while (count && !is_entry_point(levels[count - 1].frame.function))
		count--;
	while (count < namer->levels.count && is_allocator(namer->symbols, &levels[count].frame))
		count++;
	return count;
}

static uint32_t call_of(struct namer *namer, uint32_t caller, const struct level *level)
{
	const struct ch_frame *frame = &level->frame;
	union ch_value *place = ch_map_at(&namer->places, frame->pc);
	if (!place->number)
		place->number = namer->places.count;
	union ch_value *known = ch_map_at(
	    &namer->calls, ch_key_pair(caller, place->number * CH_MAX_CALL_DEPTH + level->depth));
	if (known->number)
		return known->number;
	struct ch_names *names = &namer->snapshot->names;
	const struct ch_module *module = frame->module;
	struct ch_call call = {
	    .caller = caller,
	    .frame = {.pc = frame->pc,
	              .function = ch_names_add_safe(names, frame->function),
	              .file = ch_names_add_safe(names, frame->file),
	              .module = ch_names_add_safe(names, module ? ch_base_name(module->path) : NULL),
	              .line = frame->line,
	              .inlined = frame->inlined},
	    .offset = module ? frame->pc - module->extent.start : 0,
	};
	known->number = namer->snapshot->sites.calls.count;
	CH_PUSH(&namer->snapshot->sites.calls, call);
	return known->number;
}

static uint32_t name_stack(struct namer *namer, const struct ch_raw_sites *raw,
                           const struct ch_raw_stack *stack)
{
	if (!stack->depth)
		return 0;
	find_levels(namer, raw, raw->addresses.items + stack->first, stack->depth);
	uint32_t call = 0;
	for (size_t i = namer->levels.count, last = count_allocator_levels(namer); i-- > last;)
		call = call_of(namer, call, &namer->levels.items[i]);
	return call;
}

// `rows` numbers those made so far.
static size_t site_row(struct ch_sites *sites, struct ch_map *rows, uint32_t call, uint32_t row)
{
	union ch_value *known = ch_map_at(rows, ch_key_pair(call, row));
	if (!known->number) {
		CH_PUSH(&sites->rows, (struct ch_site_row){.call = call, .row = row});
		known->number = sites->rows.count;
	}
	return known->number - 1;
}

// What samples stand for besides themselves.
struct unseen {
	double count, bytes;
};

struct sharing {
	struct ch_tally rest; // of a row's blocks, those that have no site yet
	struct unseen unseen;
};

// Takes `part` out of `*whole`, and the same proportion out of `*rest`.
static uint64_t take_share(double part, double *whole, uint64_t *rest)
{
	if (part <= 0)
		return 0;
	double stretch = *whole > 0 ? fmin((double)*rest / *whole, MOST_STRETCH) : 0;
	uint64_t share = CH_MIN((uint64_t)fmin(part * stretch + 0.5, (double)CH_MAX_SUM), *rest);
	*whole -= part;
	*rest -= share;
	return share;
}

struct site_adder {
	struct ch_sites *sites;
	size_t first; // of the site rows that it adds
	struct ch_map rows;
	struct sharing *sharings; // by row
	CH_ARRAY(struct unseen) unseen;

	// Of the block in hand.
	uint32_t call;
	double others; // like it, that were not sampled
};

static void add_share(struct site_adder *adder, uint32_t row, struct ch_tally tally)
{
	if (!adder->call) {
		ch_tally_add(&adder->sharings[row].rest, tally);
		return;
	}
	size_t at = site_row(adder->sites, &adder->rows, adder->call, row + 1);
	ch_tally_add(&adder->sites->rows.items[at].in_use, tally);
	while (adder->unseen.count <= at - adder->first)
		CH_PUSH(&adder->unseen, (struct unseen){0});
	struct unseen *sums[] = {&adder->unseen.items[at - adder->first], &adder->sharings[row].unseen};
	for (size_t i = 0; i < CH_LENGTH(sums); i++) {
		sums[i]->count += adder->others * (double)tally.count;
		sums[i]->bytes += adder->others * (double)tally.bytes;
	}
}

static void add_slab(struct site_adder *adder, const struct ch_pieces *pieces,
                     const struct ch_cut_slab *slab, const struct ch_snapshot *snapshot)
{
	uint64_t rest = slab->extent.end - slab->extent.start;
	for (ch_block piece = slab->first; piece < slab->end; piece++) {
		adder->sites->call_of_block[piece] = adder->call;
		if (!ch_piece_is_object(pieces, piece))
			continue;
		uint64_t size = ch_blocks_size(&pieces->blocks, piece);
		add_share(adder, snapshot->row[piece], (struct ch_tally){0, size});
		rest -= size;
	}
	add_share(adder, snapshot->slabs.items[slab - pieces->slabs.items].row,
	          (struct ch_tally){1, rest});
}

// `calls` is by the number of a stack.
static void add_blocks(const struct ch_raw_sites *raw, const uint32_t *calls,
                       const struct ch_blocks *live, const struct ch_pieces *pieces,
                       struct ch_snapshot *snapshot)
{
	struct ch_sites *sites = &snapshot->sites;
	CH_AUTO_FREE struct sharing *sharings = ch_alloc(snapshot->rows.count, sizeof(*sharings));
	struct site_adder adder = {.sites = sites, .first = sites->rows.count, .sharings = sharings};
	sites->call_of_block =
	    ch_alloc_column(pieces ? pieces->blocks.count : live->count, sizeof(*sites->call_of_block));
	for (ch_block block = 0; block < live->count; block++) {
		uint32_t stack = raw->stack_of_block ? raw->stack_of_block[block] : 0;
		adder.call = calls[stack];
		adder.others = stack ? raw->stacks.items[stack - 1].weight - 1 : 0;
		const struct ch_cut_slab *slab = ch_slab_at(pieces, live->address[block]);
		if (slab) {
			add_slab(&adder, pieces, slab, snapshot);
			continue;
		}
		ch_block piece =
		    pieces ? ch_blocks_count_before(&pieces->blocks, live->address[block]) : block;
		sites->call_of_block[piece] = adder.call;
		add_share(&adder, snapshot->row[piece], (struct ch_tally){1, ch_blocks_size(live, block)});
	}
	ch_map_release(&adder.rows);
	CH_FOR_EACH (part, &adder.unseen) {
		struct ch_site_row *row = &sites->rows.items[adder.first + (part - adder.unseen.items)];
		struct sharing *of = &sharings[row->row - 1];
		row->in_use.count += take_share(part->count, &of->unseen.count, &of->rest.count);
		row->in_use.bytes += take_share(part->bytes, &of->unseen.bytes, &of->rest.bytes);
	}
	CH_ARRAY_RELEASE(&adder.unseen);
	for (size_t row = 0; row < snapshot->rows.count; row++) {
		struct ch_tally rest = sharings[row].rest;
		if (rest.count || rest.bytes)
			CH_PUSH(&sites->rows, (struct ch_site_row){.row = row + 1, .in_use = rest});
	}
}

// A dump's own figures may be anything, and no sum in a snapshot may overflow.
static struct ch_tally take_room(struct ch_tally wanted, struct ch_tally *room)
{
	struct ch_tally taken = {CH_MIN(wanted.count, room->count), CH_MIN(wanted.bytes, room->bytes)};
	room->count -= taken.count;
	room->bytes -= taken.bytes;
	return taken;
}

void ch_name_sites(const struct ch_raw_sites *raw, const struct ch_blocks *live,
                   const struct ch_pieces *pieces, struct ch_symbols *symbols,
                   struct ch_snapshot *snapshot)
{
	struct ch_sites *sites = &snapshot->sites;
	sites->is_known = true;
	sites->is_profile = !live;
	sites->has_allocated = raw->has_allocated;
	sites->sampling_period = CH_MIN(raw->sampling_period, CH_MAX_SUM);
	CH_PUSH(&sites->calls, (struct ch_call){0});

	CH_AUTO_FREE bool *has_blocks = ch_alloc(raw->stacks.count + 1, sizeof(*has_blocks));
	for (size_t block = 0; live && raw->stack_of_block && block < live->count; block++)
		has_blocks[raw->stack_of_block[block]] = true;

	struct namer namer = {.symbols = symbols, .snapshot = snapshot};
	CH_AUTO_MAP rows = {0};
	CH_AUTO_FREE uint32_t *calls = ch_alloc(raw->stacks.count + 1, sizeof(*calls));
	struct ch_tally room_in_use = {CH_MAX_SUM, CH_MAX_SUM}, room_allocated = room_in_use;
	for (size_t i = 0; i < raw->stacks.count; i++) {
		const struct ch_raw_stack *stack = &raw->stacks.items[i];
		struct ch_tally none = {0}, in_use = live ? none : take_room(stack->in_use, &room_in_use);
		struct ch_tally allocated =
		    raw->has_allocated ? take_room(stack->allocated, &room_allocated) : none;
		bool has_figures = in_use.count || in_use.bytes || allocated.count || allocated.bytes;
		if (has_figures || has_blocks[i + 1])
			calls[i + 1] = name_stack(&namer, raw, stack);
		if (!has_figures)
			continue;
		size_t at = site_row(sites, &rows, calls[i + 1], 0);
		ch_tally_add(&sites->rows.items[at].in_use, in_use);
		ch_tally_add(&sites->rows.items[at].allocated, allocated);
	}
	ch_map_release(&namer.places);
	ch_map_release(&namer.calls);
	CH_ARRAY_RELEASE(&namer.levels);
	if (live)
		add_blocks(raw, calls, live, pieces, snapshot);
}
