#include "src/analysis/findings.h"
#include "src/cli/block.h"
#include "src/cli/input.h"
#include "src/cli/print.h"

#include <inttypes.h>

enum {
	USUAL_FINDINGS = 20
};

// Scripts match on the keys: add to them, and never rename one.
static const struct {
	const char *key, *title, *advice;
} kinds[] = {
    [CH_DAMAGE_HEADER] = {"overwritten-header", "Overwritten header",
                          "Likely a write past the end of the neighbour, or before the block."},
    [CH_DAMAGE_DOUBLE_FREE] = {"double-free", "Double free", NULL},
    [CH_DAMAGE_LINK] = {"write-after-free", "Write after free",
                        "Likely a write through a dangling pointer, or past the end of the "
                        "neighbour."},
    [CH_DAMAGE_STRUCTURE] = {"damaged-metadata", "Damaged metadata", NULL},
    [CH_DAMAGE_ABORT] = {"allocator-abort", "Abort in the allocator", NULL},
};

// A block that a finding is about.
struct party {
	struct ch_range extent; // all zero for none
	bool is_free;
	ch_block named; // where the snapshot has its type and owner, or CH_NO_BLOCK
};

struct answer {
	const struct ch_cli *cli;
	const struct ch_snapshot *snapshot;
	const struct ch_heap *heap;
};

static struct party party_at(const struct answer *answer, struct ch_range extent, bool is_free)
{
	const struct ch_snapshot *snapshot = answer->snapshot;
	ch_block block = ch_blocks_search(&snapshot->live, extent.start);
	// A free block that nothing points to is no leak, and has no owner.
	if (block != CH_NO_BLOCK &&
	    (snapshot->live.address[block] != extent.start ||
	     (is_free && ch_row_of(snapshot, block)->state != CH_STATE_REACHABLE)))
		block = CH_NO_BLOCK;
	return (struct party){extent, is_free, block};
}

static struct party neighbour_of(const struct answer *answer, const struct ch_finding *finding)
{
	const struct ch_blocks *tables[] = {&answer->snapshot->free, &answer->snapshot->live};
	for (size_t i = 0; i < CH_LENGTH(tables); i++) {
		ch_block block = ch_finding_neighbour(finding, tables[i]);
		if (block == CH_NO_BLOCK)
			continue;
		uint64_t start = tables[i]->address[block];
		return party_at(answer, (struct ch_range){start, start + ch_blocks_size(tables[i], block)},
		                i == 0);
	}
	return (struct party){.named = CH_NO_BLOCK};
}

static ch_edge_list pointers_to(const struct ch_snapshot *snapshot, ch_block block)
{
	ch_edge_list pointers = {0};
	if (block == CH_NO_BLOCK)
		return pointers;
	if (snapshot->edges.owning_edge[block] != UINT32_MAX)
		CH_PUSH(&pointers, snapshot->edges.owning_edge[block]);
	ch_referrers_find(snapshot, block, &pointers);
	return pointers;
}

static json_t *json_party(const struct answer *answer, struct party party)
{
	struct ch_range extent = party.extent;
	if (!extent.start)
		return json_null();
	json_t *block =
	    party.named != CH_NO_BLOCK
	        ? ch_json_block(answer->snapshot, party.named)
	        : json_pack("{so so ss sn sn}", "address", ch_json_address(extent.start), "size",
	                    extent.end > extent.start ? json_integer(extent.end - extent.start)
	                                              : json_null(),
	                    "state", "unknown", "type", "owner");
	if (party.is_free)
		json_object_set_new(block, "state", json_string("free"));
	return block;
}

static json_t *json_finding(const struct answer *answer, const struct ch_finding *finding)
{
	struct party block = party_at(answer, finding->block, finding->is_free);
	ch_edge_list pointers = pointers_to(answer->snapshot, block.named);
	json_t *object = json_pack(
	    "{ss ss so so so so so so so}", "kind", kinds[finding->kind].key, "allocator",
	    finding->allocator, "message", ch_json_text(finding->message), "address",
	    finding->address ? ch_json_address(finding->address) : json_null(), "expected",
	    ch_json_text(finding->expected), "found",
	    finding->expected ? ch_json_address(finding->found) : json_null(), "block",
	    json_party(answer, block), "neighbour", json_party(answer, neighbour_of(answer, finding)),
	    "referrers", ch_json_referrers(answer->cli, answer->snapshot, &pointers));
	CH_ARRAY_RELEASE(&pointers);
	return object;
}

static void print_json(const struct answer *answer, size_t shown, bool has_verdict)
{
	const struct ch_heap *heap = answer->heap;
	json_t *result = ch_json_result(answer->cli), *findings = json_array(), *names = json_array();
	for (size_t i = 0; i < shown; i++)
		json_array_append_new(findings, json_finding(answer, &heap->findings.items[i]));
	CH_FOR_EACH (allocator, &heap->allocators)
		json_array_append_new(names, json_string(allocator->name));
	json_object_update_new(result,
	                       json_pack("{so so so so}", "allocators", names, "corrupt",
	                                 has_verdict ? json_boolean(heap->findings.count) : json_null(),
	                                 "abort_message", ch_json_text(heap->abort_message), "findings",
	                                 findings));
	ch_json_print(result);
}

