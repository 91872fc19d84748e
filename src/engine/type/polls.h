// Choosing the member of a union by how well each reads, summed over all that have the same tag.
#pragma once

#include "src/engine/type/scanner.h"

enum {
	CH_NO_CHOICE = -1,
	CH_NOT_YET = -2 // the union is to wait until the typed pointers are through
};

struct ch_choice {
	int member; // or one of the above
	bool is_guess;
};

// How well a tag's name goes with a member's, or with that of its struct.
unsigned ch_member_affinity(const char *tag, const struct ch_member *member, const char *common);

struct ch_choice ch_choose_by_poll(struct ch_scanner *scanner, const struct ch_slot *slot,
                                   struct ch_view view);
// For a union that has waited, at the view's address. It fills in the view's bytes.
struct ch_choice ch_choose_after_waiting(struct ch_scanner *scanner, const struct ch_slot *slot,
                                         struct ch_view *view);

// Decides each poll from the sums of the pass. True if some union was read otherwise.
bool ch_polls_settle(struct ch_scanner *scanner);
// For the next pass, which counts anew.
void ch_polls_restart(struct ch_scanner *scanner);
