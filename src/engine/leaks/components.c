// Tarjan's algorithm, with a stack of its own in place of recursion.
#include "src/engine/leaks/components.h"

#include "base/array.h"

#define UNASSIGNED UINT32_MAX

struct frame {
	uint32_t vertex, edge, low;
};

uint32_t *ch_components(uint32_t count, const uint32_t *first, const uint32_t *target)
{
	uint32_t *component = ch_alloc_column(count, sizeof(*component));
	CH_AUTO_FREE uint32_t *number = ch_alloc_column(count, sizeof(*number)); // from 1, once seen
	CH_ARRAY(struct frame) path = {0};
	CH_ARRAY(uint32_t) open = {0};
	uint32_t seen = 0;
	for (uint32_t start = 0; start < count; start++) {
		uint32_t next = number[start] ? UNASSIGNED : start;
		while (next != UNASSIGNED || path.count) {
			if (next != UNASSIGNED) {
				number[next] = ++seen;
				component[next] = UNASSIGNED;
				CH_PUSH(&path, (struct frame){next, first[next], seen});
				CH_PUSH(&open, next);
				next = UNASSIGNED;
			}
			struct frame *top = &path.items[path.count - 1];
			if (top->edge < first[top->vertex + 1]) {
				uint32_t vertex = target[top->edge++];
				if (!number[vertex])
					next = vertex;
				else if (component[vertex] == UNASSIGNED)
					top->low = CH_MIN(top->low, number[vertex]);
				continue;
			}
			if (--path.count)
				top[-1].low = CH_MIN(top[-1].low, top->low);
			while (top->low == number[top->vertex] && component[top->vertex] == UNASSIGNED)
				component[open.items[--open.count]] = top->vertex;
		}
	}
	CH_ARRAY_RELEASE(&path);
	CH_ARRAY_RELEASE(&open);
	return component;
}