static void print_party(const struct answer *answer, const char *label, struct party party)
{
	if (!party.extent.start)
		return;
	printf("  %-10s ", label);
	if (party.named != CH_NO_BLOCK)
		ch_print_block(answer->snapshot, party.named);
	else if (party.extent.end > party.extent.start)
		printf("0x%" PRIx64 "  %s", party.extent.start,
		       ch_size_figure(party.extent.end - party.extent.start).text);
	else
		printf("0x%" PRIx64, party.extent.start);
	puts(party.is_free ? ", free" : "");
	if (party.named != CH_NO_BLOCK)
		ch_print_owner(answer->cli, answer->snapshot, "             held by ",
		               ch_row_of(answer->snapshot, party.named)->owner);
}

static void print_finding(const struct answer *answer, const struct ch_finding *finding)
{
	ch_print(answer->cli, CH_RED, "%s", kinds[finding->kind].title);
	if (finding->address)
		printf(" at 0x%" PRIx64, finding->address);
	printf("\n  %s: %s\n", finding->allocator, finding->message);
	if (finding->expected)
		printf("  expected   %s\n  found      0x%" PRIx64 "\n", finding->expected, finding->found);
	struct party block = party_at(answer, finding->block, finding->is_free);
	print_party(answer, "block", block);
	print_party(answer, "neighbour", neighbour_of(answer, finding));
	if (kinds[finding->kind].advice)
		ch_print(answer->cli, CH_DIM, "  %s\n", kinds[finding->kind].advice);
	ch_edge_list pointers = pointers_to(answer->snapshot, block.named);
	if (pointers.count && block.is_free) {
		puts("Pointers that still lead to the free block");
		ch_print_referrers(answer->cli, answer->snapshot, &pointers);
	}
	CH_ARRAY_RELEASE(&pointers);
	putchar('\n');
}

static bool is_about_coverage(const char *code)
{
	static const char *const codes[] = {
	    CH_WARNING_TRUNCATED,    CH_WARNING_CORRUPT_DUMP,    CH_WARNING_MISSING_MEMORY,
	    CH_WARNING_HEAP_IN_FLUX, CH_WARNING_UNREADABLE_HEAP, CH_WARNING_UNSUPPORTED_ALLOCATOR,
	    CH_WARNING_BLANK_STACK};
	for (size_t i = 0; i < CH_LENGTH(codes); i++) {
		if (strcmp(code, codes[i]) == 0)
			return true;
	}
	return false;
}

static size_t print_gaps(const ch_warnings *warnings)
{
	size_t count = 0;
	CH_FOR_EACH (warning, warnings) {
		if (is_about_coverage(warning->code) && ++count)
			printf("Not checked: %s\n", warning->message);
	}
	return count;
}

static void print_text(const struct answer *answer, const struct ch_process *process, size_t shown)
{
	const struct ch_heap *heap = answer->heap;
	size_t count = heap->findings.count;
	if (heap->abort_message)
		printf("glibc aborted: %s\n\n", heap->abort_message);
	for (size_t i = 0; i < shown; i++)
		print_finding(answer, &heap->findings.items[i]);
	size_t gaps = print_gaps(&process->warnings);
	gaps += print_gaps(&heap->warnings);
	if (count)
		ch_print(answer->cli, CH_BOLD, "The heap is corrupt: %s finding%s%s.\n",
		         ch_count_figure(count).text, count == 1 ? "" : "s",
		         shown < count ? " (-n 0 shows all)" : "");
	else
		printf("No corruption found in %s live and %s free blocks%s.\n",
		       ch_count_figure(answer->snapshot->live.count).text,
		       ch_count_figure(answer->snapshot->free.count).text,
		       gaps ? ", but not all of the heap could be checked" : "");
}

struct ch_error *ch_run_check(struct ch_cli *cli)
{
	const char *path = cli->operands.items[0];
	CH_AUTO(ch_input) *input = NULL;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_input_open_dump(cli, path, &input));
	input->analysis.names_damage = true;
	CH_TRY(ch_input_analyze(cli, path, input, CH_DETAIL_GRAPH, &analysis));
	ch_input_accept(cli, NULL, analysis->snapshot);

	struct answer answer = {cli, analysis->snapshot, analysis->heap};
	size_t count = answer.heap->findings.count, shown = ch_cli_rows(cli, count, USUAL_FINDINGS);
	bool has_verdict = count || answer.heap->allocators.count;
	if (cli->options.json)
		print_json(&answer, shown, has_verdict);
	else if (has_verdict)
		print_text(&answer, input->process, shown);
	if (!has_verdict)
		return ch_error_create(CH_ERROR_MISSING, "%s: there is no heap to check", path);
	// Corruption is proved by any part of a heap, so --strict has nothing to refuse.
	cli->tripped = count;
	cli->partial &= !count;
	return NULL;
}
