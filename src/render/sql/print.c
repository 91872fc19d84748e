// Rows are printed as they come. Only a table holds back its first ones, to measure its columns.
#include "src/render/sql/print.h"

#include "src/render/json/json.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
	MEASURED_ROWS = 1000,
	MEASURED_BYTES = 16 << 20,
	WIDEST_COLUMN = 80, // a longer cell is printed whole, and shifts the rest of its row
};

struct column {
	const char *name;
	const char *key; // for JSON: quoted, and unlike any other
	size_t width;
	bool is_number;
};

struct printer {
	const struct ch_display *display;
	const struct ch_sql *sql;
	CH_ARRAY(struct column) columns;
	CH_ARRAY(struct ch_sql_value) held;
	size_t held_bytes;
	bool has_begun;
	struct ch_arena arena;
};

static bool is_number(const struct ch_sql_value *value)
{
	return value->kind == CH_SQL_INTEGER || (value->kind == CH_SQL_REAL && isfinite(value->real));
}

static void keep_columns(void *context, const char *const *names, size_t count)
{
	struct printer *printer = context;
	for (size_t i = 0; i < count; i++)
		CH_PUSH(&printer->columns,
		        (struct column){.name = ch_arena_strdup(&printer->arena, names[i])});
}

static size_t width_of(const char *text)
{
	size_t width = 0;
	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static const char *shown(const struct ch_sql_value *value)
{
	return value->kind == CH_SQL_NULL ? "NULL" : value->text;
}

static void print_cell(const struct printer *printer, size_t index, enum ch_style style,
                       const char *text)
{
	const struct column *column = &printer->columns.items[index];
	bool is_last = index + 1 == printer->columns.count;
	int gap = (int)(column->width - CH_MIN(column->width, width_of(text)));
	ch_print(printer->display, style, "%*s%s%*s", column->is_number ? gap : 0, "", text,
	         column->is_number || is_last ? 0 : gap, "");
	fputs(is_last ? "\n" : "  ", stdout);
}

static void print_value(const struct printer *printer, size_t index,
                        const struct ch_sql_value *value)
{
	print_cell(printer, index, value->kind == CH_SQL_NULL ? CH_DIM : CH_PLAIN, shown(value));
}

static void begin_table(struct printer *printer)
{
	size_t count = printer->columns.count;
	for (size_t i = 0; i < count; i++) {
		struct column *column = &printer->columns.items[i];
		size_t width = width_of(column->name);
		for (size_t at = i; at < printer->held.count; at += count) {
			width = CH_MAX(width, width_of(shown(&printer->held.items[at])));
			column->is_number |= is_number(&printer->held.items[at]);
		}
		column->width = CH_MIN(width, WIDEST_COLUMN);
		print_cell(printer, i, CH_DIM, column->name);
	}
	for (size_t i = 0; count && i < printer->held.count; i++)
		print_value(printer, i % count, &printer->held.items[i]);
	printer->has_begun = true;
}

// Scripts read CSV and JSON, where a computed address stays a number. Only a table shows it as one.
static bool table_row(void *context, const struct ch_sql_value *values, size_t count)
{
	struct printer *printer = context;
	for (size_t i = 0; i < count; i++) {
		struct ch_sql_value value = values[i];
		char hex[sizeof("0x") + 16];
		if (value.kind == CH_SQL_INTEGER && ch_sql_is_address(printer->sql, value.integer)) {
			snprintf(hex, sizeof(hex), "0x%" PRIx64, (uint64_t)value.integer);
			value = (struct ch_sql_value){CH_SQL_ADDRESS, value.integer, .text = hex};
		}
		if (printer->has_begun) {
			print_value(printer, i, &value);
			continue;
		}
		value.text = ch_arena_strdup(&printer->arena, value.text);
		printer->held_bytes += strlen(value.text);
		CH_PUSH(&printer->held, value);
	}
	if (!printer->has_begun &&
	    (printer->held.count >= MEASURED_ROWS * count || printer->held_bytes >= MEASURED_BYTES))
		begin_table(printer);
	return !ferror(stdout);
}

static bool starts_formula(const char *text)
{
	text += strspn(text, " \"");
	return *text && strchr("=+-@", *text);
}

// An apostrophe makes a spreadsheet take a cell as text. In many locales a cell also starts after
// each semicolon.
static void print_csv_text(const char *text)
{
	bool is_quoted = strpbrk(text, ",\";") || *text == ' ';
	if (is_quoted)
		putchar('"');
	for (const char *at = text; *at; at++) {
		if ((at == text || at[-1] == ';') && starts_formula(at))
			putchar('\'');
		if (*at == '"')
			putchar('"');
		putchar(*at);
	}
	if (is_quoted)
		putchar('"');
}

static void csv_columns(void *context, const char *const *names, size_t count)
{
	(void)context;
	for (size_t i = 0; i < count; i++) {
		print_csv_text(names[i]);
		putchar(i + 1 < count ? ',' : '\n');
	}
}

static bool csv_row(void *context, const struct ch_sql_value *values, size_t count)
{
	(void)context;
	for (size_t i = 0; i < count; i++) {
		if (count == 1 && !*values[i].text)
			fputs("\"\"", stdout); // readers skip an empty line
		else if (is_number(&values[i]))
			fputs(values[i].text, stdout);
		else
			print_csv_text(values[i].text);
		putchar(i + 1 < count ? ',' : '\n');
	}
	return !ferror(stdout);
}

// It releases the value. The caller frees the result.
static char *encode(json_t *value, size_t flags)
{
	char *text = json_dumps(value, flags | JSON_ENCODE_ANY);
	json_decref(value);
	return text;
}

// The object is left open for the rows.
static void json_columns(void *context, const char *const *names, size_t count)
{
	struct printer *printer = context;
	keep_columns(printer, names, count);
	json_t *result = ch_json_result(printer->display), *keys = json_array();
	struct ch_names taken = {0};
	CH_FOR_EACH (column, &printer->columns) {
		CH_AUTO_TEXT key = {0};
		ch_text_add(&key, column->name);
		for (size_t n = 2; !key.length || ch_names_find(&taken, key.bytes); n++) {
			ch_text_truncate(&key, strlen(column->name));
			ch_text_format(&key, ":%zu", n);
		}
		ch_names_add(&taken, key.bytes);
		json_array_append_new(keys, json_string(key.bytes));
		CH_AUTO_FREE char *quoted = encode(json_string(key.bytes), 0);
		column->key = ch_arena_strdup(&printer->arena, quoted);
	}
	ch_names_release(&taken);
	json_object_set_new(result, "columns", keys);
	CH_AUTO_FREE char *members = encode(result, JSON_EMBED);
	printf("{%s, \"rows\": [", members);
}

static bool json_row(void *context, const struct ch_sql_value *values, size_t count)
{
	struct printer *printer = context;
	fputs(printer->has_begun ? ",\n{" : "\n{", stdout);
	printer->has_begun = true;
	for (size_t i = 0; i < count; i++) {
		const struct ch_sql_value *value = &values[i];
		bool is_bare = is_number(value) || value->kind == CH_SQL_NULL;
		CH_AUTO_FREE char *quoted = is_bare ? NULL : encode(json_string(value->text), 0);
		const char *text = value->kind == CH_SQL_NULL ? "null" : value->text;
		printf("%s: %s%s", printer->columns.items[i].key, is_bare ? text : quoted,
		       i + 1 < count ? ", " : "}");
	}
	return !ferror(stdout);
}

static void end_json(bool is_cut, const struct ch_error *error)
{
	json_t *rest = json_pack("{sb}", "more", is_cut);
	if (error)
		json_object_set_new(rest, "error", ch_json_text(error->message));
	CH_AUTO_FREE char *members = encode(rest, JSON_EMBED);
	printf("\n], %s}\n", members);
}

struct ch_error *ch_print_query(const struct ch_display *display, enum ch_rows_format format,
                                struct ch_sql *sql, struct ch_sql_query query)
{
	bool is_json = format == CH_ROWS_JSON, is_csv = format == CH_ROWS_CSV;
	struct printer printer = {.display = display, .sql = sql};
	query.context = &printer;
	query.on_columns = is_json ? json_columns : is_csv ? csv_columns : keep_columns;
	query.on_row = is_json ? json_row : is_csv ? csv_row : table_row;
	struct ch_sql_result result;
	struct ch_error *error = ch_sql_run(sql, &query, &result);
	if (printer.columns.count && is_json)
		end_json(result.is_cut, error);
	else if (printer.columns.count && !printer.has_begun)
		begin_table(&printer);
	if (fflush(stdout) == 0 && !ferror(stdout) && result.is_cut && !is_json &&
	    !display->log->is_quiet)
		display->log->say("there are more rows than these %" PRIu64 "; -n 0 shows all",
		                  result.rows);
	CH_ARRAY_RELEASE(&printer.columns);
	CH_ARRAY_RELEASE(&printer.held);
	ch_arena_release(&printer.arena);
	return error;
}
