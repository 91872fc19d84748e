#include "src/render/account_wording.h"

#include "src/query/memory.h"
#include "src/render/wording.h"

const char *const ch_region_kind_keys[CH_REGION_KIND_COUNT] = {
    [CH_REGION_ANONYMOUS] = "anonymous",
    [CH_REGION_SHARED] = "shared",
    [CH_REGION_FILES] = "files",
    [CH_REGION_STACKS] = "stacks",
};

const char *const ch_confidence_keys[CH_CONFIDENCE_COUNT] = {
    [CH_CONFIDENCE_GUESS] = "guess",
    [CH_CONFIDENCE_INFERRED] = "inferred",
    [CH_CONFIDENCE_DECLARED] = "declared",
};

char *ch_used_summary(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	uint64_t total = ch_account_total(account).used;
	struct ch_text text = {0};
	ch_text_format(&text, "%s %s", ch_size_figure(total).text,
	               account->used_basis == CH_USED_RESIDENT ? "resident" : "in pages with data");
	if (!total)
		return ch_text_take(&text);
	if (ch_use_is_known(snapshot, CH_USE_LIVE))
		ch_text_format(&text, ", %s of it live heap",
		               ch_percent_figure(account->uses[CH_USE_LIVE].used, total).text);
	enum ch_use most = ch_account_most_used(account);
	if (most == CH_USE_LIVE)
		return ch_text_take(&text);
	const struct ch_region *region = ch_account_leading_region(account, most, true);
	uint64_t bytes = region ? region->extent.used : account->uses[most].used;
	ch_text_format(&text, "; %s is %s", ch_percent_figure(bytes, total).text,
	               region ? ch_snapshot_text(snapshot, region->label) : ch_use_names[most].label);
	if (region && region->owner) {
		CH_AUTO_TEXT owner = {0};
		ch_owner_path(snapshot, region->owner, &owner);
		ch_text_format(&text, ", held by %s", ch_text_string(&owner));
	}
	return ch_text_take(&text);
}
