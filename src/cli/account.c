#include "src/cli/account.h"

#include "src/cli/print.h"

#include <inttypes.h>

enum {
	SHOWN_MAPPINGS = 3
};

static const struct {
	const char *key, *label;
} uses[CH_USE_COUNT] = {
    [CH_USE_LIVE] = {"live", "live heap"},
    [CH_USE_CACHED] = {"cached", "free, in the allocator's caches"},
    [CH_USE_FREE] = {"free", "free, kept by the allocator"},
    [CH_USE_OVERHEAD] = {"overhead", "allocator overhead"},
    [CH_USE_UNWALKED] = {"unwalked", "heap that could not be walked"},
    [CH_USE_STACKS] = {"stacks", "thread stacks"},
    [CH_USE_FILES] = {"files", "mapped files"},
    [CH_USE_OTHER] = {"other", "other mappings"},
    [CH_USE_RESERVED] = {"reserved", "reserved address space, which takes no memory"},
};

static bool is_known(const struct ch_snapshot *snapshot, enum ch_use use)
{
	return use > CH_USE_UNWALKED || snapshot->allocators.count;
}

static struct ch_extent total_of(const struct ch_account *account)
{
	struct ch_extent total = {0};
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++) {
		total.bytes += account->uses[use].bytes;
		total.held += account->uses[use].held;
	}
	return total;
}

static char *mapping_name(const struct ch_snapshot *snapshot, const struct ch_mapping *mapping)
{
	const char *path = ch_snapshot_text(snapshot, mapping->path);
	if (!*path)
		return ch_format("anonymous memory at 0x%" PRIx64, mapping->start);
	// The vdso's name is in brackets.
	return mapping->use == CH_USE_FILES || *path == '['
	           ? ch_strdup(path)
	           : ch_format("static data of %s", ch_base_name(path));
}

// Says in one line why the process is as large as it is.
static char *summarize(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	enum ch_use largest = CH_USE_LIVE;
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++)
		largest = account->uses[use].bytes > account->uses[largest].bytes ? use : largest;
	uint64_t total = total_of(account).bytes;
	struct ch_text text = {0};
	ch_text_format(&text, "%s mapped", ch_size_figure(total).text);
	if (is_known(snapshot, CH_USE_LIVE))
		ch_text_format(&text, ", %s of it live heap",
		               ch_percent_figure(account->uses[CH_USE_LIVE].bytes, total).text);
	if (largest == CH_USE_LIVE)
		return ch_text_take(&text);
	ch_text_format(&text, "; %s is %s", ch_percent_figure(account->uses[largest].bytes, total).text,
	               uses[largest].label);
	if (largest == CH_USE_STACKS && account->stack_in_use)
		ch_text_format(&text, ", with only %s in use", ch_size_figure(account->stack_in_use).text);
	CH_FOR_EACH (mapping, &account->mappings) {
		if (mapping->use != largest)
			continue;
		CH_AUTO_FREE char *name = mapping_name(snapshot, mapping);
		ch_text_format(&text, ", led by %s (%s)", name, ch_size_figure(mapping->extent.bytes).text);
		break;
	}
	return ch_text_take(&text);
}

static void print_row(const struct ch_cli *cli, enum ch_style style, struct ch_extent extent,
                      uint64_t whole, const char *label)
{
	ch_print(cli, style, "%10s %6s %11s  %s\n", ch_size_figure(extent.bytes).text,
	         whole ? ch_percent_figure(extent.bytes, whole).text : "",
	         ch_size_figure(extent.held).text, label);
}

static void print_mappings(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                           enum ch_use use)
{
	size_t left = ch_cli_rows(cli, snapshot->account.mappings.count, SHOWN_MAPPINGS);
	CH_FOR_EACH (mapping, &snapshot->account.mappings) {
		if (mapping->use != use || !left)
			continue;
		left--;
		CH_AUTO_FREE char *name = mapping_name(snapshot, mapping);
		CH_AUTO_FREE char *label = ch_format("  %s", name);
		print_row(cli, CH_DIM, mapping->extent, 0, label);
	}
}

void ch_print_account(const struct ch_cli *cli, const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	if (!account->is_known) {
		puts("memory     unknown: this input does not list the process's mappings");
		return;
	}
	CH_AUTO_FREE char *summary = summarize(snapshot);
	ch_print(cli, CH_BOLD, "memory     %s\n", summary);
	ch_print(cli, CH_DIM, "\n%10s %6s %11s  use\n", "bytes", "share", "in the dump");
	struct ch_extent total = total_of(account);
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++) {
		if (is_known(snapshot, use) && (use != CH_USE_UNWALKED || account->uses[use].bytes))
			print_row(cli, CH_PLAIN, account->uses[use], total.bytes, uses[use].label);
		print_mappings(cli, snapshot, use);
	}
	print_row(cli, CH_BOLD, total, 0, "total");
	print_row(cli, CH_PLAIN, account->uses[CH_USE_RESERVED], 0, uses[CH_USE_RESERVED].label);
}

static json_t *json_extent(struct ch_extent extent)
{
	return json_pack("{sI sI}", "bytes", (json_int_t)extent.bytes, "in_dump",
	                 (json_int_t)extent.held);
}

json_t *ch_json_account(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	if (!account->is_known)
		return json_null();
	CH_AUTO_FREE char *summary = summarize(snapshot);
	json_t *result =
	    json_pack("{ss so}", "summary", summary, "total", json_extent(total_of(account)));
	for (enum ch_use use = 0; use < CH_USE_COUNT; use++)
		json_object_set_new(result, uses[use].key,
		                    is_known(snapshot, use) ? json_extent(account->uses[use])
		                                            : json_null());
	json_object_set_new(json_object_get(result, "stacks"), "in_use",
	                    account->stack_in_use ? json_integer(account->stack_in_use) : json_null());
	json_t *mappings = json_array();
	CH_FOR_EACH (mapping, &account->mappings) {
		json_t *row = json_pack("{ss so so}", "use", uses[mapping->use].key, "path",
		                        ch_json_text(ch_snapshot_text(snapshot, mapping->path)), "start",
		                        ch_json_address(mapping->start));
		json_object_update_new(row, json_extent(mapping->extent));
		json_array_append_new(mappings, row);
	}
	json_object_set_new(result, "largest_mappings", mappings);
	return result;
}
