#include "base/model/profile_kind.h"

const struct ch_profile_kind ch_growth_profile = {
    .measure = "growth",
    .label = "growth",
    .code = CH_WARNING_GROWTH_PROFILE,
    .message = "this is a growth profile: it shows which calls made the allocator take memory from "
               "the system, though that memory may be free again. For the live heap, use "
               "GetHeapSample, HEAPPROFILE or a dump",
};

const struct ch_profile_kind ch_fragmentation_profile = {
    .measure = "fragmentation",
    .label = "pinned",
    .code = CH_WARNING_FRAGMENTATION_PROFILE,
    .message = "this is a fragmentation profile: it shows the free memory that each site's blocks "
               "keep from being reused. For the live heap, use a heap profile or a dump",
};

const struct ch_profile_kind *ch_profile_kind_of(const ch_warnings *warnings)
{
	if (ch_warnings_have(warnings, ch_growth_profile.code))
		return &ch_growth_profile;
	return ch_warnings_have(warnings, ch_fragmentation_profile.code) ? &ch_fragmentation_profile
	                                                                 : NULL;
}
