// A rule engine with objects made by hand: base structs told apart by an enum, an integer or a
// table of operations, and unions and tagged pointers for its values.
#pragma once

#include "truth.h"

enum expr_kind {
	EXPR_NUMBER,
	EXPR_FIELD,
	EXPR_COMPARE,
	EXPR_CALL
};

struct expr {
	enum expr_kind kind;
	int line;
};

enum value_kind {
	VALUE_INTEGER,
	VALUE_TEXT,
	VALUE_RANGE
};

struct range {
	double low, high;
};

struct value {
	enum value_kind kind;
	union {
		long integer;
		char *text;
		struct range *range;
	} as;
};

struct action;

struct action_ops {
	const char *name;
	void (*destroy)(struct action *);
};

struct action {
	const struct action_ops *ops;
	unsigned long hits;
};

#define EVENT_LOGIN 1
#define EVENT_REQUEST 2

struct event {
	int type;
	unsigned time;
	struct event *next;
};

typedef struct pattern pattern_t; // defined in expr.c alone

struct label {
	unsigned weight;
	char *caption;
};

#define LABEL_PINNED 1

struct rule {
	char *name;
	struct expr *condition;
	struct action *action;
	pattern_t *path;
	struct value threshold;
	struct label *label; // LABEL_PINNED may be set in the low bit
};

typedef struct {
	struct rule **rules;
	size_t count;
	struct event *events, *last_event;
} ruleset_t;

struct expr *expr_parse(uint64_t *seed, int depth, const char *owner);
void expr_destroy(struct expr *expr);
pattern_t *pattern_compile(const char *text);
void pattern_destroy(pattern_t *pattern);

struct action *action_parse(uint64_t *seed);
void event_record(ruleset_t *set, uint64_t *seed);
void event_expire(ruleset_t *set);
