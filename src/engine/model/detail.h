// How much of an analysis is kept in its snapshot.
#pragma once

enum ch_detail {
	CH_DETAIL_TOTALS,
	CH_DETAIL_BLOCKS, // also the per-block columns
	CH_DETAIL_GRAPH,  // also the edges
};
