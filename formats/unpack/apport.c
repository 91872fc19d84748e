// Ubuntu's crash reports: `Key: value` fields, continued by lines that open with a space. The core
// is the field `CoreDump: base64`. Each of its lines is encoded and padded by itself, and together
// they make a gzip or zstd stream, which the next layer unpacks.
#include "base/alloc.h"
#include "formats/unpack/container.h"

static const char opening[] = "ProblemType: ";
static const char key[] = "\nCoreDump: base64\n";
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct report {
	size_t matched; // bytes of `key`
	bool is_in_line, is_past_core;
	unsigned bits, bit_count;
	int values[UINT8_MAX + 1]; // of each digit; -1 for other bytes
};

static bool recognize(struct ch_cursor head)
{
	return head.left >= strlen(opening) && memcmp(head.next, opening, strlen(opening)) == 0;
}

static void *create(void)
{
	struct report *report = CH_NEW(struct report);
	memset(report->values, -1, sizeof(report->values));
	for (int i = 0; digits[i]; i++)
		report->values[(uint8_t)digits[i]] = i;
	return report;
}

static void find_core(struct report *report, struct ch_cursor *in)
{
	while (in->left && key[report->matched]) {
		char byte = ch_cursor_uint(in, 1);
		if (byte != '\r')
			report->matched = byte == key[report->matched] ? report->matched + 1 : byte == key[0];
	}
}

static struct ch_error *decode_line(struct report *report, struct ch_flow *flow)
{
	const uint8_t *in = flow->in->next;
	uint8_t *out = flow->out;
	size_t most = CH_MIN(flow->in->left, flow->room), read = 0;
	unsigned bits = report->bits, count = report->bit_count;
	for (int value; read < most && (value = report->values[in[read]]) >= 0; read++) {
		bits = bits << 6 | value;
		count += 6;
		if (count >= 8) {
			count -= 8;
			*out++ = bits >> count;
		}
	}
	if (read < most) {
		uint8_t byte = in[read++];
		if (byte != '=' && byte != '\r' && byte != '\n')
			return ch_error_corrupt("its CoreDump field is not base64");
		report->is_in_line = byte != '\n';
		count = 0;
	}
	report->bits = bits;
	report->bit_count = count;
	ch_flow_advance(flow, read, out - flow->out);
	return NULL;
}

static struct ch_error *step(void *state, struct ch_flow *flow)
{
	struct report *report = state;
	// The stream inside knows whether it is complete.
	flow->is_whole = true;
	if (key[report->matched]) {
		find_core(report, flow->in);
	} else if (report->is_past_core) {
		ch_cursor_bytes(flow->in, flow->in->left);
	} else if (report->is_in_line) {
		return decode_line(report, flow);
	} else {
		report->is_in_line = ch_cursor_uint(flow->in, 1) == ' ';
		report->is_past_core = !report->is_in_line;
	}
	return NULL;
}

const struct ch_container ch_container_apport = {
    .name = "apport",
    .suffix = ".crash",
    .if_empty = "this apport report holds no core: its CoreDump field is missing or empty",
    .allowance = 1 << 30,
    .recognize = recognize,
    .create = create,
    .step = step,
    .destroy = free,
};
